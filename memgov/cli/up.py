"""`memgov up`: starts every part, restarts one that dies, and stops them all."""

import errno
import http.client
import logging
import os
import signal
import socket
import sys
import time
from contextlib import ExitStack
from pathlib import Path
from typing import IO

from django.conf import settings

from memgov.cli import database
from memgov.cli.output import CannotRun, say
from memgov.cli.services import postgres, valkey
from memgov.cli.services.children import Child, stop
from memgov.cli.services.locks import try_lock
from memgov.core.home import Home

STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
EVERY_ADDRESS = ("0.0.0.0", "::")
HEALTHY_SECONDS = 120
WORKER_THREADS = 8  # most of their time goes in waiting for agents and webhooks


def up(*, host: str, port: int, demo: bool) -> None:
    for each in STOP_SIGNALS:
        signal.signal(each, _interrupt)
    try:
        with ExitStack() as stack:
            _serve(stack, host, port, demo)
    except KeyboardInterrupt:
        say("memgov has stopped.")


def _interrupt(number: int, frame: object) -> None:
    for each in STOP_SIGNALS:  # a second Ctrl-C must not cut the stopping short
        signal.signal(each, signal.SIG_IGN)
    raise KeyboardInterrupt


def _serve(stack: ExitStack, host: str, port: int, demo: bool) -> None:
    home = database.set_up_django()
    stack.enter_context(_claim(home))
    _check_port(host, port)
    local = "127.0.0.1" if host in EVERY_ADDRESS else host
    url = os.environ.get("MEMGOV_URL") or f"http://{f'[{local}]' if ':' in local else local}:{port}"
    home.remember_url(url)
    settings.MEMGOV_URL = url.rstrip("/")
    if host in EVERY_ADDRESS and not os.environ.get("MEMGOV_URL"):
        os.environ.setdefault("MEMGOV_ALLOWED_HOSTS", "*")

    children = []
    if database.is_private():
        say("Starting PostgreSQL")
        children.append(stack.enter_context(postgres.owned(home)))
    if os.environ.get("CELERY_BROKER_URL"):
        _check_broker()
    else:
        say("Starting Valkey")
        children.append(stack.enter_context(valkey.running(home)))
    stack.callback(database.disconnect)
    database.migrate()
    _fetch_model()
    greeting = _prepare(demo)
    database.disconnect()

    say("Starting the web server, the worker and beat")
    ours = _processes(host, port)
    stack.callback(stop, *ours)
    for child in ours:
        child.start()
    children += ours
    _wait_until_healthy(local, port, children)
    print(f"\nmemgov is running at {settings.MEMGOV_URL}/admin/ (Ctrl-C stops it)\n{greeting}", flush=True)
    while True:
        time.sleep(1)
        _restart_the_dead(children)


def _claim(home: Home) -> IO[str]:
    for _ in range(10):  # one that was just killed may take a moment to go
        if lock := try_lock(home.path / "up.lock"):
            return lock
        time.sleep(0.1)
    raise CannotRun(
        f"memgov is already running on {home.path}, at {home.last_url}: "
        "use that one, stop it, or set MEMGOV_HOME to another folder."
    )


def _check_port(host: str, port: int) -> None:
    for tries_left in reversed(range(10)):
        try:
            socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET).close()
            return
        except OSError as error:
            if error.errno != errno.EADDRINUSE:
                raise CannotRun(f"memgov cannot listen on {host}:{port}: choose another --host or --port.") from None
            time.sleep(0.1 if tries_left else 0)
    raise CannotRun(f"Port {port} is in use: choose another with `--port N`, or `make run PORT=N`.")


def _check_broker() -> None:
    from memgov.core.broker import app

    try:
        with app.connection_for_write() as connection:
            connection.ensure_connection(max_retries=0)
    except Exception:  # a malformed URL fails in as many ways as there are transports
        raise CannotRun("The broker did not answer: check CELERY_BROKER_URL, such as redis://HOST:6379/0.") from None


def _fetch_model() -> None:
    """The one place that may download the model. The other processes only read it from disk."""
    from memgov.store import embedder

    name = settings.MEMGOV_EMBEDDER
    if name == embedder.OFF or embedder.is_on_disk(name):
        return
    say(f"Downloading the embedding model {name} (once)")
    logging.getLogger("huggingface_hub").setLevel(logging.CRITICAL)  # it reports every retry
    try:
        embedder.model_files(name, download=True)
    except Exception:  # the hub's errors and its HTTP client's share no base class
        say(
            f"The model {name} could not be downloaded, so search is by keyword alone: "
            "allow huggingface.co, or set MEMGOV_EMBEDDER to a folder that holds the model."
        )
        settings.MEMGOV_EMBEDDER = os.environ["MEMGOV_EMBEDDER"] = embedder.OFF


def _prepare(demo: bool) -> str:
    """Returns what to tell the user once everything is up."""
    from memgov.cli.demo import build
    from memgov.core.models import Heartbeat
    from memgov.tenancy.models import Tenant

    Heartbeat.objects.all().delete()  # those of an earlier run would make /healthz say yes too soon
    if demo:
        return build.ensure_demo()
    if Tenant.objects.exists():
        return "For a sign-in link: memgov login TENANT/HANDLE\n"
    return "There is no tenant yet. Make yours with `memgov apply FILE`, or restart with --demo.\n"


def _processes(host: str, port: int) -> list[Child]:
    # -P keeps the working directory, which may hold another package called audit, off the import path.
    python: list[str | Path] = [sys.executable, "-P", "-m"]
    celery = [*python, "celery", "--app", "memgov.celery", "--quiet", "--skip-checks"]
    web = [*python, "uvicorn", "memgov.asgi:application", "--host", host, "--port", str(port)]
    # No access log: a URL can hold a sign-in link or a search.
    web += ["--log-level", "warning", "--no-access-log", "--timeout-graceful-shutdown", "3"]
    worker = [*celery, "worker", "--pool", "threads", "--concurrency", str(WORKER_THREADS)]
    worker += ["--without-gossip", "--without-mingle", "--without-heartbeat"]
    # Celery's warning about root concerns pickle, and only JSON is accepted here.
    options = {"env": {**os.environ, "PYTHONWARNINGS": "ignore:::celery.platforms"}}
    return [Child("web server", web), Child("worker", worker, options=options), Child("beat", [*celery, "beat"])]


def _wait_until_healthy(host: str, port: int, children: list[Child]) -> None:
    deadline, report = time.monotonic() + HEALTHY_SECONDS, ""
    while time.monotonic() < deadline:
        time.sleep(0.2)
        for child in children:
            if not child.is_running:
                raise CannotRun(f"The {child.name} stopped as it started: the lines above say why.")
        probe = http.client.HTTPConnection(host, port, timeout=10)
        try:
            probe.request("GET", "/healthz", headers={"Host": "localhost"})
            response = probe.getresponse()
            report = response.read().decode()
        except OSError:
            continue
        finally:
            probe.close()
        if response.status == http.HTTPStatus.OK:
            return
        if '"failed"' in report:  # the embedder, which has logged why; keyword search serves
            return
    say(f"memgov is not yet healthy: {report}")


def _restart_the_dead(children: list[Child]) -> None:
    for child in children:
        if not child.is_running:
            say(f"The {child.name} stopped; starting it again")
            child.start()
