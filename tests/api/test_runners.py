"""Replay against a real agent or a chat model, played by a server on loopback."""

import itertools
import threading

import pytest
from standardwebhooks import Webhook

from memgov.core import outbound
from memgov.store.models import Scope
from tests.console.forms import text_of
from tests.world import KYC, NEW, OLD, Caller, add, body_of, case, refused, replace

pytestmark = pytest.mark.slow


@pytest.fixture
def agent(acme, peer):
    """It answers with the context that it is given."""
    peer.reply = lambda call: {"answer": f"Well: {call['context']}"}
    acme.configure(replay={"runner": "http", "url": f"{peer.url}/replay?key=SECRET"})
    return peer


def correction(world):
    return world.bot.propose(replace(world.seed(), NEW), cases=[case("LLP agreement")])


def test_the_agent_is_asked_before_and_after_with_a_signature_and_never_for_a_preview(acme, agent):
    card = correction(acme)
    acme.work()
    assert (acme.bot.card(card)["replay"]["runner"], agent.calls) == ("retrieval", [])
    card = acme.decide(card)
    assert (card["state"], card["replay"]["runner"], card["receipt"]["runner"]) == ("published", "http", "http")
    assert "SECRET" not in str(card["receipt"]) + str([event.details for event in acme.events()])
    with acme.inside():
        secret = outbound.signing_secret(Scope.objects.get(name="kyc").id)
    calls = {
        call["phase"]: call["context"]
        for call in (Webhook(secret).verify(body, headers) for _, headers, body in agent.calls)
    }
    assert calls == {"before": OLD, "after": NEW}
    assert agent.calls[0][0] == "/replay?key=SECRET"


def test_answers_are_kept_for_approvers_with_secrets_masked(acme, agent):
    agent.reply = lambda call: {"answer": f"{call['context']} Pay with 4111 1111 1111 1111\0\ud800"}
    card = acme.decide(correction(acme))
    assert card["replay"]["results"][0]["answers"]["after"] == [f"{NEW} Pay with [payment card]?"]
    assert acme.bot.card(card)["replay"]["results"][0]["answers"] is None
    assert "Pay with" in text_of(acme.browser("asha").get(f"/admin/cards/{card['id']}/"))
    assert "Pay with" not in text_of(acme.browser("rolf").get(f"/admin/cards/{card['id']}/"))


def test_an_agent_that_ignores_its_memory_fails_the_card(acme, agent):
    agent.reply = lambda call: {"answer": OLD}
    assert (acme.decide(correction(acme))["replay"]["verdict"], acme.bot.recall()) == ("fail", [OLD])


def test_the_token_reads_the_scope_with_the_card_laid_over_it_and_nothing_else(acme, agent):
    card, bot, seen = correction(acme), acme.bot, {}
    acme.seed("LLP secret.", "workflow/signed")

    def by_tool_call(call):
        api = Caller(call["token"], "ben")
        (listed,) = api.entries()
        forbidden = [
            api.post("/entries", scope=KYC, text="x"),
            api.get("/cards"),
            api.post("/recall", query="x", scopes=["workflow/signed"]),
        ]
        seen[call["phase"]] = (
            api.recall(),
            body_of(api.get(f"/entries/{listed['id']}"))["text"],
            {reply.status_code for reply in forbidden},
            bot.recall(scopes=[KYC]),
        )
        return {"answer": api.recall()[0]}

    agent.reply = by_tool_call
    card = acme.decide(card)
    assert card["state"] == "published"
    assert seen == {"before": ([OLD], OLD, {403}, [OLD]), "after": ([NEW], NEW, {403}, [OLD])}
    refused(Caller(agent.bodies[0]["token"]).post("/recall", query="LLP"), 401, "no_valid_token")
    assert {
        read["agent"] for read in body_of(acme.asha.get(f"/entries/{card['changes'][0]['entry']}/reads"))["items"]
    } == {"bot"}


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        (500, "status 500"),
        (307, "redirects are not followed"),
        (b"<html>", 'string "answer"'),
        ({"answer": 5}, 'string "answer"'),
        (b" " * (2**20 + 1), "over the limit"),
        (None, "did not answer within 0.2 seconds"),
    ],
    ids=["error", "redirect", "not json", "not a string", "too large", "too slow"],
)
def test_a_call_that_goes_wrong_is_an_error_and_can_be_replayed(acme, agent, reply, cause):
    working, agent.reply = agent.reply, lambda call: reply or agent.released.wait(20)
    acme.configure(replay={"runner": "http", "url": agent.url, "timeout": 20 if reply else 0.2})
    card = acme.decide(correction(acme))
    assert (card["state"], card["replay"]["verdict"], acme.bot.recall()) == ("failed", "error", [OLD])
    assert cause in card["reason"]
    assert {path for path, _, _ in agent.calls} <= {"/"}
    agent.reply = working
    acme.configure(replay={"runner": "http", "url": agent.url})
    body_of(acme.asha.press("replay", card))
    acme.work()
    assert acme.bot.recall() == [NEW]


