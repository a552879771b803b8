"""A real `memgov up` in a throwaway home, and clients that keep their connection open."""

import http.client
import json
import os
import re
import statistics
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

from memgov.cli.database import set_up_django
from tests.system.server import Server

BOT = {"handle": "bot", "owner": "owner"}
PEOPLE = [{"handle": "owner", "roles": ["compliance", "auditor"]}, {"handle": "approver"}]


class Refused(Exception):
    pass


class Api:
    def __init__(self, port, token, timeout=900):
        self.connection = http.client.HTTPConnection("127.0.0.1", port, timeout=timeout)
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


class Installation(Server):
    def apply(self, **fleet):
        (self.folder / "fleet.yaml").write_text(json.dumps({"tenant": "bench", "people": PEOPLE, **fleet}))
        self.output("apply", "fleet.yaml")

    def client(self, handle, tenant="bench"):
        return Api(self.port, self.output("token", f"{tenant}/{handle}"))


@contextmanager
def installation(environment=None, **fleet):
    for name in [each for each in os.environ if each.startswith("DATABASE_")]:
        del os.environ[name]
    limits = {"MEMGOV_MAX_REQUESTS_PER_MINUTE": "100000", **(environment or {})}
    with tempfile.TemporaryDirectory() as folder, Installation(Path(folder), **limits) as server:
        server.start().apply(**fleet)
        yield server


def set_up_django_for(server):
    """For filling its database faster than the API could."""
    os.environ.update(MEMGOV_HOME=str(server.home), MEMGOV_ALLOWED_HOSTS="testserver")
    set_up_django()


def proportional_memory(pid):
    """Of a process and all below it, in MB."""
    own = int(re.search(r"Pss:\s+(\d+)", Path(f"/proc/{pid}/smaps_rollup").read_text())[1]) / 1024
    children = (
        child for task in Path(f"/proc/{pid}/task").iterdir() for child in (task / "children").read_text().split()
    )
    return own + sum(map(proportional_memory, children))


def workflow(name, **policy):
    people = {"writer": "publisher", "approvers": ["approver"], "rollback_owner": "owner"}
    return {"address": f"workflow/{name}", **people, "readers": ["bot"], **policy}


def timed(work, *arguments, **options):
    """The seconds that it took, and its result."""
    start = time.perf_counter()
    result = work(*arguments, **options)
    return time.perf_counter() - start, result


def milliseconds(times):
    return f"p50 {statistics.median(times) * 1000:.1f} ms, p95 {statistics.quantiles(times, n=20)[-1] * 1000:.1f} ms"
