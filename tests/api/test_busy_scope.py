"""A deciding replay ends, however busy its scope is."""

from itertools import count

import pytest

from corrections.tasks import cards as tasks
from tests.world import NEW, add, body_of, case

OWN = "agent/bot"


def test_a_card_is_published_though_its_scope_is_written_to_during_every_replay(acme, monkeypatch):
    real, numbers = tasks._conclude, count()

    def after_a_write(*arguments):
        if (number := next(numbers)) < tasks.ATTEMPTS:  # after that the scope is locked, and no write could come
            acme.bot.remember(OWN, f"Note {number}.")
        return real(*arguments)

    card = acme.bot.propose(add("Sign off as Bot.", kind="rule"), scope=OWN)
    acme.work()
    monkeypatch.setattr(tasks, "_conclude", after_a_write)
    body_of(acme.omar.approve(card))
    acme.work()
    assert (acme.omar.card(card)["state"], next(numbers)) == ("published", tasks.ATTEMPTS + 1)


@pytest.mark.parametrize(("written", "state"), [("Ship {}.", "published"), ("An LLP document, {}.", "failed")])
def test_an_agents_answers_stand_unless_what_its_cases_are_served_keeps_changing(acme, peer, written, state):
    numbers = count()

    def answer_and_write(call):
        acme.seed(written.format(next(numbers)))
        return {"answer": call["context"]}

    peer.reply = answer_and_write
    acme.configure(replay={"runner": "http", "url": peer.url, "concurrency": 1})
    card = acme.decide(acme.bot.propose(add(NEW), cases=[case(NEW, top=20)]))
    assert (card["state"], len(peer.calls)) == (state, 2 * tasks.ATTEMPTS)
    assert state == "published" or "kept changing" in card["reason"]
