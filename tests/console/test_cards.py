"""The queue, the card page and the card form."""

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from tests.console.forms import fields_of, submit, text_of
from tests.world import KYC, NEW, OLD, SHARED, SIGNED, add, body_of, case, replace


def path_of(card, then=""):
    return f"/admin/cards/{card['id']}/{then}"


def test_waiting_for_me_holds_what_this_person_can_move_on(acme):
    acme.bot.propose(add("Open rule."))
    acme.bot.propose(add("Bare rule."), source=None)
    acme.asha.propose(add("Asha's rule."))
    acme.decide(acme.bot.propose(add("Ready rule."), scope=SIGNED))
    acme.configure(SHARED, require=[])
    acme.decide(acme.bot.propose(add("Half-approved rule."), scope=SHARED))

    def waiting(handle):
        return [card.current.changes[0]["text"] for (card,) in acme.browser(handle).get("/admin/").context["groups"]]

    assert waiting("asha") == ["Open rule.", "Bare rule."]
    assert waiting("abe") == ["Half-approved rule.", "Open rule.", "Bare rule.", "Asha's rule."]
    assert waiting("wanda") == ["Ready rule."]
    assert waiting("adam") == []


def test_lists_take_no_more_queries_as_they_grow(acme):
    asha = acme.browser("asha")

    def counts():
        acme.publish(add(f"Rule {len(acme.bot.entries())}."))
        for _ in range(2):
            acme.bot.propose(add(f"Waiting {len(body_of(acme.bot.get('/cards'))['items'])}."))
        acme.work()
        for get in (
            lambda: acme.asha.get("/cards"),
            *(lambda p=p: asha.get(f"/admin/{p}") for p in ("", "cards/", "entries/", "receipts/", "audit/")),
        ):
            with CaptureQueriesContext(connection) as queries:
                assert get().status_code == 200
            yield len(queries)

    assert list(counts()) == list(counts())


def test_the_card_page_shows_the_diff_the_source_and_what_each_case_was_served(acme):
    card = acme.bot.propose(replace(acme.seed(), NEW), cases=[case("LLP agreement")], correction="It asked for a deed.")
    acme.work()
    response = acme.browser("asha").get(path_of(card))
    assert b"its <del>partnership deed</del>." in response.content
    assert b"its <ins>LLP agreement</ins>." in response.content
    page = text_of(response)
    for words in (
        "Policy 4.2",
        "When asked “Which document does an LLP provide?” must say “LLP agreement”",
        "BeforeFail AfterPass",
        f"Served before Not met: must say “LLP agreement” {OLD} Served after {NEW}",
        "The agent was not asked",
    ):
        assert words in page
    assert page.index("Policy 4.2") < page.index("It asked for a deed.")
    statuses = [stage.status for stage in response.context["view"].stages]
    assert statuses == ["done", "not_run", "done", "now", "later", "later"]


def test_a_disabled_button_says_why(acme):
    response = acme.browser("asha").get(path_of(acme.asha.propose(add(NEW))))
    assert b'disabled aria-describedby="why-approve"' in response.content
    assert "another approver must approve it" in text_of(response)


def test_polling_sends_news_of_this_revision_and_never_swaps_in_another(acme):
    card, asha = acme.bot.propose(add(NEW)), acme.browser("asha")
    poll = path_of(card, f"progress/?revision=1&stamp={asha.get(path_of(card)).context['view'].stamp}")
    assert asha.get(poll).status_code == 204
    acme.work()
    assert "Passes" in text_of(asha.get(poll))
    body_of(acme.bot.edit(card, changes=[add("Something else.")]))
    assert text_of(asha.get(poll)) == "Someone has edited this card since you opened it.Show the new revision"
    assert "at revision 2, not 1" in text_of(asha.post(path_of(card, "approve/"), {"revision": 1}, follow=True))


def test_a_reviewer_completes_a_card_on_its_page_and_approves_it(acme):
    card, asha = acme.bot.propose(add(NEW), source=None, cases=[]), acme.browser("asha")
    typed = {"source": "Policy 4.2", "corrected-question": "What does an LLP send?"}
    assert "at least one phrase" in text_of(submit(asha, path_of(card), typed, path_of(card, "complete/")))
    typed |= {"corrected-must_say": "LLP agreement\r\n\r\n provide ", "corrected-must_not_say": "deed"}
    submit(asha, path_of(card), typed, path_of(card, "complete/"))
    assert [tuple(each.values()) for each in acme.bot.card(card)["cases"][0]["assert"]] == [
        ("icontains", "LLP agreement"),
        ("icontains", "provide"),
        ("not-icontains", "deed"),
    ]
    submit(asha, path_of(card), {}, path_of(card, "approve/"))
    acme.work()
    assert acme.bot.recall() == [NEW]


