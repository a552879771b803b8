"""Tests commit for real, under the runtime role. Each has a tenant of its own, so nothing is flushed between them."""

import gc
import os
import shutil
import socket
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from functools import cache

import psycopg
import pytest
from django.conf import settings as django_settings
from django.db import connection
from django.utils import timezone
from hypothesis import settings as hypothesis_settings

from memgov.cli.database import database
from memgov.core.home import Home
from memgov.store import cross_encoder, embedder, hub
from tests.migrated import copy_migrated_database
from tests.peer import serving
from tests.world import World

MODEL, ENTAILMENT_MODEL = django_settings.MEMGOV_EMBEDDER, django_settings.MEMGOV_ENTAILMENT_MODEL

hypothesis_settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=100, database=None)
hypothesis_settings.load_profile("seeded")


def pytest_collection_modifyitems(items):
    """The slowest first, so that the workers finish together."""
    items.sort(key=lambda item: item.path.parent.name != "system")


def skip_outside_ci(reason):
    (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


@pytest.fixture(scope="session", autouse=True)
def django_db_setup(django_db_blocker):
    django_settings.PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
    django_settings.WHITENOISE_AUTOREFRESH = True  # or each test client would index every static file
    django_settings.MEMGOV_EMBEDDER = embedder.OFF  # a test that is about meaning asks for `model`
    django_settings.MEMGOV_ENTAILMENT_MODEL = embedder.OFF  # and one about sources for `entailment`
    copy_migrated_database(Home.current())
    with django_db_blocker.unblock(), database():
        gc.freeze()  # or every full collection would walk all that has been imported
        yield
    shutil.rmtree(Home.current().sockets)


@cache
def _is_model_on_disk(name=MODEL, files=embedder.FILES):
    try:
        return hub.is_on_disk(name, files) or bool(hub.model_files(name, files, download=True))
    except Exception:  # the hub has errors of its own
        return False


@pytest.fixture
def model(settings):
    """Turns on the real embedder, which is off in every other test."""
    settings.MEMGOV_EMBEDDER = MODEL
    if not _is_model_on_disk() or embedder.current() is None:
        skip_outside_ci("The embedding model could not be downloaded.")


@pytest.fixture
def entailment(settings, model):
    """Turns on the real entailment model too."""
    settings.MEMGOV_ENTAILMENT_MODEL = ENTAILMENT_MODEL
    if not _is_model_on_disk(ENTAILMENT_MODEL, cross_encoder.FILES):
        skip_outside_ci("The entailment model could not be downloaded.")


@pytest.fixture(autouse=True)
def waits(monkeypatch):
    """The seconds that outbound calls would have waited between attempts."""
    monkeypatch.setattr("memgov.core.outbound.sleep", (asked := []).append)
    return asked


@pytest.fixture
def acme():
    return World()


@pytest.fixture(scope="session")
def globex():
    """A second tenant with the same handles and addresses. It is shared, so leave its memory empty."""
    return World()


@pytest.fixture
def owner_sql():
    with psycopg.connect(django_settings.DATABASE_OWNER_URL, autocommit=True) as connection:
        yield connection


@pytest.fixture
def runtime_sql():
    with psycopg.connect(django_settings.DATABASE_URL, autocommit=True) as connection:
        yield connection


@pytest.fixture
def peer(settings):
    settings.MEMGOV_OUTBOUND_ALLOW = ["127.0.0.1"]
    with serving() as server:
        yield server


@pytest.fixture(scope="session")
def server_url():
    """The web application on a port of loopback, in this process. Each test plays the worker itself."""
    import uvicorn

    listener = socket.create_server(("127.0.0.1", 0))
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    server = uvicorn.Server(uvicorn.Config("memgov.asgi:application", log_config=None, access_log=False))
    thread = threading.Thread(target=server.run, args=[[listener]], daemon=True)
    thread.start()
    yield f"http://127.0.0.1:{listener.getsockname()[1]}"
    server.should_exit = True
    thread.join()


@pytest.fixture
def clock(time_machine):
    """Moves time on, as in `clock(days=91)`."""
    return lambda **by: time_machine.move_to(timezone.now() + timedelta(**by))


@pytest.fixture
def start():
    def on_its_own_connection(work):
        try:
            return work()
        finally:
            connection.close()

    with ThreadPoolExecutor(10) as pool:
        yield lambda work: pool.submit(on_its_own_connection, work)


@pytest.fixture
def race(start, monkeypatch, runtime_sql):
    """Stops `first` as it enters module.name, until `second` has finished or is waiting for a lock."""

    def run(module, name, first, second):
        real, reached, go_on = getattr(module, name), threading.Event(), threading.Event()

        def held(*args, **kwargs):
            if not reached.is_set():
                reached.set()
                assert go_on.wait(30)
            return real(*args, **kwargs)

        monkeypatch.setattr(module, name, held)
        one = start(first)
        assert reached.wait(30)
        two = start(second)
        while not two.done() and not runtime_sql.execute("SELECT FROM pg_locks WHERE NOT granted").rowcount:
            time.sleep(0.01)
        go_on.set()
        return one.result(), two.result()

    return run
