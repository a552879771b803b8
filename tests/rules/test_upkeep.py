"""Small things that a team meets in its first week."""

from datetime import timedelta

import pytest
from django.utils import timezone

from tests.console.forms import fields_of
from tests.world import KYC, NEW, SIGNED, add, body_of, case, refused, replace

RULE = "Never ask for a password."


def test_a_pin_needs_no_new_case_and_a_case_can_keep_it_pinned(acme):
    entry = acme.seed(RULE)
    assert acme.bot.propose(replace(entry, RULE, tags=["security"]), cases=[])["missing"] == []
    assert acme.bot.propose(replace(entry, f"{RULE} Ever."), cases=[])["missing"] == ["corrected"]
    pin = {"action": "replace", "entry": entry["id"], "version": 1, "pinned": True}
    card = acme.publish(pin, cases=[case("never ask", question="At the start", context=True)])
    assert [(each["before"], each["after"]) for each in card["replay"]["results"]] == [(False, True)]

    ben = acme.browser("ben")
    page = ben.get(path := f"/admin/cards/new/?entry={entry['id']}")
    ben.post(path, fields_of(page) | {"changes-0-action": "unpin", "source": "Me"})
    card = body_of(acme.ben.get("/cards"))["items"][-1]
    assert (card["changes"][0]["pinned"], acme.decide(card)["state"]) == (False, "failed")


@pytest.mark.parametrize("first", ["the upkeep", "a golden run"])
def test_a_case_ends_with_the_entry_that_expires(acme, clock, first):
    ends = (timezone.now() + timedelta(hours=1)).isoformat()
    cases = [case("20% off", question="Is there a sale?"), case("agreement")]
    acme.publish(add("The sale gives 20% off.", expires_at=ends), add(NEW), cases=cases)
    clock(hours=2)
    if first == "a golden run":
        acme.browser("asha").post(f"/admin/golden/{acme.scope(KYC).id}/run/")
        acme.work()
    acme.tick()
    assert [each["assert"][0]["value"] for each in body_of(acme.bot.get("/cases"))["items"]] == ["agreement"]
    assert acme.notices("asha", "started to fail") == []


def test_an_agent_acts_for_the_people_of_a_team(acme):
    acme.fleet["teams"].append({"handle": "reps", "members": ["otto", "helper"]})
    acme.fleet["agents"].append({"handle": "helper", "owner": "omar", "acts_for": ["reps"]})
    assert (acme.apply().changes, acme.apply().changes) == (["+ agent helper", "+ team reps"], [])
    assert body_of(acme.helper.acting_for("otto").get("/me"))["user"] == "otto"
    for other in ("ben", "reps", "helper"):
        refused(acme.helper.acting_for(other).get("/me"), 403, "not_acting_for")
    acme.fleet["teams"][-1]["members"] = ["ben"]
    acme.apply()
    refused(acme.helper.acting_for("otto").get("/me"), 403, "not_acting_for")
    assert acme.notices("ben", "act for its people")


def test_a_companys_own_contacts_are_let_in_and_no_others(acme):
    acme.fleet["allowed_contacts"] = ["billing@acme.co"]
    acme.configure(allowed_contacts=["+1 (800) 555-0199"])
    both = "Write to Billing@acme.co, or call 800-555-0199."
    assert acme.bot.propose(add(both))["changes"][0]["text"] == both
    assert acme.ben.upload({"a.md": both}, KYC)["refused"] == []
    for scope, text in (("agent/bot", both), (KYC, "Write to priya@acme.co.")):
        refused(acme.bot.post("/entries", scope=scope, text=text), 422, "refused_by_screen")


def test_a_playbook_that_goes_in_as_one_file_says_so(acme):
    playbook = {"playbook.md": "# Refunds\n\n- Within 14 days.\n- To the same card.\n- With a receipt.\n"}
    assert "as entries" in acme.ben.upload(playbook, KYC, **{"as": "auto"})["notes"][0]["reason"]
    assert acme.ben.upload(playbook, KYC, **{"as": "files"})["notes"] == []


def test_a_review_by_api(acme):
    kept, gone = acme.seed(scope=SIGNED), acme.seed(RULE, SIGNED)
    (review,) = body_of(acme.wanda.get("/reviews"))["items"]
    path = f"/reviews/{review['id']}"
    assert body_of(acme.wanda.post(f"{path}/decisions", verb="retire", entry=gone["id"], version=1))["undecided"] == 1
    listed = body_of(acme.wanda.get(f"{path}/entries"))["items"]
    assert [(each["entry"]["id"], each["decision"]) for each in listed] == [(kept["id"], None), (gone["id"], "retire")]
    refused(acme.wanda.post(f"{path}/finish", seen_at=review["seen_at"]), 409, "review_unfinished")
    card = body_of(acme.wanda.post(f"{path}/finish", seen_at=review["seen_at"], keep_rest=True))["card"]
    assert acme.asha.card({"id": card})["changes"][0]["action"] == "retire"


def test_events_are_filtered(acme):
    card = acme.publish(add(NEW))

    def actions(query):
        return [each["action"] for each in body_of(acme.audrey.get(f"/events?{query}"))["items"]]

    assert actions("action=card.published") == ["card.published"]
    assert actions(f"action=card&actor=asha&scope={KYC}&target={card['id']}&since=2020-01-01T00:00:00Z") == [
        "card.approved"
    ]
    assert actions("action=card&until=2020-01-01T00:00:00Z") == []
