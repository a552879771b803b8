"""Runs a home's private broker. It keeps nothing on disk: jobs are rows, and the sweeper resends what is lost."""

import socket
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from memgov.cli.output import CannotRun
from memgov.cli.services import programs
from memgov.cli.services.children import Child, stop
from memgov.cli.services.postgres import make_socket_folder
from memgov.core.home import Home

START_SECONDS = 20


@contextmanager
def running(home: Home) -> Iterator[Child]:
    make_socket_folder(home)
    path = home.sockets / "valkey.sock"
    command: list[str | Path] = [programs.valkey_server(), "--port", "0", "--unixsocket", path]
    command += ["--unixsocketperm", "700", "--save", "", "--loglevel", "warning"]
    with (home.path / "valkey.log").open("a") as log:
        server = Child("broker", command, options={"stdout": log, "stderr": log, "cwd": home.path})
        server.start()
        try:
            deadline = time.monotonic() + START_SECONDS
            while not _is_up(path):
                if not server.is_running or time.monotonic() > deadline:
                    raise CannotRun(f"Valkey did not start: the end of {log.name} says why.")
                time.sleep(0.02)
            yield server
        finally:
            stop(server)


def _is_up(path: Path) -> bool:
    with socket.socket(socket.AF_UNIX) as probe:
        return probe.connect_ex(str(path)) == 0
