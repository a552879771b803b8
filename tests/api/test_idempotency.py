from datetime import timedelta

import time_machine
from django.utils import timezone

from memgov.celery import tidy
from tests.world import KYC, body_of, refused

BODY = {"scope": "user/ben", "text": "Tea."}


def write(caller, body=BODY):
    return caller.send("POST", "/entries", body, Idempotency_Key="k1")


def test_a_repeat_gets_the_first_reply_and_writes_nothing(acme):
    first, second = write(acme.ben), write(acme.ben, dict(reversed(BODY.items())))
    assert body_of(first, 201) == body_of(second, 201)
    assert (second["Idempotent-Replayed"], len(acme.ben.entries("user/ben"))) == ("true", 1)


def test_a_key_cannot_be_used_for_another_request(acme):
    write(acme.ben)
    refused(write(acme.ben, {**BODY, "text": "Coffee."}), 422, "idempotency_key_reused")


def test_a_key_belongs_to_one_caller_and_user(acme):
    body_of(write(acme.bot.acting_for("ben")), 202)
    refused(write(acme.bot.acting_for("asha")), 403, "scope_forbidden")
    refused(write(acme.otto), 403, "scope_forbidden")


def test_a_kept_reply_is_not_given_to_a_caller_who_no_longer_reads_its_scope(acme):
    body = {"scope": KYC, "text": "Tea."}
    assert body_of(write(acme.bot, body), 202) == body_of(write(acme.bot, body), 202)
    acme.configure(readers=[])
    refused(write(acme.bot, body), 403, "scope_forbidden")


def test_a_refused_write_leaves_its_key_unused(acme):
    refused(write(acme.ben, {"scope": "user/ben"}), 422, "invalid")
    body_of(write(acme.ben), 201)


def test_a_recall_is_never_answered_from_a_kept_reply(acme):
    def recall():
        return body_of(acme.ben.send("POST", "/recall", {"query": "Tea"}, Idempotency_Key="k2"))["results"]

    assert recall() == []
    write(acme.ben)
    assert len(recall()) == 1


def test_a_key_is_forgotten_after_a_day(acme):
    with time_machine.travel(timezone.now() - timedelta(hours=25)):
        write(acme.ben)
    tidy()
    write(acme.ben)
    assert len(acme.ben.entries("user/ben")) == 2