@pytest.mark.parametrize("host", ["127.0.0.1", "localhost", "2130706433"])
def test_a_private_address_is_not_called_unless_it_is_listed(acme, agent, settings, host):
    settings.MEMGOV_OUTBOUND_ALLOW = []
    acme.configure(replay={"runner": "http", "url": f"http://{host}:{agent.server_port}"})
    assert "MEMGOV_OUTBOUND_ALLOW" in acme.decide(correction(acme))["reason"]
    assert agent.calls == []


def test_which_addresses_are_public():
    private = ["10.1.2.3", "169.254.1.1", "100.64.0.1", "0.0.0.0", "224.0.0.1", "::1", "fe80::1%lo", "fd00::1"]
    private += ["::ffff:127.0.0.1", "64:ff9b::10.0.0.1", "2002:7f00:1::"]
    assert [address for address in private if outbound.is_public(address)] == []
    assert all(map(outbound.is_public, ["93.184.216.34", "2606:2800:220:1::1"]))


@pytest.mark.parametrize(("answers", "state"), [([NEW, OLD, NEW], "published"), ([OLD, NEW, OLD], "failed")])
def test_a_flaky_agent_passes_a_case_if_most_repeats_do(acme, agent, answers, state):
    turns = itertools.cycle(answers)
    agent.reply = lambda call: {"answer": next(turns) if call["phase"] == "after" else OLD}
    acme.configure(replay={"runner": "http", "url": agent.url, "repeats": 3, "concurrency": 1})
    assert (acme.decide(correction(acme))["state"], len(agent.calls)) == (state, 6)


def test_as_many_questions_are_asked_at_once_as_the_scope_allows(acme, agent):
    together, lock, asking, most = threading.Barrier(3, timeout=20), threading.Lock(), [], []

    def meet(call):
        with lock:
            asking.append(1)
            most.append(len(asking))
        together.wait()
        asking.pop()
        return {"answer": call["context"]}

    agent.reply = meet
    acme.configure(replay={"runner": "http", "url": agent.url, "repeats": 3, "concurrency": 3})
    assert (acme.decide(correction(acme))["state"], max(most)) == ("published", 3)


@pytest.mark.parametrize("own_url", [False, True])
def test_the_model_runner_asks_a_chat_endpoint_and_sends_the_key_only_where_the_server_says(
    acme, peer, settings, own_url
):
    settings.MEMGOV_MODEL_URL, settings.MEMGOV_MODEL_API_KEY = f"{peer.url}/v1", "k-123"
    peer.reply = lambda call: {"choices": [{"message": {"content": call["messages"][0]["content"]}}]}
    acme.configure(replay={"runner": "model", "model": "small", "url": f"{peer.url}/other/" if own_url else None})
    card = acme.decide(correction(acme))
    assert (card["state"], card["replay"]["runner"]) == ("published", "model")
    path, headers, _ = peer.calls[0]
    assert (path, headers.get("Authorization")) == (
        ("/other/chat/completions", None) if own_url else ("/v1/chat/completions", "Bearer k-123")
    )
    assert (peer.bodies[0]["model"], peer.bodies[0]["messages"][1]["content"]) == (
        "small",
        "Which document does an LLP provide?",
    )


def test_the_agent_is_not_asked_again_what_it_said_before_at_this_head(acme, agent):
    acme.publish(add(OLD))
    agent.calls.clear()
    for text in ("Tea is at four.", "Parking is free."):
        assert acme.decide(acme.bot.propose(add(text), cases=[case("never said", question=text)]))["state"] == "failed"
    assert [call["phase"] for call in agent.bodies if call["question"] == OLD].count("before") == 1


def test_an_agents_passing_fault_does_not_excuse_a_later_card(acme, agent):
    acme.publish(add(OLD))
    working, agent.reply = agent.reply, lambda call: {"answer": ""}
    acme.decide(acme.bot.propose(add("Tea is at four.")))
    agent.reply = working
    assert acme.decide(acme.bot.propose(replace(acme.bot.entries()[0], NEW)))["state"] == "failed"


def test_a_replay_does_not_show_the_agent_a_quarantined_text(acme, agent):
    entry = acme.seed()
    body_of(acme.rolf.post(f"/entries/{entry['id']}/quarantine", reason="Wrong."))
    card = acme.decide(acme.bot.propose(replace(entry, OLD, tags=["x"]), cases=[case("deed")]))
    assert [call["context"] for call in agent.bodies] == ["", ""]
    assert "in quarantine" in card["warnings"][0]
