"""Holds back each new note that contradicts an approved entry, and puts it to that entry's approvers."""

from uuid import UUID, uuid5

from audit.actions import record
from corrections.capture.candidates import SHORT
from corrections.cards import lifecycle
from corrections.checks.notes import CHECK_NOTES, contradicted_by, is_note, searches_for, unchecked
from corrections.comparison.inference import available_models
from corrections.models import Correction, ScopeComparison
from memgov.core import jobs
from memgov.core.links import console_path
from memgov.core.tenant import in_tenant
from memgov.notify.inbox import send_notice
from memgov.notify.webhooks import send_webhook
from memgov.store.actions.marks import mark_quarantine
from memgov.store.actions.scopes import lock_scope
from memgov.store.models import Entry, Level, Scope
from memgov.store.queries import approving_people, owners_of
from memgov.store.restrictions import record_quarantine
from memgov.tenancy.actor import Actor
from memgov.tenancy.queries import with_stand_ins

BATCH = 10  # a few seconds' work: the tenant's cards wait behind it, and a killed worker loses all of it
HELD_BACK = "It is an agent's own note, which contradicts an approved entry and is held back."


def check_notes(scope_id: UUID, lease: jobs.Lease) -> None:
    with in_tenant(lease.job.tenant_id):
        lease.absorb_repeats()  # each write queues one, and a heap of them would hold up the tenant's cards
    with in_tenant(lease.job.tenant_id):
        entries = list(unchecked(scope_id)[:BATCH])
        notes = list(filter(is_note, entries))
        searches = {writer: searches_for(note) for writer, note in {each.writer_id: each for each in notes}.items()}
    models = available_models() if notes else None
    found = [(note, rule) for note in notes if (rule := contradicted_by(note, searches[note.writer_id], models))]
    if not entries:
        return
    with in_tenant(lease.job.tenant_id):
        scope = lock_scope(scope_id) if found else None
        lease.hold()
        for note, rule in found:
            # One that its owner has released since is not held back again.
            is_known = Correction.objects.filter(entry=rule.id, quoted__contains=[note.id], text=note.text).exists
            if scope and scope.entries.live().filter(id=note.id, text=note.text).exists() and not is_known():
                _hold_back(scope, note, rule)
        ScopeComparison.objects.update_or_create(scope_id=scope_id, defaults={"notes_seq": entries[-1].change_seq})
        if len(entries) == BATCH:
            jobs.enqueue(CHECK_NOTES, scope_id, lane=uuid5(scope_id, CHECK_NOTES))


def _hold_back(scope: Scope, note: Entry, rule: Entry) -> None:
    system, agent = Actor.process(), (scope.holder if scope.level == Level.AGENT else None) or note.writer
    mark_quarantine(scope, note, on=True, reason=f"It contradicts an approved entry in {rule.scope}.", actor=system)
    lifecycle.entries_changed(scope, [], actor=system)
    record_quarantine(note)
    is_whole = len(rule.text) <= SHORT and not rule.triple  # so that the note could simply take its place
    correction = Correction.objects.create(
        sender=agent,
        user=scope.holder if scope.level == Level.USER and scope.holder != agent else None,
        is_relayed=True,
        text=note.text,
        hint_id=rule.scope_id,
        scope_id=rule.scope_id,
        state=Correction.State.NEEDS_PERSON,
        reason=HELD_BACK,
        entry_id=rule.id,
        drafts=[{"entry": str(rule.id), "version": rule.version, "old": rule.text, "text": note.text * is_whole}],
        quoted=[rule.id, note.id],
    )
    record("entry.held_back", note, actor=system, scope_id=scope.id, contradicts=rule.id, correction=correction.id)
    message = f"A note by {agent} contradicts an approved entry in {rule.scope}, and is held back."
    inbox = f"{console_path('inbox')}?show={correction.state}"
    send_notice(with_stand_ins(approving_people(rule.scope)), message, topic=f"held:{rule.id}", path=inbox)
    send_notice(owners_of(scope), f"{message} Release it if it does not.", topic=f"held:{note.id}", path=note.path)
    send_webhook("entry.held_back", entry=str(note.id), scope=scope.address, contradicts=str(rule.id))
