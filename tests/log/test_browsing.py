"""Reading and searching the log and the receipts in the console."""

import re
from datetime import timedelta

import pytest
from django.utils import timezone

from tests.console.forms import submit, text_of
from tests.world import KYC, NEW, add, body_of

LOG, RECEIPTS = "/admin/audit/", "/admin/receipts/"


def rows(browser, path, **asked):
    shown = browser.get(path, asked)
    assert shown.status_code == 200
    return "".join(re.findall("<tbody>.*</tbody>", shown.text, re.DOTALL))


@pytest.mark.parametrize("handle", ["audrey", "adam", "cora", "asha"])
def test_every_link_in_the_log_opens_for_its_reader(acme, handle):
    acme.publish(add(NEW))
    acme.ben.remember("user/ben", "Tea.")
    acme.consent("c-1")
    for dry_run in (True, False):
        body_of(acme.cora.post("/erasures", principal="otto", dry_run=dry_run))
    browser = acme.browser(handle)
    links = set(re.findall('href="([^"]+)"', rows(browser, LOG)))
    assert {browser.get(each).status_code for each in links} == {200}
    assert acme.events("request.refused") == []


def test_the_log_is_searched_by_name_action_and_date(acme):
    acme.fleet["people"][0]["name"] = "Áshä Rao"
    acme.apply()
    card, audrey, today = acme.publish(add(NEW)), acme.browser("audrey"), timezone.localdate()
    for words in ("asha rao", "Rao approved", card["id"], KYC):
        assert "Approved a card" in rows(audrey, LOG, q=words)
    assert rows(audrey, LOG, q="published").count("<tr>") == 1
    assert "Published a card" in rows(audrey, LOG, since=today, until=today)
    assert rows(audrey, LOG, since=today + timedelta(days=1)) == ""
    assert "Published a card" not in rows(audrey, LOG, since="", until=today - timedelta(days=1))
    assert rows(audrey, LOG, q="(* \\ [") == ""
    assert "year, month and day" in text_of(audrey.get(LOG, {"since": "soon"}), 422)


def test_receipts_are_searched_but_not_by_text_that_the_list_hides(acme):
    acme.publish(add(NEW))
    own = body_of(acme.bot.post("/entries", scope="agent/bot", kind="rule", text="Whisper."), 202)["card"]
    body_of(acme.omar.approve(own))
    acme.work()
    audrey = acme.browser("audrey")
    found = {
        words: rows(audrey, RECEIPTS, q=words).count("<tr>")
        for words in ("", "llp", "Rao", "agent/bot", "4.2", "whisper", "action")
    }
    assert found == {"": 2, "llp": 1, "Rao": 1, "agent/bot": 1, "4.2": 1, "whisper": 0, "action": 0}


def test_a_change_of_roles_or_members_says_how(acme):
    admin = acme.browser("adam")
    submit(admin, f"/admin/people/{acme.principal('cora').id}/", {"roles": ["auditor"]})
    submit(admin, f"/admin/people/{acme.principal('leads').id}/", {"members": ["asha", "abe"]})
    shown = rows(admin, LOG)
    assert "roles added: auditor; roles removed: compliance" in shown
    assert "members removed: amir" in shown


def test_privacy_rows_say_whom_they_concern_and_only_compliance_sees_a_reference(acme):
    acme.consent("cust-1")
    body_of(acme.cora.post("/erasures", principal="otto"))
    cora, audrey = acme.browser("cora"), acme.browser("audrey")
    short = str(acme.events("consent.recorded")[0].target_id)[:8]
    assert "Recorded a basis: subject cust-1" in rows(cora, LOG, q="cust-1")
    assert f"Recorded a basis: subject {short}" in rows(audrey, LOG, q=short)
    assert "Erased: otto" in rows(audrey, LOG, q="otto")
    assert "cust-1" not in rows(audrey, LOG) + rows(audrey, LOG, q="cust-1")
    body_of(acme.cora.post("/erasures", subject="cust-1"))
    assert f"Erased: subject {short}" in rows(cora, LOG)
