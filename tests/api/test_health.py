from datetime import timedelta

import pytest
import time_machine
from django.db import OperationalError
from django.test import Client
from django.utils import timezone

from memgov.core import heartbeats, throttle
from memgov.store import embedder
from tests.world import body_of, refused


@pytest.fixture(autouse=True)
def _all_well(settings):
    settings.MEMGOV_EMBEDDER = "off"
    heartbeats.beat("worker")
    heartbeats.beat("beat")


def test_a_silent_worker_is_unhealthy_though_the_web_server_is_ready():
    body_of(Client().get("/healthz"))
    with time_machine.travel(timezone.now() + timedelta(seconds=20)):
        heartbeats.beat("beat")
        assert body_of(Client().get("/healthz"), 503).items() >= {"worker": "silent", "beat": "ok"}.items()
        body_of(Client().get("/readyz"))


def test_an_embedder_that_is_loading_or_has_failed_is_unhealthy(settings, tmp_path):
    settings.MEMGOV_EMBEDDER = str(tmp_path)
    assert body_of(Client().get("/healthz"), 503)["embedder"] == "loading"
    embedder.current()
    assert body_of(Client().get("/healthz"), 503)["embedder"] == "failed"


def test_a_database_out_of_reach_is_a_503_with_retry_after(acme, monkeypatch):
    def down(*_, **__):
        raise OperationalError

    monkeypatch.setattr(throttle, "count", down)
    reply = acme.ben.get("/entries")
    refused(reply, 503, "unavailable")
    assert reply["Retry-After"] == "5"
