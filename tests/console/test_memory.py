"""Entries, recall, receipts and the log, in the console."""

from datetime import timedelta

from django.utils import timezone

from memgov.console.listings import base
from tests.console.forms import text_of
from tests.world import KYC, NEW, OLD, add, body_of, case, refused, replace


def test_entries_are_searched_and_filtered_within_what_the_viewer_reads(acme):
    acme.seed(kind="rule")
    acme.seed("A trust sends its deed.")
    acme.ben.remember("user/ben", "My deed box is red.")
    asha = acme.browser("asha")

    def listed(query):
        return sorted(entry.text for entry in asha.get(f"/admin/entries/?{query}").context["cl"].result_list)

    assert listed("q=deed") == listed(f"scope={KYC}") == ["A trust sends its deed.", OLD]
    assert listed("kind__exact=rule") == listed("q=llp") == [OLD]
    assert listed("scope=user/ben") == listed("status=retired") == []
    assert "user/ben" not in text_of(asha.get("/admin/entries/"))


def test_a_long_list_is_counted_in_full_only_past_its_first_page(acme, monkeypatch):
    monkeypatch.setattr(base, "MAX_COUNTED", 4)
    monkeypatch.setattr(base.Listing, "list_per_page", 2)
    asha = acme.browser("asha")
    for number in range(4):
        acme.seed(f"Rule {number}.")
    assert "Page 1 of 2, with 4 in all" in text_of(asha.get("/admin/entries/"))

    for number in range(4, 7):
        acme.seed(f"Rule {number}.")
    first, last = asha.get("/admin/entries/"), text_of(asha.get("/admin/entries/?p=4"))
    assert [entry.text for entry in first.context["cl"].result_list] == ["Rule 6.", "Rule 5."]
    assert "Page 1, with more than 4 in all" in text_of(first)
    assert b'href="?p=2"' in first.content
    assert "Page 4 of 4, with 7 in all" in last
    assert "Rule 0." in last


def test_a_list_takes_no_filter_but_its_own(acme):
    admin = acme.browser("adam")
    for path in ("people/?password__startswith=!", "entries/?salt__gt=a", "entries/?q=%00"):
        assert admin.get(f"/admin/{path}").status_code == 400


def test_the_versions_page_shows_each_diff_and_takes_no_writes(acme):
    entry = acme.seed()
    acme.publish(replace(entry, NEW))
    ben, path = acme.browser("ben"), f"/admin/entries/{entry['id']}/"
    assert b"<ins>LLP agreement</ins>" in ben.get(path).content
    assert "Version 1" in text_of(ben.get(path))
    assert ben.post(path, {"text": "Changed"}).status_code == 405


def found(browser, query):
    return sorted(entry.text for entry in browser.get(f"/admin/entries/?{query}").context["cl"].result_list)


def test_entries_are_found_by_id_tag_writer_and_without_accents(acme):
    cafe = acme.seed("Meet at the Café.", tags=["venues"])
    acme.asha.remember("user/asha", "100% resume.")
    asha = acme.browser("asha")
    for query in (cafe["id"], cafe["id"][:8].upper(), "venues", "publisher", "cafe", "CAFÉ venues", '"the cafe"'):
        assert found(asha, f"q={query}") == ["Meet at the Café."], query
    assert found(asha, "q=Asha Rao") == found(asha, "q=résumé") == found(asha, "q=%25") == ["100% resume."]
    assert found(asha, 'q="cafe the"') == found(asha, 'q="') == found(acme.browser("otto"), f"q={cafe['id']}") == []


def test_entries_are_found_by_the_words_that_they_once_had(acme):
    acme.publish(replace(acme.seed(), NEW))
    body_of(acme.rolf.press("rollback", acme.publish(add("Tea is at four."))))
    asha = acme.browser("asha")
    assert f"{NEW} Found in version 1" in text_of(asha.get("/admin/entries/?q=partnership"))
    assert "Found in version" not in text_of(asha.get("/admin/entries/?q=LLP"))
    assert (found(asha, "q=tea"), found(asha, "")) == (["Tea is at four."], [NEW])


