"""Metrics, logs and the retention of manifests."""

import json
import logging
from datetime import timedelta
from uuid import uuid4

from django.db import OperationalError
from django.test import Client
from django.utils import timezone
from prometheus_client.parser import text_string_to_metric_families

from corrections.tasks.daily import forget_old_manifests
from memgov.api.routes import recall
from memgov.console import middleware
from memgov.core import heartbeats, jobs
from memgov.core.broker import app
from memgov.core.logs import JsonFormatter
from memgov.core.models import Job
from memgov.tenancy.actions import sign_in
from tests.world import KYC, NEW, add, body_of, refused


def test_the_jobs_page_states_the_backlog_that_the_metrics_give(acme, globex, settings, clock):
    settings.MEMGOV_METRICS_TOKEN = "for the scraper"

    def page_and_metrics():
        text = Client().get("/metrics", headers={"Authorization": "Bearer for the scraper"}).text
        families = text_string_to_metric_families(text)
        seen = {(each.name, *each.labels.values()): each.value for family in families for each in family.samples}
        page = " ".join(acme.browser("adam").get("/admin/jobs/").text.split())
        assert ("No worker has been heard from" not in page) == seen["memgov_part_alive", "worker"]
        return page, seen["memgov_jobs_queued", acme.name], seen["memgov_job_lag_seconds", acme.name] // 60

    acme.work()
    heartbeats.beat("worker")
    page, count, minutes = page_and_metrics()
    assert ("No job is waiting to start." in page, count, minutes) == (True, 0, 0)

    now = timezone.now()
    with acme.inside():
        for more in (
            {},
            {"not_before": now, "created_at": now - timedelta(days=1)},
            {"not_before": now + timedelta(days=1)},
            {"state": Job.State.RUNNING},
            {"state": Job.State.DEAD},
        ):
            Job.objects.filter(id=jobs.enqueue("golden.run", uuid4())).update(**more)
    with globex.inside():
        jobs.enqueue("golden.run", uuid4())
    clock(minutes=7)
    page, count, minutes = page_and_metrics()
    assert (count, minutes) == (2, 7)
    assert "2 jobs could start now. The oldest has waited 7 minutes." in page
    assert "No worker has been heard from" in page


def test_metrics_need_their_token_and_show_the_queue_jobs_latency_and_refusals(acme, settings, clock):
    def scrape(token):
        return Client().get("/metrics", headers={"Authorization": f"Bearer {token}"})

    assert scrape("").status_code == 401
    settings.MEMGOV_METRICS_TOKEN = "for the scraper"
    assert scrape(acme.adam.token).status_code == 401
    acme.bot.propose(add(NEW))
    acme.bot.recall()
    refused(acme.otto.get(f"/entries?scope={KYC}"), 403, "scope_forbidden")
    clock(hours=1)
    families = text_string_to_metric_families(scrape("for the scraper").text)
    seen = {(each.name, *each.labels.values()): each.value for family in families for each in family.samples}
    assert [seen[f"memgov_{name}", acme.name] // 60 for name in ("queue_age_seconds", "job_lag_seconds")] == [60, 60]
    assert (
        min(
            seen["memgov_refusals_total", "scope_forbidden"],
            seen["memgov_request_seconds_count", "POST /api/v1/recall"],
        )
        >= 1
    )


def test_a_log_line_is_json_with_the_requests_id_and_none_of_its_text(acme, caplog, monkeypatch):
    caplog.handler.setFormatter(JsonFormatter())
    caplog.set_level(logging.INFO, "memgov.requests")
    assert acme.bot.send("GET", "/files/MARKER.md?scope=agent/bot", X_Request_ID="r-1")["X-Request-ID"] == "r-1"
    assert '"' not in acme.bot.send("GET", "/me", X_Request_ID='"MARKER')["X-Request-ID"]
    monkeypatch.setattr(recall, "recall", lambda search, **_: int(search.query))
    headers = {"Authorization": f"Bearer {acme.bot.token}", "X-Request-ID": "r-2"}
    Client(raise_request_exception=False).post(
        "/api/v1/recall", {"query": "MARKER"}, "application/json", headers=headers
    )
    lines = list(map(json.loads, caplog.text.splitlines()))
    assert [(each["request_id"], each["message"], each["status"]) for each in lines[:1]] == [
        ("r-1", "GET /api/v1/files/<path:path>", 404)
    ]
    assert [each["request_id"] for each in lines if "ValueError" in each.get("error", "")] == ["r-2"]
    assert "MARKER" not in caplog.text


def test_a_page_says_to_try_again_while_the_database_is_down(acme, monkeypatch):
    def down():
        raise OperationalError

    browser = acme.browser("asha")
    browser.raise_request_exception = False
    monkeypatch.setattr(middleware, "tenant_zone", down)
    reply = browser.get("/admin/")
    assert (reply.status_code, reply["Retry-After"]) == (503, "5")


def test_old_manifests_go_and_each_versions_readers_stay(acme, clock):
    entry = acme.seed()
    cited, plain = (body_of(acme.bot.post("/recall", query="LLP"))["manifest"] for _ in range(2))
    acme.bot.propose(add(NEW), manifest=cited)
    for days, status in ((29, 200), (2, 404)):
        clock(days=days)
        acme.tick()
        with acme.inside():
            forget_old_manifests()
        assert [acme.bot.get(f"/manifests/{each}").status_code for each in (cited, plain)] == [200, status]
    (reader,) = body_of(acme.asha.get(f"/entries/{entry['id']}/readers"))["items"]
    assert (reader["agent"], reader["version"], reader["reads"]) == ("bot", 1, 2)
    assert "served 2 times" in acme.browser("asha").get(f"/admin/entries/{entry['id']}/reads/").text


def test_a_crash_or_a_forged_form_is_logged_by_its_route_and_not_its_address(acme, caplog, monkeypatch):
    monkeypatch.setattr(sign_in, "count_try", lambda *_, **__: 1 / 0)
    browser = Client(raise_request_exception=False, enforce_csrf_checks=True)
    assert [send("/admin/link/MARKER").status_code for send in (browser.get, browser.post)] == [500, 403]
    assert (caplog.text.count(": /admin/link/<str:secret>"), "MARKER" in caplog.text) == (2, False)


def test_a_failed_task_is_logged_without_its_errors_text(caplog):
    caplog.handler.setFormatter(JsonFormatter())
    said = "marker".upper()

    @app.task(name="tests.fails")
    def fails():
        int(said)

    fails.apply()
    assert ("Task tests.fails failed" in caplog.text, "ValueError" in caplog.text, said in caplog.text) == (
        True,
        True,
        False,
    )
