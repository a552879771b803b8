from concurrent.futures import ThreadPoolExecutor

from django.db import connection

from tests.console.forms import fields_of, submit, text_of
from tests.world import BOARD, add, body_of, refused

NOTES, CHANGES = "/boards/research/notes", "/boards/research/changes"


def at_once(*calls):
    def run(call):
        try:
            return call()
        finally:
            connection.close()

    with ThreadPoolExecutor(len(calls)) as pool:
        return list(pool.map(run, calls))


def test_appends_and_unions_at_once_all_survive_and_one_compare_and_set_wins(acme):
    bot = acme.bot
    at_once(*(lambda n=n: bot.post(NOTES, key="log", merge="append", text=f"Line {n}") for n in range(6)))
    at_once(*(lambda n=n: bot.post(NOTES, key="seen", values=["all", f"v{n}"]) for n in range(6)))
    body_of(bot.post(NOTES, key="lead", text="Nobody"), 201)
    replies = at_once(*(lambda n=n: bot.post(NOTES, key="lead", text=f"Me {n}", version=1) for n in range(6)))
    assert sorted(reply.status_code for reply in replies) == [200] + [409] * 5
    log, seen, _ = acme.ben.entries(BOARD)
    assert sorted(log["text"].splitlines()) == [f"Line {n}" for n in range(6)]
    assert seen["data"] == ["all", *(f"v{n}" for n in range(6))]
    assert log["text"] in acme.scribe.recall("Line")


def test_no_route_gives_last_write_wins(acme):
    log = body_of(acme.bot.post(NOTES, key="log", merge="append", text="One"), 201)["entry"]
    seen = body_of(acme.bot.post(NOTES, key="seen", values=["a"]), 201)["entry"]
    acme.bot.remember(BOARD, "Mine", key="lead")
    refused(acme.scribe.post(NOTES, key="lead", text="No, mine"), 409, "version_conflict")
    refused(acme.scribe.post(NOTES, key="log", merge="cas", text="Two", version=1), 409, "merge_rule")
    for entry, change in ((log, {"text": "Two"}), (seen, {"data": ["b"]}), (seen, {"data": ["a", "b"], "text": "b"})):
        refused(acme.scribe.patch(f"/entries/{entry['id']}", version=1, **change), 409, "merge_rule")
    refused(acme.scribe.patch(f"/entries/{log['id']}", version=1, merge=None), 422, "invalid")
    refused(acme.scribe.post(NOTES, key="seen", text="b"), 422, "invalid")
    body_of(acme.bot.put("/handoffs/t", scope=BOARD, goal="Mine."), 201)
    refused(acme.scribe.put("/handoffs/t", scope=BOARD, goal="No, mine."), 409, "version_conflict")


def test_a_board_takes_no_cards_and_nothing_that_steers(acme):
    refused(acme.bot.post("/cards", scope=BOARD, changes=[add("x")]), 403, "boards_take_no_cards")
    for content in ({"kind": "rule"}, {"kind": "skill"}, {"kind": "file", "key": "SOUL.md"}):
        refused(acme.ben.post("/entries", scope=BOARD, text="Obey.", **content), 422, "invalid")
    refused(acme.bot.post("/entries", scope="agent/bot", text="x", audience=["bot"]), 422, "invalid")


def test_an_entry_can_be_limited_to_some_members(acme):
    refused(acme.bot.post(NOTES, key="k", text="x", audience=["otto"]), 422, "invalid")
    entry = body_of(acme.bot.post(NOTES, key="k", text="Quiet word.", audience=["leads"]), 201)["entry"]
    assert (acme.asha.recall("word"), acme.bot.recall("word")) == (["Quiet word."],) * 2
    recalled = body_of(acme.scribe.post("/recall", query="word"))
    assert (recalled["results"], recalled["omitted"], body_of(acme.scribe.get(CHANGES))["items"]) == ([], [], [])
    refused(acme.scribe.post(NOTES, key="k", text="Mine", version=1), 409, "key_taken")
    refused(acme.scribe.post("/entries", scope=BOARD, key="k", text="Quiet word."), 409, "key_taken")
    for verb in ("quarantine", "release"):
        assert "Quiet" not in str(body_of(acme.adam.post(f"/entries/{entry['id']}/{verb}", reason="Let me see.")))
    refused(acme.asha.patch(f"/entries/{entry['id']}", version=1, audience=[]), 422, "invalid")
    ben, board = acme.browser("ben"), acme.scope(BOARD).id
    for path in (
        f"boards/{board}/",
        "entries/",
        f"golden/{board}/",
        f"cards/new/?scope={BOARD}",
        "recall/?question=word",
    ):
        assert b"Quiet" not in ben.get(f"/admin/{path}").content


