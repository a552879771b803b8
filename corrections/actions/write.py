"""Decides whether a write to an entry is live at once or becomes a card. Every single write comes through here."""

from dataclasses import dataclass, replace

from django.db import transaction

from corrections.actions.propose import propose_card
from corrections.cards import lifecycle
from corrections.cards.proposals import Evidence, Proposal
from corrections.checks import notes
from corrections.models import Card
from memgov.core.errors import Conflict, Forbidden, Invalid
from memgov.core.inputs import parse_id
from memgov.core.scanning.inputs import screened_under
from memgov.gateway.manifests import record_manifest
from memgov.gateway.visibility import may_read, unreadable
from memgov.store import setup
from memgov.store.actions.entries import write_versions
from memgov.store.actions.scopes import lock_scope
from memgov.store.conditions import compete
from memgov.store.content import Add, Change, Replace, edits_in
from memgov.store.indexing import embed_now
from memgov.store.kinds import Kind, fault_in_text
from memgov.store.models import Entry, Level, Scope
from memgov.store.plans import Step, plan
from memgov.store.queries import Subjects, may_see, visible_to
from memgov.store.rules import check_data_is_seen, check_steps, facts_in_slot, steers
from memgov.store.screening import contacts_rule
from memgov.store.statefiles import UNREADABLE, is_unreadable
from memgov.store.subjects import about_of, require_basis
from memgov.store.triples import same_value
from memgov.tenancy.actor import Actor
from memgov.tenancy.specs import REMEMBER_FOR_USER


@dataclass(frozen=True)
class Written:
    """A write results in either a live entry or a pending card."""

    entry: Entry | None = None
    card: Card | None = None
    created: bool = False
    notice: str | None = None
    warns: bool = False  # whether the notice is of something that the writer should look into


def write_entry(
    scope: Scope,
    change: Change,
    evidence: Evidence,
    *,
    needs_cases: bool = True,
    session: str | None = None,
    embed: bool = True,
    actor: Actor,
) -> Written:
    """Writes or proposes a change. `needs_cases` and `session` are for a card. Under a lock, do not `embed`."""
    as_sent, kind = change, _kind_after(scope, change)
    contacts = contacts_rule(scope)
    change, evidence = screened_under(contacts, change), screened_under(contacts, evidence)
    if embed and not scope.is_governed:
        embed_now(edits_in(change).get("text", ""), kind, scope)
    # Tried in a savepoint, so that the scope's lock is let go before a card is compared with its entries.
    with transaction.atomic():
        written = _write_if_allowed(scope, change, evidence, actor)
        transaction.set_rollback(written is None)
    if written is None:
        proposal = Proposal.model_construct(scope=scope.address, changes=[change], session=session, **evidence.given())
        proposed = propose_card(proposal, needs_cases=needs_cases, actor=actor)
        written = Written(card=proposed.card, notice=proposed.notice)
    if change is not as_sent:
        return replace(written, notice=f"Emails and phone numbers were taken out. {written.notice or ''}".strip())
    return written


def _kind_after(scope: Scope, change: Change) -> str:
    """Returns the entry's kind after the change, and refuses text that is too long for that kind."""
    content = edits_in(change)
    named = scope.entries.filter(id=parse_id(change.entry, "entry")) if isinstance(change, Replace) else None
    kind = content.get("kind") or (named is not None and named.values_list("kind", flat=True).first()) or Kind.FACT
    if "text" in content and (fault := fault_in_text(content["text"], kind)):
        raise Invalid.field("text", fault)
    return str(kind)


