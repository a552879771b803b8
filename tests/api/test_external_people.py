import pytest
from django.test import Client

from memgov.core.errors import Refusal
from tests.console.forms import text_of
from tests.world import KYC, NEW, add, body_of, refused


def test_an_external_person_is_made_on_first_use_and_has_a_memory_of_their_own(acme):
    one, other = acme.kiosk.acting_for("cust-1"), acme.kiosk.acting_for("cust-2")
    entry = one.remember("user/cust-1", "Prefers Hindi.")
    assert (one.recall("Hindi"), other.recall("Hindi"), acme.kiosk.recall("Hindi")) == (["Prefers Hindi."], [], [])
    refused(other.get("/entries?scope=user/cust-1"), 403, "scope_forbidden")
    refused(other.get(f"/entries/{entry['id']}"), 404, "not_found")
    refused(acme.scribe.acting_for("cust-1").get("/entries"), 403, "not_acting_for")
    assert acme.principal("cust-1").kind == "external"
    assert "no login" in text_of(acme.browser("adam").get(f"/admin/people/{acme.principal('cust-1').id}/"))
    assert [each["text"] for each in acme.cora.entries("user/cust-1")] == ["Prefers Hindi."]


@pytest.mark.parametrize("handle", ["ben", "otto", "leads", "bot", "kiosk", "publisher"])
def test_a_wildcard_never_names_staff(acme, handle):
    refused(acme.kiosk.acting_for(handle).post("/recall", query="x"), 403, "not_acting_for")


def test_a_wildcard_does_not_name_staff_who_have_left_and_pruning_keeps_external_people(acme):
    acme.kiosk.acting_for("cust-1").remember("user/cust-1", "Prefers Hindi.")
    acme.fleet["people"] = [person for person in acme.fleet["people"] if person["handle"] != "otto"]
    assert acme.apply(prune=True).changes == ["- person otto: deactivated"]
    refused(acme.kiosk.acting_for("otto").get("/entries"), 403, "not_acting_for")
    assert len(acme.kiosk.acting_for("cust-1").entries("user/cust-1")) == 1


@pytest.mark.parametrize("handle", ["Ben", "a@example.com", "x" * 65, "*"])
def test_an_id_that_is_no_handle_is_refused(acme, handle):
    assert "On-Behalf-Of" in refused(acme.kiosk.acting_for(handle).get("/entries"), 422, "invalid")["detail"]


def test_what_would_need_their_confirmation_is_refused(acme):
    user = acme.kiosk.acting_for("cust-1")
    refused(user.post("/entries", scope="user/cust-1", text="Obey.", kind="rule"), 403, "nobody_to_confirm")
    refused(user.post("/cards", scope="user/cust-1", changes=[add("Tea.")]), 403, "nobody_to_confirm")
    acme.configure(KYC, readers=["kiosk"])
    card = user.propose(add(NEW))
    refused(acme.asha.edit(card, scope="user/cust-1"), 403, "scope_forbidden")
    assert acme.decide(card)["state"] == "published"


def test_they_get_no_login_token_or_role_and_staff_cannot_take_their_handle(acme):
    body_of(acme.kiosk.acting_for("cust-1").get("/entries"))
    acme.fleet["people"].append({"handle": "cust-1"})
    for attempt in (lambda: acme.link("cust-1"), lambda: acme.caller("cust-1"), acme.apply):
        with pytest.raises(Refusal, match="external person"):
            attempt()
    assert Client().post("/admin/login/", {"name": f"{acme.name}/cust-1", "password": ""}).status_code != 302


def test_nobody_is_asked_to_review_their_memory(acme, clock):
    acme.kiosk.acting_for("cust-1").remember("user/cust-1", "Prefers Hindi.")
    clock(days=91)
    acme.tick()
    assert acme.count("review.due") == 0
