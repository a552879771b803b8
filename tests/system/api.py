import http.client
import json
import time
from functools import partial


class Refused(Exception):
    pass


class Api:
    """A client that keeps its connection open."""

    def __init__(self, port, token, timeout=900, tls=None):
        connect = partial(http.client.HTTPSConnection, context=tls) if tls else http.client.HTTPConnection
        self.connection = connect("127.0.0.1", port, timeout=timeout)
        self.headers = {"Authorization": f"Bearer {token}", "Content-Type": "application/json"}
        self.used = 0

    def send(self, method, path, body=None, **headers):
        """The status, the headers and the raw reply."""
        if time.monotonic() - self.used > 3:  # the server closes a connection that is idle
            self.connection.close()
        try:
            self.connection.request(method, path, body and json.dumps(body).encode(), self.headers | headers)
            response = self.connection.getresponse()
            reply = response.status, response.headers, response.read()
        except (OSError, http.client.HTTPException):
            self.connection.close()
            raise
        self.used = time.monotonic()
        return reply

    def call(self, method, path, body=None):
        status, _, content = self.send(method, f"/api/v1{path}", body)
        if status >= 300:
            raise Refused(status, content[:500])
        return json.loads(content)

    def post(self, path, **body):
        return self.call("POST", path, body)

    def get(self, path):
        return self.call("GET", path)