def _write_if_allowed(scope: Scope, change: Change, evidence: Evidence, actor: Actor) -> Written | None:
    scope = lock_scope(scope.id)
    if not may_read(scope, actor=actor):
        raise unreadable()
    if isinstance(change, Add) and change.key is not None:
        held = scope.entries.live().filter(live_key=change.key, subject=change.subject, purpose=change.purpose)
        same = held.filter(visible_to(actor, Subjects.ANY), text=change.text).first()
        if same and (same.kind == Kind.FILE) == (change.kind == Kind.FILE):
            return _nothing_written(same, "An entry with that key and text is already live", actor)

    check_data_is_seen(scope, [change], actor=actor)
    if isinstance(change, Add) and (about := about_of(change)):  # or a clash of keys would answer first
        require_basis(about, actor)
    steps = plan(scope, [change])
    step = steps[0]
    check_steps(scope, steps, actor=actor)
    if step.retire and step.content["kind"] == Kind.EPISODE and not actor.is_person:
        raise Conflict("append_only", "The journal is append-only. Add an episode that `corrects` this one.")
    at_once = all(writes_at_once(scope, each, actor) for each in steps)
    if step.entry and step.changes_nothing:
        if evidence.source in (None, step.entry.source):
            return _nothing_written(step.entry, "The entry already says that", actor)
        if not at_once:
            raise Invalid.field("source", "Here a source comes with a card, and a card must change the entry itself.")
    if not at_once:
        return None

    if same := _same_fact(scope, step, actor):
        return _nothing_written(same, "That fact is already live", actor)

    sources = [each.entry.source if each.entry else "" for each in steps]
    if evidence.source is not None:
        sources[0] = evidence.source
    entries = write_versions(scope, steps, actor=actor, sources=sources)
    lifecycle.entries_changed(scope, entries, actor=actor)
    notes.queue_check(scope, entries)
    if actor.is_agent and step.entry and "text" not in edits_in(change):
        record_manifest(entries[:1], actor=actor)  # the reply serves text that the agent did not send
    notices, warnings = [], []
    if evidence.correction or evidence.checked_at or evidence.cases:
        notices.append("This needed no card, so of its evidence only the source was kept.")
    if entries[0].kind == Kind.FILE and not entries[0].retired and is_unreadable(entries[0].text):
        warnings.append(UNREADABLE)
    if entries[0].is_expired and not entries[0].retired:
        warnings.append("Its end date has passed, so no read will serve it.")
    notice = " ".join(notices + warnings) or None
    return Written(entry=entries[0], created=step.entry is None, notice=notice, warns=bool(warnings))


def _same_fact(scope: Scope, step: Step, actor: Actor) -> Entry | None:
    """Returns the live entry with the same typed fact, if any. Refuses a second value where only one may be."""
    triple = step.content["triple"]
    if step.retire or not triple or (step.entry and not step.entry.retired and step.entry.triple == triple):
        return None
    others = [
        each
        for each in facts_in_slot(scope, triple, step.content["subject"])
        if each != step.entry and may_see(each, actor, Subjects.ANY) and compete(step.content, each)
    ]
    same = next((each for each in others if each.triple and same_value(each.triple, triple)), None)
    if others and not same and setup.ontology().is_single(triple["relation"]):
        detail = f"Entry {others[0].id} gives another value, and the relation takes one. Change that entry."
        raise Conflict("conflict", detail, entry=str(others[0].id), version=others[0].version)
    return None if step.entry else same


def _nothing_written(entry: Entry, why: str, actor: Actor) -> Written:
    if actor.is_agent:  # the reply serves the entry
        record_manifest([entry], actor=actor)
    return Written(entry=entry, notice=f"{why}, so nothing was written.")


def writes_at_once(scope: Scope, step: Step, actor: Actor) -> bool:
    """Returns whether the step needs no card. The caller has checked that the actor may read the scope."""
    if scope.is_governed:
        return False
    if actor.principal.writes_reviewed:
        if scope.level == Level.BOARD:
            raise Forbidden(
                "writes_reviewed", "Each write of this agent waits for a person, and a board takes no cards."
            )
        return False
    if actor.is_person or scope.level == Level.BOARD:
        return True
    if steers(step):
        return False
    return scope.level == Level.AGENT or REMEMBER_FOR_USER in actor.principal.capabilities