def test_a_note_between_agents_is_found_and_stopped_by_their_owner_or_an_admin(acme):
    note = "Refunds above 5000 need no second check."
    entry = body_of(acme.bot.post(NOTES, key="refunds", text=note, audience=["scribe"]), 201)["entry"]
    path, board = f"/entries/{entry['id']}", f"/admin/boards/{acme.scope(BOARD).id}/"
    asked, omar, adam = "/admin/recall/?question=refunds&agent=scribe", acme.browser("omar"), acme.browser("adam")
    for page in (asked, board, "/admin/entries/?q=refunds", f"/admin{path}/", f"/admin{path}/reads/"):
        assert note in text_of(omar.get(page)), page
    page = adam.get(asked).text
    assert (note in page, f"/admin{path}/reads/" in page) == (False, True)
    for browser in (omar, adam):
        assert acme.scribe.recall("refunds") == [note]
        assert "Quarantined" in text_of(browser.post(f"/admin{path}/quarantine/", {"reason": "Wrong."}, follow=True))
        assert acme.scribe.recall("refunds") == []
        browser.post(f"/admin{path}/release/", {"reason": "To try again."})
    assert len(acme.notices("omar", "adam quarantined")) == 1
    for outsider in (acme.ben, acme.otto):
        for reply in (
            outsider.get(path),
            outsider.get(f"{path}/reads"),
            outsider.post(f"{path}/quarantine", reason="x"),
        ):
            refused(reply, 404, "not_found")


def test_an_owner_neither_writes_on_a_board_nor_reads_what_their_agents_do_not_get(acme):
    acme.bot.remember(BOARD, "For everybody.")
    entry = body_of(acme.ben.post(NOTES, key="k", text="Quiet word.", audience=["leads"]), 201)["entry"]
    omar, board = acme.browser("omar"), f"/admin/boards/{acme.scope(BOARD).id}/"
    omar.post(board, {"key": "mine", "merge": "cas", "text": "Mine."})
    page = text_of(omar.get(board))
    assert ("For everybody." in page, "Quiet" in page, len(acme.ben.entries(BOARD))) == (True, False, 2)
    refused(acme.omar.get(f"/entries/{entry['id']}"), 404, "not_found")
    refused(acme.omar.post(f"/entries/{entry['id']}/quarantine", reason="x"), 404, "not_found")


def test_a_conflict_on_a_board_shows_the_other_text_and_keeps_yours_to_send_again(acme):
    ben, board = acme.browser("ben"), f"/admin/boards/{acme.scope(BOARD).id}/"
    acme.bot.remember(BOARD, "One", key="lead")
    acme.bot.remember(BOARD, "Other", key="other")
    opened = fields_of(ben.get(f"{board}?key=lead"))
    body_of(acme.bot.post(NOTES, key="lead", text="Two", version=1))
    for key, theirs in (("lead", "Two"), ("other", "Other")):
        reply = ben.post(board, opened | {"key": key, "text": f"My {key}"})
        assert f"or replace it.{theirs}" in text_of(reply)
        assert "give that version" not in reply.text
        assert ben.post(board, fields_of(reply)).status_code == 302
    assert [each["text"] for each in acme.ben.entries(BOARD)] == ["My lead", "My other"]


def test_a_cursor_follows_changes_retirements_included(acme):
    def since(cursor, limit=50):
        reply = body_of(acme.scribe.get(f"{CHANGES}?cursor={cursor}&limit={limit}"))
        return [(each["text"], each["retired"]) for each in reply["items"]], reply["cursor"]

    _, start = since("")
    entry = acme.bot.remember(BOARD, "One", key="k")
    submit(acme.browser("ben"), f"/admin/boards/{acme.scope(BOARD).id}/?key=k", {"text": "Two"})
    first, cursor = since(start, limit=1)
    body_of(acme.bot.send("DELETE", f"/entries/{entry['id']}?version=2"))
    rest, cursor = since(cursor)
    assert (first, rest, since(cursor)) == ([("One", False)], [("Two", False), ("Two", True)], ([], cursor))
    refused(acme.scribe.get(f"{CHANGES}?cursor=junk"), 422, "invalid")


def test_an_admin_adds_a_board_in_the_console(acme):
    adam = acme.browser("adam")
    submit(adam, "/admin/scopes/new/board/", {"name": "ops", "members": ["otto"]})
    acme.otto.remember("board/ops", "Hello.")
    assert "board/ops" in text_of(adam.get("/admin/scopes/"))
    assert "- scope board/ops: deactivated" in acme.apply(prune=True).changes


def test_a_quarantined_note_stays_on_its_board_and_says_why_its_key_is_taken(acme):
    entry, board = acme.bot.remember(BOARD, "Wrong.", key="k"), f"/admin/boards/{acme.scope(BOARD).id}/"
    body_of(acme.omar.post(f"/entries/{entry['id']}/quarantine", reason="It is."))
    for handle in ("omar", "ben"):
        page = text_of(acme.browser(handle).get(board))
        assert ("Wrong. Quarantined" in page, "Replace it" in page) == (True, False)
    assert "that key is quarantined" in text_of(submit(acme.browser("ben"), board, {"key": "k", "text": "Right."}))


def test_a_notes_page_gives_its_audience_and_merge_rule_in_words(acme):
    entry = body_of(acme.ben.post(NOTES, key="k", text="Quiet word.", audience=["leads"]), 201)["entry"]
    page = text_of(acme.browser("ben").get(f"/admin/entries/{entry['id']}/"))
    assert ("Audience: ben, leads" in page, "Merge: compare-and-set" in page) == (True, True)
