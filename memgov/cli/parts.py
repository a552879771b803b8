"""Starts the web server, the worker and beat, for `up` or each by itself."""

import errno
import logging
import os
import socket
import sys
import time
from typing import NoReturn

from django.conf import settings

from memgov.cli import database
from memgov.cli.output import CannotRun, say
from memgov.core.home import Home
from memgov.core.shares import THREADS

EVERY_ADDRESS = ("0.0.0.0", "::")
SHARED = ("MEMGOV_SECRET_KEY", "MEMGOV_SIGNING_KEY", "MEMGOV_LEDGER")


def commands(host: str = "", port: int = 0) -> dict[str, list[str]]:
    # -P keeps the working directory, which may hold another package called audit, off the import path.
    python = [sys.executable, "-P", "-m"]
    celery = [*python, "celery", "--app", "memgov.celery", "--quiet", "--skip-checks"]
    web = [*python, "uvicorn", "memgov.asgi:application", "--host", host, "--port", str(port)]
    web += ["--app-dir", os.devnull]  # or uvicorn would put it back
    # No access log: a URL can hold a sign-in link or a search.
    web += ["--log-level", "warning", "--no-access-log", "--timeout-graceful-shutdown", "3"]
    worker = [*celery, "worker", "--pool", "threads", "--concurrency", str(THREADS)]
    worker += ["--without-gossip", "--without-mingle", "--without-heartbeat"]
    return {"web server": web, "worker": worker, "beat": [*celery, "beat"]}


def environment() -> dict[str, str]:
    return {
        "OPENBLAS_NUM_THREADS": "1",  # requests already run side by side
        "MALLOC_ARENA_MAX": "2",  # or each thread keeps memory of its own
        **os.environ,
        "PYTHONWARNINGS": "ignore:::celery.platforms",  # its warning about root concerns pickle, which is off
    }


def settle_address(home: Home, host: str, port: int) -> str:
    """Notes where links should point, and returns the address at which this machine reaches the server."""
    local = "127.0.0.1" if host in EVERY_ADDRESS else host
    url = os.environ.get("MEMGOV_URL") or f"http://{f'[{local}]' if ':' in local else local}:{port}"
    home.remember_url(url)
    settings.MEMGOV_URL = url.rstrip("/")
    if host in EVERY_ADDRESS and not os.environ.get("MEMGOV_URL"):
        os.environ.setdefault("MEMGOV_ALLOWED_HOSTS", "*")
    return local


def become(part: str, host: str = "", port: int = 0) -> NoReturn:
    """Checks what it can, then replaces this process, so that whatever supervises it signals the part itself."""
    if not (os.environ.get("DATABASE_URL") and os.environ.get("CELERY_BROKER_URL")):
        raise CannotRun("To run the parts apart, set DATABASE_URL and CELERY_BROKER_URL. `memgov up` needs neither.")
    if unset := [name for name in SHARED if not os.environ.get(name)]:
        say(f"Every part must have the same {', '.join(unset)}. This one uses its home's own.")
    os.environ.setdefault("MEMGOV_LOG_FORMAT", "json")
    home = database.set_up_django()
    if port:
        check_port(host, port)
        settle_address(home, host, port)
    with database.database():
        if part != "beat":
            fetch_models(for_worker=part == "worker")
    command = commands(host, port)[part]
    os.execve(command[0], command, environment())


def check_port(host: str, port: int) -> None:
    for tries_left in reversed(range(10)):
        try:
            socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET).close()
            return
        except OSError as error:
            if error.errno != errno.EADDRINUSE:
                raise CannotRun(f"memgov cannot listen on {host}:{port}: choose another --host or --port.") from None
            time.sleep(0.1 if tries_left else 0)
    raise CannotRun(f"Port {port} is in use: choose another with `--port N`, or `make run PORT=N`.")


def check_broker() -> None:
    from memgov.core.broker import app

    try:
        with app.connection_for_write() as connection:
            connection.ensure_connection(max_retries=0)
    except Exception:  # a malformed URL fails in as many ways as there are transports
        tls = " Its certificate must be one that this machine trusts." * settings.CELERY_BROKER_URL.startswith("rediss")
        raise CannotRun(
            f"The broker did not answer: check CELERY_BROKER_URL, such as redis://HOST:6379/0.{tls}"
        ) from None


def fetch_models(*, for_worker: bool = True) -> None:
    """Downloads the models before a part starts. Once running, it only reads them from disk."""
    from memgov.store import bert, embedder, hub

    for setting, files, without in (
        ("MEMGOV_EMBEDDER", embedder.files_of(settings.MEMGOV_EMBEDDER), "search is by keyword alone"),
        ("MEMGOV_RERANKER", bert.FILES, "nothing can be reranked"),
        *[("MEMGOV_ENTAILMENT_MODEL", bert.FILES, "no card is checked against a source")] * for_worker,
    ):
        name = getattr(settings, setting)
        if name in ("", embedder.OFF):
            continue
        try:
            if not hub.is_on_disk(name, files):
                say(f"Downloading the model {name} (once)")
                logging.getLogger("huggingface_hub").setLevel(logging.CRITICAL)  # it reports every retry
                hub.model_files(name, files, download=True)
            if files == bert.FILES:
                bert.converted(name)
        except Exception:  # the hub's errors and its HTTP client's share no base class
            say(
                f"The model {name} could not be downloaded or read, so {without}: "
                f"allow huggingface.co, or set {setting} to a folder that holds the model."
            )
            os.environ[setting] = embedder.OFF
            setattr(settings, setting, embedder.OFF)
