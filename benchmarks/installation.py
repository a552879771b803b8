"""A real `memgov up` in a throwaway home, and what the benchmarks share."""

import json
import os
import re
import statistics
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

from memgov.cli.database import set_up_django
from tests.system.api import Api
from tests.system.server import Server

BOT = {"handle": "bot", "owner": "owner"}
PEOPLE = [{"handle": "owner", "roles": ["compliance", "auditor"]}, {"handle": "approver"}]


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
