"""Quarantine, who read it, and restoring a version."""

import csv
from uuid import UUID

from django.utils import timezone

from memgov.core.pages import cursor_at
from tests.console.forms import submit, text_of
from tests.world import KYC, NEW, OLD, SIGNED, add, body_of, case, refused, replace, retire

BAD = "An LLP needs no POISON at all."


def test_agents_get_a_quarantined_entrys_text_by_no_route(acme):
    card = acme.publish(add(BAD, key="llp"))
    (entry,) = acme.bot.entries()
    path, then = f"/entries/{entry['id']}", timezone.now().isoformat()
    kept = ("PATCH", path, {"version": 1})
    assert b"POISON" in acme.bot.send(*kept, Idempotency_Key="k").content
    assert body_of(acme.rolf.post(f"{path}/quarantine", reason="It is wrong."))["quarantined"] is True

    def replies():
        yield from map(acme.bot.get, (path, f"{path}/versions", "/entries", f"/entries?scope={KYC}&key=llp"))
        yield from map(acme.bot.get, ("/cases", "/cards", f"/cards/{card['id']}"))
        yield from (acme.bot.post("/recall", query="LLP", as_of=time) for time in (None, then))
        yield acme.bot.send(*kept)
        yield acme.bot.send(*kept, Idempotency_Key="k")
        yield acme.bot.post(f"{path}/restore", version=1, to=1)
        yield acme.bot.post("/entries", scope=KYC, key="llp", text=BAD)

    assert [reply.wsgi_request.path for reply in replies() if b"POISON" in reply.content] == []
    assert body_of(acme.bot.post("/recall", query="LLP"))["omitted"] == [{"reason": "quarantined", "count": 1}]
    assert body_of(acme.asha.get(path))["text"] == BAD
    body_of(acme.abe.post(f"{path}/release", reason="It was right."))
    assert [reply.wsgi_request.path for reply in replies() if b"POISON" not in reply.content] == []
    assert acme.bot.entries()[0]["version"] == 1


def test_a_quarantine_outlasts_a_fix_and_a_rollback_until_it_is_released(acme):
    entry = acme.seed(BAD)
    body_of(acme.rolf.post(f"/entries/{entry['id']}/quarantine", reason="Wrong."))
    fix = acme.decide(acme.ben.propose(replace(entry, NEW)))
    assert (fix["state"], acme.bot.recall()) == ("published", [])
    assert "The quarantine of 1 entry stays" in text_of(acme.browser("rolf").get(f"/admin/cards/{fix['id']}/"))
    body_of(acme.rolf.press("rollback", fix))
    assert acme.bot.recall() == []


def test_rolling_back_the_card_whose_words_are_quarantined_serves_the_earlier_text(acme):
    entry = acme.seed()
    card = acme.publish(replace(entry, BAD))
    body_of(acme.rolf.post(f"/entries/{entry['id']}/quarantine", reason="Wrong."))
    assert "The quarantine of 1 entry ends" in text_of(acme.browser("rolf").get(f"/admin/cards/{card['id']}/"))
    body_of(acme.rolf.press("rollback", card))
    assert (acme.bot.recall(), acme.count("entry.released")) == ([OLD], 1)


def test_a_rollback_that_leaves_the_quarantined_words_leaves_the_quarantine(acme):
    entry = acme.seed(BAD)
    acme.configure(require=[])
    card = acme.publish({"action": "replace", "entry": entry["id"], "version": 1, "pinned": True})
    body_of(acme.rolf.post(f"/entries/{entry['id']}/quarantine", reason="Wrong."))
    body_of(acme.rolf.press("rollback", card))
    assert acme.bot.recall() == []


def test_the_rollback_form_promises_no_earlier_text_for_an_added_entry(acme):
    card, rolf = acme.publish(add(NEW)), acme.browser("rolf")
    for path in (f"cards/{card['id']}", f"receipts/{card['receipt']['id']}"):
        page = text_of(rolf.get(f"/admin/{path}/"))
        assert ("Agents stop getting 1 entry that this card added" in page, "earlier text" in page) == (True, False)


def test_an_emergency_stop_masks_its_reason_and_goes_ahead(acme):
    entry, card = acme.seed(BAD), acme.publish(add(NEW))
    why, rolf = {"reason": "Reported by ana@corp.io"}, acme.browser("rolf")
    assert "Reported by [email]" in text_of(rolf.post(f"/admin/entries/{entry['id']}/quarantine/", why, follow=True))
    assert body_of(acme.rolf.press("rollback", card, **why))["reason"] == "Reported by [email]"
    assert acme.bot.recall() == []
    body_of(acme.rolf.post(f"/entries/{entry['id']}/release", **why))
    assert acme.bot.recall() == [BAD]


def test_compliance_can_trace_and_stop_what_is_served_from_an_external_persons_memory(acme):
    kiosk = acme.kiosk.acting_for("cust-1")
    path = f"/entries/{kiosk.remember('user/cust-1', BAD)['id']}"
    assert kiosk.recall() == [BAD]
    assert body_of(acme.cora.get(f"{path}/reads"))["items"][-1]["agent"] == "kiosk"
    refused(acme.adam.post(f"{path}/quarantine", reason="Wrong."), 404, "not_found")
    body_of(acme.cora.post(f"{path}/quarantine", reason="Wrong."))
    assert kiosk.recall() == []


