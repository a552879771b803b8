from concurrent.futures import ThreadPoolExecutor

from django.db import connection

from tests.console.forms import submit, text_of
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
    refused(acme.adam.post(f"/entries/{entry['id']}/quarantine", reason="Let me see."), 404, "not_found")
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
