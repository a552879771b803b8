"""Lifecycle: working state ends with its session. tests/system shows that it, and the rest, survive a restart."""

import pytest

from memgov.core.tenant import tenant_tables
from tests.console.forms import text_of
from tests.world import KYC, body_of, refused

MARKER = "zebra-crossing-41"


def tables_holding(sql, world, marker):
    query = "SELECT FROM {} t WHERE tenant_id = %s AND t::text LIKE %s"
    return [table for table in tenant_tables() if sql.execute(query.format(table), [world.id, f"%{marker}%"]).rowcount]


def state(caller, session):
    return body_of(caller.get(session))["state"]


@pytest.mark.parametrize("ending", ["delete", "close", "expire", "stop"])
def test_state_and_trace_end_with_the_session_and_are_never_memory(acme, clock, owner_sql, ending):
    bot, session = acme.bot, acme.bot.session()
    values = {"a/b": {"z": MARKER, "a": [1.0, None]}, "nothing": None}
    for key, value in values.items():
        body_of(bot.send("PUT", f"{session}/state/{key}", {"value": value}, Idempotency_Key=key))
    assert (state(bot, session), bot.recall(MARKER), bot.context()["text"]) == (values, [], "")
    assert tables_holding(owner_sql, acme, MARKER) == ["store_value", "store_trace"]

    if ending == "expire":
        clock(hours=2)
    elif ending == "stop":
        acme.browser("omar").post(f"/admin{session}/stop/")
    else:
        body_of(bot.send("DELETE", session) if ending == "delete" else bot.post(f"{session}/close"))
    for reply in (bot.get(session), bot.put(f"{session}/state/k", value=1), bot.post(f"{session}/extend")):
        refused(reply, 410, "session_ended")
    refused(bot.post("/context", session=session.split("/")[-1]), 410, "session_ended")
    refused(acme.scribe.get(session), 404, "not_found")
    acme.tick()
    assert (tables_holding(owner_sql, acme, MARKER), acme.count("session.ended")) == ([], 1)


def test_a_session_is_bound_to_its_agent_user_use_case_and_subject(acme):
    bot = acme.bot.acting_for("ben")
    session = bot.session("refund", subject="cust-1")
    for other in (acme.bot, acme.bot.acting_for("asha"), acme.scribe.acting_for("ben"), acme.ben, acme.omar):
        refused(other.get(session), 404, "not_found")
    for asked in ({"subject": "cust-2"}, {"use_case": "sale"}):
        refused(bot.post("/context", session=session.split("/")[-1], **asked), 403, "session_mismatch")
    refused(bot.put(f"{session}/state/k?subject=cust-2", value=1), 403, "session_mismatch")
    assert acme.count("request.refused") == 8
    body_of(bot.put(f"{session}/state/k?subject=cust-1&use_case=refund", value=1))
    refused(bot.post(f"{session}/promote", **{"from": "k"}), 422, "subject_needs_consent")
    refused(bot.post(f"{session}/close", summary="They wanted a refund."), 422, "subject_needs_consent")
    assert state(bot, session) == {"k": 1}


def test_extending_never_shortens_and_suspending_stops_the_clock(acme, clock):
    bot, session = acme.bot, acme.bot.session(ttl_seconds=600)
    body_of(bot.put(f"{session}/state/k", value=1))
    clock(seconds=500)
    body_of(bot.post(f"{session}/extend"))
    body_of(bot.post(f"{session}/extend", ttl_seconds=1))
    clock(seconds=500)
    card = body_of(bot.post(f"{session}/promote", scope=KYC, **{"from": "k"}), 202)["card"]
    assert body_of(bot.post(f"{session}/suspend", card=card["id"]))["waits_for"]["state"] == "incomplete"
    clock(days=5)
    acme.tick()
    refused(bot.put(f"{session}/state/k", value=2), 409, "session_suspended")
    assert "; unconfirmed] k: 1" in bot.context(session=session.split("/")[-1])["text"]
    body_of(bot.post(f"{session}/resume"))
    clock(seconds=90)
    assert state(bot, session) == {"k": 1}
    clock(seconds=20)
    refused(bot.get(session), 410, "session_ended")


