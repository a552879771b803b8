"""Implements `memgov up`, which starts every part, restarts one that dies, and stops them all."""

import http.client
import os
import signal
import sys
import time
from contextlib import ExitStack
from typing import IO

from django.conf import settings

from memgov.cli import database, parts
from memgov.cli.output import CannotRun, say
from memgov.cli.services import postgres, valkey
from memgov.cli.services.children import Child, stop
from memgov.cli.services.locks import try_lock
from memgov.core.home import Home
from memgov.core.links import console_path

STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
HEALTHY_SECONDS = 120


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
    parts.check_port(host, port)
    local = parts.settle_address(home, host, port)
    children = []
    if database.is_private():
        say("Starting PostgreSQL")
        children.append(stack.enter_context(postgres.owned(home)))
    if os.environ.get("CELERY_BROKER_URL"):
        parts.check_broker()
    else:
        say("Starting Valkey")
        children.append(stack.enter_context(valkey.running(home)))
    stack.callback(database.disconnect)
    database.migrate()
    parts.fetch_models()
    greeting = _prepare(demo)
    database.disconnect()

    say("Starting the web server, the worker and beat")
    ours = [
        Child(name, command, options={"env": parts.environment()})
        for name, command in parts.commands(host, port).items()
    ]
    stack.callback(stop, *ours)
    for child in ours:
        child.start()
    children += ours
    _wait_until_healthy(local, port, children)
    print(
        f"\nmemgov is running at {settings.MEMGOV_URL}{console_path('index')} (Ctrl-C stops it)\n{greeting}", flush=True
    )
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


def _prepare(demo: bool) -> str:
    """Returns what to tell the user once everything is up."""
    from memgov.cli.demo import build
    from memgov.core.models import Heartbeat
    from memgov.tenancy.models import Tenant

    Heartbeat.objects.all().delete()  # those of an earlier run would make /healthz say yes too soon
    removed = Home.current().demo_removed
    if demo and not removed.exists():
        return build.ensure_demo()
    if demo:
        say(f"The demo was removed. To have it again, delete {removed}.")
    if Tenant.objects.exists():
        return f"For a sign-in link: {sys.argv[0]} login TENANT/HANDLE\n"
    return "There is no tenant yet. Make yours with `memgov apply FILE`, or restart with --demo.\n"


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
