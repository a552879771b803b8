from datetime import timedelta
from typing import Any

from corrections.actions.boards import Note, write_note
from corrections.actions.facts import NewFact, add_fact
from corrections.actions.journal import Episode, add_episode
from corrections.actions.keyed import Handoff, put_file, put_handoff
from corrections.actions.write import write_entry
from corrections.cards.proposals import Evidence
from memgov.cli.demo.past import actor_named, date_back
from memgov.core.inputs import parse
from memgov.gateway.visibility import access_scope, scope_or_own
from memgov.store.content import Add
from memgov.store.sessions.life import SessionSpec, start_session
from memgov.store.sessions.state import Setting, set_value
from memgov.tenancy.queries import tenant_today

AGENT, OWNER, BOARD = "morning-brief", "asha", "board/onboarding"
MONTH = 30 * 24 * 60 * 60


def fill_tiers(story: dict[str, Any]) -> None:
    agent, none = actor_named(AGENT), Evidence()
    scope = scope_or_own(None, actor=agent)
    for content in story["owner_writes"]:
        write_entry(scope, parse(Add, {"action": "add", **content}), none, actor=actor_named(OWNER))
    for path, text in story["files"].items():
        put_file(scope, path, text, version=None, evidence=none, actor=agent)
    for task, handoff in story["handoffs"].items():
        put_handoff(scope, task, parse(Handoff, handoff), version=None, evidence=none, actor=agent)
    for subject, relation, value in story["facts"]:
        add_fact(NewFact(subject=subject, relation=relation, object=value), actor=agent)

    last = None
    for line in story["journal"]:
        days, corrects = line.pop("days"), line.pop("corrects_last", False) and last
        fields = {
            **line,
            "day": tenant_today() - timedelta(days=days),
            "corrects": str(corrects.id) if corrects else None,
        }
        last = add_episode(scope, parse(Episode, fields), actor=agent).entry
        assert last
        date_back(last, days)
    for note in story["board"]:
        writer = actor_named(note.pop("by"))
        write_note(access_scope(BOARD, actor=writer), parse(Note, note), actor=writer)

    session = start_session(SessionSpec(use_case=story["session"]["use_case"], ttl_seconds=MONTH), actor=agent)
    for key, value in story["session"]["state"].items():
        set_value(str(session.id), key, Setting(value=value), actor=agent)