def test_a_reader_writes_a_card_from_an_entry(acme):
    entry = acme.seed()
    typed = {
        "changes-0-text": NEW,
        "changes-TOTAL_FORMS": 2,
        "changes-1-action": "add",
        "changes-1-kind": "rule",
        "changes-1-text": "Line one.\r\nLine two.",
        "source": "Policy 4.2",
        "checked_at": "2020-12-01",
        "cases-0-question": "What does an LLP send?",
        "cases-0-must_say": "LLP agreement",
    }
    assert submit(acme.browser("ben"), f"/admin/cards/new/?entry={entry['id']}", typed).status_code == 302
    (card,) = body_of(acme.ben.get("/cards"))["items"]
    assert card["changes"] == [replace(entry, NEW), add("Line one.\nLine two.", kind="rule", key=None)]
    assert (card["state"], card["checked_at"]) == ("open", "2020-12-01T00:00:00Z")


def test_a_refused_form_keeps_what_was_typed(acme):
    response = submit(
        acme.browser("ben"), f"/admin/cards/new/?scope={KYC}", {"changes-0-text": "x" * 8001, "source": "Kept"}
    )
    assert "the limit is 8,000" in text_of(response)
    assert fields_of(response)["source"] == "Kept"


def test_the_form_keeps_everything_that_it_does_not_show_and_so_bars_nobody(acme):
    entry = acme.seed()
    odd_case = {**case("LLP"), "top": 2}
    odd_case["assert"] += [{"type": "regex", "value": "agree.*"}, {"type": "icontains", "value": " padded\n"}]
    changes = [add(" Two\r\nlines \n", tags=["a"], data={"n": 1}), replace(entry, NEW, pinned=True)]
    card = acme.bot.propose(*changes, cases=[odd_case], checked_at="2020-12-01T09:30:00Z", correction="a\nb ")
    asha = acme.browser("asha")
    submit(asha, path_of(card, "edit/"), {})
    assert acme.bot.card(card)["revision"] == 1
    submit(asha, path_of(card, "edit/"), {"source": "Policy 4.2."})
    after = acme.bot.card(card)
    assert (after["revision"], after["source"]) == (2, "Policy 4.2.")
    for name in ("changes", "cases", "checked_at", "correction", "eligible_approvers"):
        assert after[name] == card[name]


def test_the_form_removes_rows_and_retires_golden_cases(acme):
    golden = acme.publish(add(OLD))["cases"][0]["id"]
    card = acme.bot.propose(add("One."), add("Two."), cases=[case("One"), case("Two")])
    typed = {"changes-0-DELETE": "on", "cases-0-DELETE": "on", "retire_cases": [golden]}
    submit(acme.browser("asha"), path_of(card, "edit/"), typed)
    after = acme.bot.card(card)
    assert (after["changes"], after["cases"], after["retire_cases"]) == ([add("Two.")], card["cases"][1:], [golden])


@pytest.mark.parametrize("more", [0, 50], ids=["shown", "too many to show"])
def test_saving_a_stale_card_brings_it_up_to_date(acme, more):
    entry = acme.seed()
    late = acme.bot.propose(replace(entry, f"{NEW} It must be stamped."), *(add(f"Desk {n}.") for n in range(more)))
    acme.publish(replace(entry, NEW))
    asha = acme.browser("asha")
    assert f"It has since become: {NEW}" in text_of(asha.get(path_of(late)))
    submit(asha, path_of(late, "edit/"), {})
    assert (acme.bot.card(late)["state"], acme.bot.card(late)["changes"][0]["version"]) == ("open", 2)


def test_a_shared_cards_replay_hides_the_workflows_that_the_viewer_does_not_read(acme):
    acme.publish(add("SECRET rule."), cases=[case("SECRET", question="SECRET?")])
    acme.configure(SHARED, approvers=["otto", "asha"], require=[])
    card = acme.bot.propose(add(NEW), scope=SHARED)
    acme.work()
    assert "SECRET" in text_of(acme.browser("asha").get(path_of(card)))
    page = text_of(acme.browser("otto").get(path_of(card)))
    assert "SECRET" not in page
    assert "is not yours to read" in page
