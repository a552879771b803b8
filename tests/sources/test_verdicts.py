"""Cards are checked against sources, and an approval that saw no warning publishes no contradiction."""

import json
import time

import pytest

from corrections.models import SourceQuery
from tests.sources.cast import HANDBOOK, INVENTED, TRUE, WRONG, add_edition, add_source, check_of, checked, file_of
from tests.tables import tables_with
from tests.world import KYC, SIGNED, add, body_of, case, refused, retire

pytestmark = pytest.mark.usefixtures("entailment")
REFUNDS = "Customers can get a refund within 30 days of purchase. Refunds go only to the original payment method."
SHORTER = HANDBOOK.replace("30 days", "14 days")
RETURNED = "After it was approved, the checks found that a source contradicts it. It needs approving again."


def standing(world, card):
    now = world.asha.card(card)
    return now["state"], now["verdict"], now["approvals"]


@pytest.fixture
def ask(acme, start):
    """Posts to /sources/check, and plays the worker for which that route waits."""

    def post(caller, text):
        reply = start(lambda: caller.post("/sources/check", scope=KYC, text=text))
        while not reply.done():
            acme.work()
            time.sleep(0.02)
        return reply.result()

    return post


def test_each_card_gets_a_verdict_and_only_approvers_get_the_passage(acme, ask):
    source = add_source(acme)
    passage = {"source": source["id"], "source_name": "Handbook", "edition": 1, "page": None}
    passage |= {"heading": "Support handbook > Refunds", "text": REFUNDS}
    true, invented = checked(acme, add(TRUE)), checked(acme, add(INVENTED))
    wrong = checked(acme, add("Password reset links expire after 45 minutes."))
    for card, verdict, result in ((true, "clear", "pass"), (invented, "look", "warn"), (wrong, "blocked", "fail")):
        assert (card["verdict"], check_of(card)["result"]) == (verdict, result)
        assert [each["id"] for each in body_of(acme.asha.get(f"/cards?verdict={verdict}"))["items"]] == [card["id"]]
    assert (check_of(true)["passages"], check_of(acme.bot.card(true))["passages"]) == ([passage], [])
    assert "15 minutes" not in acme.bot.acting_for("asha").get("/cards").text

    receipt = acme.decide(true)["receipt"]
    relied_on = ("clear", None, [{"source": source["id"], "edition": 1}], [passage])
    assert (receipt["verdict"], receipt["override"], receipt["editions"], receipt["passages"]) == relied_on
    assert "original payment" not in json.dumps(acme.bot.card(true))

    answer = body_of(ask(acme.asha, WRONG))
    assert (answer["result"], answer["passages"]) == ("contradicted", [passage])
    assert body_of(ask(acme.bot, WRONG)) == {"result": "contradicted", "reason": None, "passages": []}
    with acme.inside():
        assert SourceQuery.objects.count() == 0

    body_of(acme.asha.delete(f"/sources/{source['id']}"))
    acme.work()
    assert (acme.asha.card(true)["receipt"], acme.asha.card(wrong)["verdict"]) == (receipt, "unchecked")
    assert not any(word in str([each.details for each in acme.events()]) for word in ("efund", "Handbook", "minutes"))


def test_a_contradiction_takes_a_reason_which_the_receipt_keeps_until_it_is_erased(acme, ask, owner_sql):
    marker = f"mark{acme.name}"
    add_source(acme, HANDBOOK.replace("payment method.", f"payment method, says {marker}."))
    card = checked(acme, add(WRONG))
    for blank in ({}, {"override": " "}):
        refused(acme.asha.press("approve", card, **blank), 409, "contradicts_source")
    approval = {"revision": 1, "override": f"The {marker} promotion."}
    assert marker in acme.asha.send("POST", f"/cards/{card['id']}/approve", approval, Idempotency_Key="k").text
    acme.work()
    receipt = acme.asha.card(card)["receipt"]
    assert (receipt["verdict"], receipt["override"]) == ("blocked", approval["override"])

    mentions = dict(each["id"].split(":") for each in body_of(acme.cora.post("/mentions", terms=[marker]))["items"])
    assert set(mentions) == {"cards", "passages"}
    body_of(acme.cora.post("/erasures", include=[f"passages:{mentions['passages']}"]))
    acme.work()
    assert set(tables_with(marker, owner_sql)) == {"corrections_approval"}
    assert (acme.asha.card(card)["receipt"]["passages"], body_of(ask(acme.asha, TRUE))["result"]) == ([], "not_found")
    body_of(acme.cora.post("/erasures", include=[f"cards:{mentions['cards']}"]))
    assert (acme.asha.card(card)["receipt"]["override"], tables_with(marker, owner_sql)) == (None, {})


