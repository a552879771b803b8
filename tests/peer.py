"""A server on loopback that plays an agent, a chat model or a webhook's receiver."""

import json
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from django.conf import settings
from django.db import connection


class Peer(ThreadingHTTPServer):
    """`reply` takes the call's JSON and returns JSON, bytes, a status, or a status and headers.

    `calls` keeps (path, headers, raw body).
    """

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.calls, self.reply = [], lambda call: {}
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.released = threading.Event()

    @property
    def bodies(self):
        return [json.loads(body) for _, _, body in self.calls]


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        self.server.calls.append((self.path, dict(self.headers), body))
        try:
            reply = self.server.reply(json.loads(body))
        finally:
            if settings.configured:  # an agent may have called the API from this thread
                connection.close()
        reply, headers = reply if isinstance(reply, tuple) else (reply, {})
        content = reply if isinstance(reply, bytes) else json.dumps(reply).encode()
        with suppress(OSError):  # the caller may have given up
            self.send_response(reply if isinstance(reply, int) else 200)
            self.send_header("Location", "/elsewhere")
            self.send_header("Content-Length", str(len(content)))
            for name, value in headers.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(content)

    def log_message(self, *_):
        """Keeps quiet."""


@contextmanager
def serving():
    with Peer() as peer:
        threading.Thread(target=peer.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield peer
        finally:
            peer.released.set()
            peer.shutdown()