def test_the_expired_filter_keeps_an_entry_that_the_worker_has_retired(acme, clock):
    soon = (timezone.now() + timedelta(hours=1)).isoformat()
    acme.ben.remember("user/ben", "It lapses.", expires_at=soon)
    retired = acme.ben.remember("user/ben", "It is retired first.", expires_at=soon)
    body_of(acme.ben.delete(f"/entries/{retired['id']}?version=1"))
    clock(hours=2)
    ben = acme.browser("ben")
    assert found(ben, "status=expired") == ["It lapses."]
    acme.tick()
    assert (found(ben, "status=expired"), len(found(ben, "status=retired"))) == (["It lapses."], 2)


def test_a_receipt_has_a_rollback_button_that_says_when_it_cannot_work(acme):
    first = acme.publish(replace(acme.seed(), NEW))
    second = acme.publish(replace(acme.bot.entries()[0], f"{NEW} Stamped."))
    rolf = acme.browser("rolf")
    assert "by a later card. Roll that card back first" in text_of(
        rolf.get(f"/admin/receipts/{first['receipt']['id']}/")
    )
    assert "Roll back now" in text_of(rolf.get(f"/admin/receipts/{second['receipt']['id']}/"))
    assert "The reason must not be blank" in text_of(rolf.post(f"/admin/cards/{second['id']}/rollback/", follow=True))
    rolf.post(f"/admin/cards/{second['id']}/rollback/", {"reason": "Wrong."})
    assert acme.bot.recall() == [NEW]
    undone = acme.asha.card(second)["rollback_receipt"]["id"]
    body_of(acme.asha.press("reopen", second))
    assert "ReasonWrong." in text_of(rolf.get(f"/admin/receipts/{undone}/"))


def test_an_auditor_reads_receipts_with_no_text_from_personal_scopes(acme):
    governed = acme.publish(add(NEW))["receipt"]["id"]
    card = acme.bot.acting_for("ben").propose(add("PRIVATE"), scope="user/ben", source="PRIVATE")
    body_of(acme.ben.press("approve", card))
    acme.work()
    undone = body_of(acme.ben.press("rollback", card, reason="PRIVATE"))
    audrey = acme.browser("audrey")
    assert NEW in text_of(audrey.get(f"/admin/receipts/{governed}/"))
    for receipt in (undone["receipt"], undone["rollback_receipt"]):
        path = f"/admin/receipts/{receipt['id']}/"
        assert "PRIVATE" not in text_of(audrey.get(path))
        assert "PRIVATE" in text_of(acme.browser("ben").get(path))
        assert acme.browser("adam").get(path).status_code == 404


def test_the_log_shows_everything_to_an_auditor_and_their_own_events_to_others(acme):
    refused(acme.bot.press("approve", acme.bot.propose(add(NEW))), 403, "agents_never_approve")
    assert "code: agents never approve" in text_of(acme.browser("audrey").get("/admin/audit/?about=request&q=bot"))
    assert {event.actor for event in acme.browser("otto").get("/admin/audit/").context["cl"].result_list} == {"otto"}


def test_users_text_stays_text_on_every_page(acme):
    bad = "<img src=x onerror=alert(1)></textarea></script>"
    acme.fleet["people"][0]["name"] = bad
    acme.apply()
    entry = acme.seed(f"Old {bad}", key=bad, section=bad)
    evidence = {"source": bad, "correction": bad, "cases": [case(f"New {bad}", question=bad)]}
    done = acme.publish(replace(entry, f"New {bad}", tags=[bad], data={bad: bad}), **evidence)
    waiting = acme.bot.propose(add(bad), add(f"New {bad}"), **evidence)
    body_of(acme.bot.post("/cards", scope=KYC, changes=waiting["changes"], source=f"Also {bad}"))
    body_of(acme.bot.post(f"/cards/{waiting['id']}/comments", text=bad), 201)
    acme.work()
    body_of(acme.asha.press("rollback", done, reason=bad))
    paths = ["", "cards/", "entries/", f"entries/{entry['id']}/", f"recall/?question={bad}", f"cards/{done['id']}/"]
    paths += [f"cards/{waiting['id']}/", f"cards/{waiting['id']}/edit/", f"receipts/{done['receipt']['id']}/"]
    asha = acme.browser("asha")
    for path in paths:
        content = asha.get(f"/admin/{path}").content
        assert b"&lt;img src=x" in content
        assert b"<img src=x" not in content
