import pytest

from tests.console.forms import text_of
from tests.world import body_of, refused

CALL = {"tool": "crm/send_email", "status": "ok", "content_hash": "4111111111111111" * 4, "approved_by": "asha"}


def calls_seen_by(caller):
    events, cursor = [], ""
    while cursor is not None:
        found = body_of(caller.get(f"/events?limit=20&cursor={cursor}"))
        events, cursor = events + found["items"], found["next_cursor"]
    assert len({each["id"] for each in events}) == len(events)
    return [each for each in events if each["action"] == "agent.tool_called"]


def test_an_agents_event_is_seen_by_those_it_names_and_by_auditors(acme):
    event = body_of(acme.bot.acting_for("ben").post("/events", **CALL), 201)
    assert (event["actor"], event["user"], event["target"]) == ("bot", "ben", str(acme.principal("asha").id))
    for caller in (acme.bot.acting_for("ben"), acme.ben, acme.asha, acme.audrey):
        assert calls_seen_by(caller) == [event]
    for caller in (acme.bot.acting_for("asha"), acme.scribe.acting_for("ben"), acme.otto):
        assert calls_seen_by(caller) == []
    page = text_of(acme.browser("ben").get("/admin/audit/"))
    assert "bot for ben Reported a tool call: crm/send_email (ok), and says that asha approved" in page


@pytest.mark.parametrize(
    "wrong",
    [
        {"payload": "Dear Mira"},
        {"tool": "Dear Mira, your order"},
        {"tool": "send\n"},
        {"tool": "AKIAIOSFODNN7EXAMPLQ"},
        {"content_hash": "Dear Mira"},
        {"approved_by": "scribe"},
        {"approved_by": "nobody"},
    ],
)
def test_no_field_takes_a_payload(acme, wrong):
    code = "refused_by_screen" if wrong == {"tool": "AKIAIOSFODNN7EXAMPLQ"} else "invalid"
    problem = refused(acme.bot.post("/events", **CALL | wrong), 422, code)
    assert [each["field"] for each in problem["errors"]] == list(wrong)
    assert acme.count("agent.tool_called") == 0