def test_at_the_cap_the_oldest_unpinned_values_rotate_out_and_the_trace_is_bounded(acme, settings, monkeypatch):
    settings.MEMGOV_MAX_SESSION_BYTES = 350
    monkeypatch.setattr("memgov.store.sessions.state.TRACE_KEPT", 3)
    bot, session = acme.bot, acme.bot.session()

    def put(key, size=100, **more):
        return bot.put(f"{session}/state/{key}", value="x" * size, **more)

    assert [body_of(put(key, pinned=key == "a"))["rotated"] for key in "abcbd"] == [[], [], [], [], ["c"]]
    assert body_of(put("a"))["pinned"] is True
    for size in (300, 400):
        refused(put("e", size), 413, "session_full")
    assert sorted(state(bot, session)) == ["a", "b", "d"]
    trace = body_of(bot.get(f"{session}/trace"))["items"]
    assert [(each["change"], each["key"]) for each in trace] == [("set", "d"), ("rotated", "c"), ("set", "a")]


def test_state_is_screened(acme):
    session = acme.bot.session()
    for key, value in (("card", "4111 1111 1111 1111"), ("password", "Example123")):
        refused(acme.bot.put(f"{session}/state/{key}", value=value), 422, "refused_by_screen")
    refused(acme.bot.put(f"{session}/state/%00", value=1), 422, "invalid")
    refused(acme.bot.put(f"{session}/state/k"), 422, "invalid")


def test_a_value_that_is_derived_again_and_again_is_suggested_and_promoted_only_when_asked(acme):
    def derive(caller=acme.bot):
        session = caller.session()
        return session, [body_of(caller.put(f"{session}/state/region", value="ap-south-1"))["promote"] for _ in "ab"]

    assert [derive()[1] for _ in range(2)] + [derive(acme.bot.acting_for("ben"))[1]] == [[False] * 2] * 3
    session, suggested = derive()
    assert (suggested, body_of(acme.bot.get(session))["promote"], acme.bot.recall("region")) == (
        [True] * 2,
        ["region"],
        [],
    )
    body_of(acme.bot.post(f"{session}/promote", **{"from": "region"}), 201)
    body_of(acme.bot.send("DELETE", session))
    assert (acme.bot.recall("region"), derive()[1]) == (["region: ap-south-1"], [False] * 2)


def test_closing_leaves_a_summary_where_only_that_user_is_served_it_and_never_a_transcript(acme):
    scribe = acme.scribe.acting_for("ben")
    session = scribe.session()
    for summary in ("User: hi\nAssistant: hello\nUser: bye\nAssistant: bye", '{"tool_calls": []}'):
        refused(scribe.post(f"{session}/close", summary=summary), 422, "invalid")
    entry = body_of(scribe.post(f"{session}/close", summary="Booked the trip.", tags=["travel"]))["summary"]["entry"]
    assert (entry["scope"], entry["kind"], acme.scribe.context()["text"]) == ("user/ben", "episode", "")
    assert "Booked the trip." in scribe.context()["text"]


def test_the_console_shows_state_only_to_whom_it_is_for(acme):
    def seen_by(session):
        return [
            each for each in ("ben", "omar", "adam") if MARKER in str(browsers[each].get(f"/admin{session}/").content)
        ]

    browsers, seers = {handle: acme.browser(handle) for handle in ("ben", "omar", "adam")}, []
    for bot in (acme.bot, acme.bot.acting_for("ben")):
        body_of(bot.put(f"{(session := bot.session())}/state/k", value=MARKER))
        seers.append(seen_by(session))
    assert seers == [["omar"], ["ben"]]
    assert text_of(browsers["adam"].get("/admin/sessions/")).count("1 value") == 2


def test_the_console_shows_the_whole_of_a_long_value(acme):
    session = acme.bot.session()
    body_of(acme.bot.put(f"{session}/state/notes", value="word " * 500 + "THE END"))
    assert "THE END" in acme.browser("omar").get(f"/admin{session}/").text
