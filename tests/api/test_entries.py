from datetime import timedelta

import pytest
import time_machine
from django.utils import timezone

from tests.world import KYC, NEW, OLD, body_of, case, refused


def test_a_person_writes_their_own_memory_at_once(acme):
    content = {"key": "tea", "kind": "preference", "section": "Food", "tags": ["a"], "data": {"n": 1}, "pinned": True}
    entry = acme.ben.remember("user/ben", "I drink tea.", source="Me", **content)
    expected = {**content, "text": "I drink tea.", "version": 1, "writer": "ben", "source": "Me", "card": None}
    assert entry.items() >= expected.items()
    assert acme.ben.entries("user/ben") == [entry]


def test_ones_own_unused_scope_is_empty_and_any_other_is_forbidden(acme):
    assert acme.ben.entries("user/ben") == acme.bot.entries("agent/bot") == acme.omar.entries("agent/scribe") == []
    hidden, missing = (acme.otto.get(f"/entries?scope={scope}") for scope in (KYC, "workflow/none"))
    assert refused(hidden, 403, "scope_forbidden") == refused(missing, 403, "scope_forbidden")


def test_each_edit_is_a_version_and_changes_only_what_it_names(acme):
    entry = acme.ben.remember("user/ben", "Tea.", key="drink", tags=["food"])
    path = f"/entries/{entry['id']}"
    body_of(acme.ben.patch(path, version=1, text="Coffee."))
    edited = body_of(acme.ben.patch(path, version=2, key=None))["entry"]
    assert (edited["text"], edited["key"], edited["tags"]) == ("Coffee.", None, ["food"])
    versions = body_of(acme.ben.get(f"{path}/versions"))["items"]
    assert [(v["version"], v["text"], v["key"]) for v in versions] == [
        (1, "Tea.", "drink"),
        (2, "Coffee.", "drink"),
        (3, "Coffee.", None),
    ]


def test_an_old_version_is_a_conflict(acme):
    path = f"/entries/{acme.ben.remember('user/ben', 'Tea.')['id']}"
    body_of(acme.ben.patch(path, version=1, text="Coffee."))
    assert refused(acme.ben.patch(path, version=1, text="Water."), 409, "version_conflict")["version"] == 2
    refused(acme.ben.send("DELETE", f"{path}?version=1"), 409, "version_conflict")


def test_an_edit_that_changes_nothing_makes_no_version(acme):
    path = f"/entries/{acme.ben.remember('user/ben', 'Tea.', data={'n': 1})['id']}"
    assert body_of(acme.ben.patch(path, version=1, text="Tea."))["entry"]["version"] == 1
    assert body_of(acme.ben.patch(path, version=1, data={"n": True}))["entry"]["version"] == 2


def test_a_retired_entry_is_not_served_but_keeps_its_history_and_frees_its_key(acme):
    path = f"/entries/{acme.ben.remember('user/ben', 'Tea.', key='drink')['id']}"
    assert body_of(acme.ben.send("DELETE", f"{path}?version=1"))["status"] == "live"
    refused(acme.ben.get(path), 404, "not_found")
    assert acme.ben.entries("user/ben") == acme.ben.recall("Tea") == []
    assert [v["retired"] for v in body_of(acme.ben.get(f"{path}/versions"))["items"]] == [False, True]
    acme.ben.remember("user/ben", "Coffee.", key="drink")


def test_a_live_key_takes_the_same_text_again_and_refuses_other_text(acme):
    entry = acme.ben.remember("user/ben", "Tea.", key="drink")
    assert body_of(acme.ben.post("/entries", scope="user/ben", text="Tea.", key="drink"))["entry"] == entry
    problem = refused(acme.ben.post("/entries", scope="user/ben", text="Coffee.", key="drink"), 409, "key_taken")
    assert problem["entry"] == entry["id"]
    assert body_of(acme.ben.get("/entries?scope=user/ben&key=drink"))["items"] == [entry]


def test_expiry_holds_at_read_time_and_frees_the_key(acme):
    soon = timezone.now() + timedelta(hours=1)
    entry = acme.bot.remember("agent/bot", "The tea urn is broken.", key="urn", expires_at=soon.isoformat())
    assert acme.bot.recall("tea urn") == [entry["text"]]
    with time_machine.travel(soon + timedelta(seconds=1)):
        reply = body_of(acme.bot.post("/recall", query="tea urn"))
        assert (reply["results"], reply["omitted"]) == ([], [{"reason": "expired", "count": 1}])
        assert acme.bot.entries("agent/bot") == []
        refused(acme.bot.get(f"/entries/{entry['id']}/versions"), 404, "not_found")
        acme.bot.remember("agent/bot", "The tea urn works.", key="urn")


def test_a_list_pages_without_gaps_or_repeats(acme):
    made = [acme.ben.remember("user/ben", f"Note {number}")["id"] for number in range(5)]
    seen, cursor = [], ""
    while cursor is not None:
        page = body_of(acme.ben.get(f"/entries?scope=user/ben&limit=2&cursor={cursor}"))
        seen, cursor = seen + [entry["id"] for entry in page["items"]], page["next_cursor"]
    assert seen == made