def test_a_quarantine_is_audited_tells_the_approvers_and_has_ready_cards_replayed(acme):
    entry = acme.seed(scope=SIGNED)
    ready = acme.decide(
        acme.bot.propose(
            add("Tea is at four."), scope=SIGNED, cases=[case("Tea", question="Tea"), case("deed", "known_good")]
        )
    )
    submit(
        acme.browser("rolf"),
        f"/admin/entries/{entry['id']}/",
        {"reason": "Wrong."},
        f"/admin/entries/{entry['id']}/quarantine/",
    )
    acme.work()
    assert (acme.asha.card(ready)["state"], len(acme.events("entry.quarantined"))) == ("failed", 1)
    page = text_of(acme.browser("asha").get(f"/admin/entries/{entry['id']}/"))
    assert f"rolf quarantined an entry in {SIGNED}" in page
    assert "agents get no version of it: Wrong." in page


def test_each_read_of_a_version_is_listed_paged_and_linked_from_the_receipt(acme):
    entry = acme.seed()
    path = f"/entries/{entry['id']}/reads"
    first = body_of(acme.bot.acting_for("ben").post("/recall", query="LLP"))["manifest"]
    receipt = acme.publish(replace(entry, NEW))["receipt"]["id"]
    acme.bot.get(f"/entries/{entry['id']}/versions")
    acme.ben.recall()

    def reads(query):
        seen, cursor = [], ""
        while cursor is not None:
            page = body_of(acme.asha.get(f"{path}?limit=1&cursor={cursor}&{query}"))
            seen, cursor = seen + page["items"], page["next_cursor"]
        return seen

    assert [(read["agent"], read["user"], read["version"]) for read in reads("")] == [
        ("bot", "ben", 1),
        ("bot", None, 1),
        ("bot", None, 2),
        (None, "ben", 2),
    ]
    assert (reads("version=1")[0]["manifest"], len(reads("version=2"))) == (first, 2)
    audrey = acme.browser("audrey")
    assert f"/admin{path}/?version=2".encode() in audrey.get(f"/admin/receipts/{receipt}/").content
    assert "served 2 times" in text_of(audrey.get(f"/admin{path}/?version=2"))


def test_the_csv_of_readers_holds_no_formula(acme):
    acme.fleet["agents"].append({"handle": "-2-3", "owner": "omar"})
    acme.configure(readers=["-2-3"])
    entry = acme.seed()
    acme.caller("-2-3").recall()
    rows = list(
        csv.DictReader(
            acme.browser("asha").get(f"/admin/entries/{entry['id']}/reads.csv").content.decode().splitlines()
        )
    )
    assert [(row["agent"], row["version"]) for row in rows] == [("'-2-3", "1")]


def test_restoring_a_version_is_a_card_in_a_governed_scope(acme):
    entry = acme.seed(tags=["old"])
    acme.publish(replace(entry, NEW, tags=[]), cases=[case("partnership", type="not-icontains")])
    golden = body_of(acme.ben.get("/cases"))["items"][0]["id"]
    refused(acme.ben.post(f"/entries/{entry['id']}/restore", version=1, to=1), 409, "version_conflict")
    refused(acme.ben.post(f"/entries/{entry['id']}/restore", version=2, to=7), 422, "invalid")
    card = body_of(acme.ben.post(f"/entries/{entry['id']}/restore", version=2, to=1), 202)["card"]
    assert (card["missing"], acme.bot.recall()) == (["corrected"], [NEW])
    acme.decide(body_of(acme.ben.edit(card, cases=[case("partnership deed")], retire_cases=[golden])))
    assert [(each["text"], each["tags"], each["version"]) for each in acme.bot.entries()] == [(OLD, ["old"], 3)]


def test_a_retired_entry_is_restored_at_once_in_ones_own_scope_and_by_card_elsewhere(acme):
    own = acme.ben.remember("user/ben", "Tea.")
    acme.ben.send("DELETE", f"/entries/{own['id']}?version=1")
    acme.browser("ben").post(f"/admin/entries/{own['id']}/restore/", {"version": 2, "to": 1})
    assert [each["version"] for each in acme.ben.entries("user/ben")] == [3]

    acme.configure(require=[])
    entry = acme.seed()
    acme.publish(retire(entry))
    card = body_of(acme.ben.post(f"/entries/{entry['id']}/restore", version=2, to=1), 202)["card"]
    assert OLD in text_of(acme.browser("asha").get(f"/admin/cards/{card['id']}/"))
    assert (acme.decide(card)["state"], acme.bot.recall()) == ("published", [OLD])


def test_a_case_that_quotes_a_quarantined_entry_is_withheld_too(acme, model):
    entry = acme.seed(BAD)
    acme.publish(add("Tea is at four."), cases=[case("Tea is at four"), case("no POISON at all", "known_good")])
    body_of(acme.rolf.post(f"/entries/{entry['id']}/quarantine", reason="Wrong."))
    assert [
        b"POISON" in caller.get(path).content for caller in (acme.bot, acme.asha) for path in ("/cases", "/cards")
    ] == [False, False, True, True]
    assert b"Tea is at four" in acme.bot.get("/cases").content


def test_proposing_a_quarantined_text_again_is_a_conflict(acme):
    entry = acme.seed(BAD)
    body_of(acme.rolf.post(f"/entries/{entry['id']}/quarantine", reason="Wrong."))
    card = acme.bot.propose(add(BAD.lower()))
    assert refused(acme.asha.press("approve", card), 409, "conflict_unresolved")["entries"] == [entry["id"]]


def test_a_cursor_with_an_odd_time_is_no_server_error(acme):
    path = f"/entries/{acme.seed()['id']}/reads"
    for time, status in (("2026-01-01 00:00+20:00", 200), ("0001-01-01 00:00+20:00", 422)):
        body_of(acme.asha.get(f"{path}?cursor={cursor_at(time, UUID(int=1), 10**30)}"), status)
        body_of(acme.asha.get(f"/entries?cursor={cursor_at(time, UUID(int=1))}"), status)