def test_an_approval_given_before_the_verdict_publishes_no_contradiction(acme):
    acme.configure(self_approval=True)
    acme.configure(SIGNED, quorum=2)
    add_source(acme, scopes=[KYC, SIGNED])
    early, twice = acme.bot.propose(add(WRONG)), acme.bot.propose(add(WRONG), scope=SIGNED)
    own = acme.asha.propose(add("Password reset links expire after 45 minutes."))
    assert own["state"] == "approved"
    body_of(acme.asha.press("approve", early, override="Whatever it finds."))
    for approver in (acme.asha, acme.abe):
        body_of(approver.press("approve", twice))
    acme.tick()
    for card in (early, own, twice):
        assert (standing(acme, card), acme.asha.card(card)["reason"]) == (("open", "blocked", []), RETURNED)
    assert (acme.bot.entries(), acme.count("card.returned")) == ([], 3)

    body_of(acme.asha.press("approve", twice, override="A promotion."))
    refused(acme.abe.press("approve", twice), 409, "contradicts_source")
    body_of(acme.abe.press("approve", twice, override="Agreed."))
    acme.work()
    assert body_of(acme.wanda.press("publish", twice))["receipt"]["override"] == "A promotion.\nAgreed."


@pytest.mark.slow
def test_an_edition_that_arrives_after_approval_is_checked_before_publication(acme):
    source, sound = add_source(acme, scopes=[KYC, SIGNED]), "Password reset links expire after 15 minutes."
    ready, asked, kept = (
        acme.decide(checked(acme, add(text), scope=SIGNED)) for text in (TRUE, REFUNDS.split(". ")[0], sound)
    )
    approved = checked(acme, add(TRUE))
    body_of(acme.asha.press("approve", approved))
    body_of(acme.adam.post(f"/sources/{source['id']}/editions", file=file_of(SHORTER)), 201)
    for card in (asked, kept):
        assert body_of(acme.wanda.press("publish", card))["state"] == "approved"
    assert standing(acme, ready) == ("ready", None, ["asha"])
    acme.work()
    assert [standing(acme, card) for card in (ready, asked, approved)] == [("open", "blocked", [])] * 3
    assert acme.asha.card(kept)["receipt"]["editions"] == [{"source": source["id"], "edition": 2}]


@pytest.mark.slow
def test_a_stale_card_loses_an_unwarned_approval_and_stays_stale(acme):
    entry, source = acme.seed("Parking is free.", SIGNED), add_source(acme, scopes=[SIGNED])
    card = acme.decide(checked(acme, add(TRUE), retire(entry), scope=SIGNED))
    acme.publish(retire(entry), scope=SIGNED, cases=[case("Parking", type="not-icontains")])
    add_edition(acme, source, SHORTER)
    assert standing(acme, card) == ("stale", "blocked", [])


@pytest.mark.slow
def test_own_support_a_retired_rule_and_sources_that_disagree_each_ask_for_a_look(acme):
    rule = acme.seed("Never ask a customer for their password.")
    add_source(acme, by="abe")
    own = checked(acme, add("Password reset links expire after 15 minutes."), by="abe")
    removal = checked(acme, retire(rule), cases=[case("Never ask", type="not-icontains", question="password")])
    add_source(acme, "Customers can get a refund within 14 days of purchase.", name="Terms")
    disputed = checked(acme, add(TRUE))
    assert [(card["verdict"], check_of(card)["reason"]) for card in (own, removal, disputed)] == [
        ("look", "The only support is an edition of a source that the card's own proposer or editor supplied."),
        ("look", "The card takes away something that the source still says."),
        ("look", "The sources disagree: one supports this, and another does not."),
    ]
    assert [each["source_name"] for each in check_of(disputed)["passages"]] == ["Handbook", "Terms"]