def test_a_write_to_a_governed_scope_becomes_a_card_with_its_evidence(acme):
    entry = acme.seed()
    reply = acme.bot.patch(f"/entries/{entry['id']}", version=1, text=NEW, source="4.2", cases=[case("LLP agreement")])
    written = body_of(reply, 202)
    assert (written["status"], written["card"]["state"], acme.bot.recall()) == ("pending", "open", [OLD])
    acme.decide(written["card"])
    live = body_of(acme.bot.get(f"/entries/{entry['id']}"))
    assert (live["text"], live["writer"], live["source"], live["card"]) == (
        NEW,
        "publisher",
        "4.2",
        written["card"]["id"],
    )


@pytest.mark.parametrize(
    ("writer", "user", "scope", "kind", "status"),
    [
        ("bot", None, "agent/bot", "fact", 201),
        ("bot", None, "agent/bot", "rule", 202),
        ("bot", None, "agent/bot", "identity", 202),
        ("bot", None, "agent/bot", "skill", 202),
        ("omar", None, "agent/bot", "rule", 201),
        ("scribe", None, "agent/bot", "fact", 403),
        ("bot", "ben", "user/ben", "fact", 202),
        ("bot", None, "user/ben", "fact", 403),
        ("bot", "asha", "user/ben", "fact", 403),
        ("scribe", "ben", "user/ben", "fact", 201),
        ("scribe", "ben", "user/ben", "rule", 202),
        ("scribe", "ben", KYC, "fact", 403),  # acting for a reader gives an agent nothing else of theirs
        ("asha", None, KYC, "fact", 202),
        ("adam", None, "user/ben", "fact", 403),
        ("cora", None, "user/ben", "fact", 403),
    ],
)
def test_approval_rises_with_reach(acme, writer, user, scope, kind, status):
    reply = getattr(acme, writer).acting_for(user).post("/entries", scope=scope, text="Be brief.", kind=kind)
    assert reply.status_code == status


def test_an_agent_needs_a_card_to_relabel_or_retire_a_rule_or_to_make_one_of_a_fact(acme):
    rule = acme.omar.remember("agent/bot", "Be brief.", kind="rule")
    fact = acme.bot.remember("agent/bot", "Tea is hot.")
    body_of(acme.bot.patch(f"/entries/{rule['id']}", version=1, kind="fact"), 202)
    body_of(acme.bot.send("DELETE", f"/entries/{rule['id']}?version=1"), 202)
    body_of(acme.bot.patch(f"/entries/{fact['id']}", version=1, kind="rule"), 202)
    assert acme.bot.entries("agent/bot") == [rule, fact]


@pytest.mark.parametrize(("scope", "user", "keeper"), [("user/ben", "ben", "ben"), ("agent/bot", None, "omar")])
def test_the_keeper_confirms_a_suggestion_in_one_click(acme, scope, user, keeper):
    card = body_of(acme.bot.acting_for(user).post("/entries", scope=scope, text="Be brief.", kind="rule"), 202)["card"]
    keeper_api = getattr(acme, keeper)
    body_of(keeper_api.press("approve", card))
    acme.work()
    assert [(entry["text"], entry["writer"]) for entry in keeper_api.entries(scope)] == [("Be brief.", keeper)]
    assert keeper_api.card(card)["replay"]["replayed"] is False


def test_an_agent_needs_a_card_to_take_the_key_of_an_expired_rule(acme):
    past = {"key": "r", "expires_at": "2001-01-01T00:00:00Z"}
    assert (
        "has passed"
        in body_of(acme.ben.post("/entries", scope="user/ben", text="x", kind="rule", **past), 201)["notice"]
    )
    body_of(acme.scribe.acting_for("ben").post("/entries", scope="user/ben", text="Tea.", key="r"), 202)


def test_a_write_that_only_reads_leaves_a_manifest_and_a_lone_source_is_not_dropped(acme):
    path = f"/entries/{acme.seed()['id']}"
    body_of(acme.bot.patch(path, version=1))
    assert [read["agent"] for read in body_of(acme.asha.get(f"{path}/reads"))["items"]] == ["bot"]
    refused(acme.bot.patch(path, version=1, source="Elsewhere"), 422, "invalid")


def test_evidence_that_a_live_write_cannot_keep_is_reported(acme):
    written = body_of(acme.ben.post("/entries", scope="user/ben", text="Tea.", cases=[case("Tea")]), 201)
    assert "only the source was kept" in written["notice"]


def test_ownership_never_comes_from_the_body(acme):
    for field in ("writer", "tenant", "owner"):
        assert (
            field
            in refused(acme.ben.post("/entries", scope="user/ben", text="x", **{field: "asha"}), 422, "invalid")[
                "detail"
            ]
        )
    assert acme.ben.remember("user/ben", "x", data={"writer": "asha"})["writer"] == "ben"


@pytest.mark.parametrize("mode", ["scheduled", "subagent"])
def test_unattended_tokens_see_neither_user_nor_main_only_scopes(acme, mode):
    acme.ben.remember("user/ben", "LLP work is mine.")
    acme.seed()
    unattended = acme.caller("bot", mode).acting_for("ben")
    assert unattended.recall() == [OLD]
    refused(unattended.get("/entries?scope=user/ben"), 403, "scope_forbidden")
    acme.configure(main_only=True)
    assert unattended.recall() == []
    assert len(acme.bot.acting_for("ben").recall()) == 2


def test_compliance_may_browse_a_persons_memory_and_that_is_audited(acme):
    entry = acme.ben.remember("user/ben", "Tea.")
    assert acme.cora.entries("user/ben") == [entry]
    assert acme.cora.recall("Tea") == []
    assert [event.actor_id for event in acme.events("scope.browsed")] == [acme.principal("cora").id]
