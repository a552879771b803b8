"""Chat models, agents and webhooks as they really answer."""

from datetime import timedelta

import pytest
from django.utils import timezone
from django.utils.http import http_date

from memgov.core import jobs, outbound
from memgov.core.models import Job
from memgov.notify.webhooks import WebhookSpec, add_webhook
from memgov.tenancy.actor import Actor
from tests.world import NEW, add, body_of, case


def completion(content, finish_reason="stop", **more):
    return {"choices": [{"message": {"content": content, **more}, "finish_reason": finish_reason}]}


def decided(world, peer, runner="model"):
    world.configure(
        require=[],
        replay={"runner": runner, "url": peer.url, "concurrency": 1} | ({"model": "m"} if runner == "model" else {}),
    )
    return world.decide(world.bot.propose(add(NEW), cases=[case("passport", "boundary", type="not-icontains")]))


@pytest.mark.parametrize(
    ("reply", "why"),
    [
        (completion("", "length"), "cut off"),
        (completion("An LLP provides", "length"), "cut off"),
        (completion(None, "content_filter"), "content filter"),
        (completion(None, refusal="I cannot help."), "refused"),
        (completion(" \n"), "empty"),
        (completion("<think>It is the agreement.</think>"), "empty"),
        (completion("<think>It is the"), "middle of its reasoning"),
        (completion("Sure. <think>It is the agreement"), "middle of its reasoning"),
    ],
)
def test_a_reply_that_is_no_answer_is_an_error_and_not_a_pass(acme, peer, reply, why):
    peer.reply = lambda call: reply
    card = decided(acme, peer)
    assert (card["state"], card["replay"]["verdict"], why in card["reason"]) == ("failed", "error", True)


@pytest.mark.parametrize(
    "said",
    [
        "<think>Not a passport.</think>\nThe agreement.",
        "A passport?</think>The agreement.",
        "The agreement. <think>A passport?</think> Anything else?",
    ],
)
@pytest.mark.parametrize("runner", ["model", "http"])
def test_reasoning_is_not_the_answer(acme, peer, said, runner):
    peer.reply = lambda call: completion(said) | {"answer": said}
    assert decided(acme, peer, runner)["state"] == "published"


def test_an_agents_empty_answer_is_an_error(acme, peer):
    peer.reply = lambda call: {"answer": ""}
    assert "empty" in decided(acme, peer, "http")["reason"]


def test_a_busy_model_is_asked_again_when_it_says(acme, peer, waits):
    soon = http_date(timezone.now().timestamp() + 30)
    replies = iter([(429, {"Retry-After": "7"}), 503, (429, {"Retry-After": soon}), (500, {"Retry-After": "soon"})])
    peer.reply = lambda call: next(replies, completion("The agreement."))
    assert decided(acme, peer)["state"] == "published"
    assert waits == [7, 2, pytest.approx(28, abs=3), 8]


@pytest.mark.parametrize(("status", "calls"), [(429, 5), (502, 5), (400, 1), (401, 1)])
def test_only_a_fault_that_may_pass_gets_five_attempts(peer, status, calls):
    peer.reply = lambda call: status
    with pytest.raises(outbound.CallFailed, match=str(status)):
        outbound.post(peer.url, "{}", headers={}, timeout=5, hosts=None)
    assert len(peer.calls) == calls


def test_a_time_out_is_tried_again(peer):
    peer.reply = lambda call: [len(peer.calls) > 1 or peer.released.wait(5)]
    assert outbound.post(peer.url, "{}", headers={}, timeout=0.3, hosts=None)


def wait_of(world, name):
    with world.inside():
        job = Job.objects.get(name=name)
    jobs.run(world.id, job.id)
    with world.inside():
        return Job.objects.get(id=job.id).not_before - timezone.now()


def test_a_long_wait_is_left_to_the_job_and_does_not_fail_the_card(acme, peer):
    peer.reply = lambda call: (429, {"Retry-After": "900"})
    acme.configure(replay={"runner": "http", "url": peer.url})
    body_of(acme.asha.approve(card := acme.bot.propose(add(NEW))))
    assert timedelta(seconds=890) < wait_of(acme, "cards.decide") <= timedelta(seconds=900)
    assert acme.asha.card(card)["state"] == "approved"
    with acme.inside():
        add_webhook(WebhookSpec(url=peer.url), actor=Actor.process())
    assert wait_of(acme, "webhooks.deliver") > timedelta(seconds=890)