@pytest.mark.slow
def test_without_the_model_checks_say_why_and_catch_up_when_it_returns(acme, settings, ask):
    acme.seed("Password reset links expire after 45 minutes.")
    model, settings.MEMGOV_ENTAILMENT_MODEL = settings.MEMGOV_ENTAILMENT_MODEL, "off"
    source = add_source(acme)
    card = checked(acme, add(WRONG))
    assert (card["verdict"], check_of(card)["result"], source["state"]) == ("unchecked", "not_run", "ready")
    fault = refused(ask(acme.asha, WRONG), 503, "check_not_run")["detail"]
    assert all("MEMGOV_ENTAILMENT_MODEL" in each for each in (check_of(card)["reason"], source["error"], fault))
    settings.MEMGOV_ENTAILMENT_MODEL = model
    acme.tick()
    path = f"/sources/{source['id']}"
    assert (len(body_of(acme.asha.get(f"{path}/findings"))["items"]), body_of(acme.asha.get(path))["error"]) == (
        1,
        None,
    )
    assert standing(acme, card) == ("open", "blocked", [])

    settings.MEMGOV_ENTAILMENT_MODEL = "off"  # now with no edition left to compare
    waiting, approved = checked(acme, add(INVENTED)), checked(acme, add("The Team plan costs $25."))
    settings.MEMGOV_ENTAILMENT_MODEL = model
    assert standing(acme, acme.decide(approved)) == ("open", "blocked", [])
    acme.tick()
    assert standing(acme, waiting) == ("open", "look", [])


@pytest.mark.slow
def test_a_chat_model_adds_a_mark_and_never_clears_one(acme, peer):
    acme.fleet["model"] = {"name": "small", "url": peer.url}
    acme.apply()
    add_source(acme)
    for says, text, verdict in (
        ("UNSUPPORTED", TRUE, "look"),
        ("SUPPORTED", "Password reset links expire after 15 minutes.", "clear"),
        ("SUPPORTED", INVENTED, "look"),
        ("SUPPORTED", "The Team plan costs $25.", "blocked"),
    ):
        peer.reply = lambda call, says=says: {"choices": [{"message": {"content": says}}]}
        assert checked(acme, add(text))["verdict"] == verdict
    assert len(peer.calls) == 2


@pytest.mark.slow
def test_an_entry_that_is_brought_back_is_judged_as_a_new_one(acme):
    entry = acme.seed(WRONG)
    acme.publish(retire(entry), cases=[case("90 days", question="refund", type="not-icontains")])
    add_source(acme)
    card = checked(acme, {"action": "replace", "entry": entry["id"], "version": 2, "revive": True})
    assert (card["verdict"], check_of(card)["result"]) == ("blocked", "fail")


@pytest.mark.slow
def test_two_cards_that_are_each_clear_do_not_together_remove_a_safeguard(acme):
    texts = ("Never ask a customer for their password.", "Do not ever ask customers for their passwords.")
    entries = [acme.seed(text) for text in texts]
    add_source(acme)
    cards = [
        checked(acme, retire(e), cases=[case(e["text"], question=e["text"], type="not-icontains")]) for e in entries
    ]
    assert [card["verdict"] for card in cards] == ["clear", "clear"]
    for card in cards:
        body_of(acme.asha.press("approve", card))
    acme.work()
    assert [standing(acme, card) for card in cards] == [("published", "clear", ["asha"]), ("open", "look", [])]


@pytest.mark.slow
def test_an_override_does_not_cover_what_a_later_edition_says(acme):
    source = add_source(acme, scopes=[SIGNED])
    card = checked(acme, add(WRONG), scope=SIGNED)
    body_of(acme.asha.press("approve", card, override="The handbook is about to change."))
    acme.work()
    add_edition(acme, source, SHORTER)
    assert standing(acme, card) == ("open", "blocked", [])
