"""Making a card's next revision, and telling whether an edit makes its editor an author."""

import json
import uuid
from collections.abc import Sequence
from typing import Any
from uuid import UUID

from audit.actions import commitment, new_salt
from corrections import lifecycle
from corrections.models import Approval, Card, Revision, State
from corrections.proposals import CaseDraft
from corrections.standing import Standing
from memgov.core import jobs
from memgov.core.errors import Invalid, NotFound
from memgov.core.inputs import parse_id
from memgov.store.content import Add, Change, dump_changes, edits_in
from memgov.store.models import Scope
from memgov.store.plans import plan
from memgov.tenancy.actor import Actor

CARRIED_OVER = ("correction", "source", "checked_at", "checked_by_id", "changes", "cases", "retire_cases")


def checked_changes(scope: Scope, changes: Sequence[Change]) -> list[dict[str, Any]]:
    """The changes as they are stored, once it is sure that they apply to the scope as it is."""
    for number, step in enumerate(plan(scope, changes)[: len(changes)]):
        if step.changes_nothing:
            raise Invalid.field(f"changes[{number}]", "This leaves the entry as it is; give what should differ.")
    stored = dump_changes(changes)
    return [fields | {"entry": str(UUID(fields["entry"]))} if "entry" in fields else fields for fields in stored]


def checked_case_ids(scope: Scope, ids: Sequence[str | UUID]) -> list[UUID]:
    wanted = sorted({parse_id(each, "case") for each in ids})
    if scope.cases.filter(id__in=wanted, live=True).count() < len(wanted):
        raise NotFound(f"case in the golden set of {scope}")
    return wanted


def draft_of(case: dict[str, Any]) -> dict[str, Any]:
    """A stored case without its id and author."""
    return {name: case[name] for name in ("kind", "question", "assert", "top")}


def stored_cases(drafts: Sequence[CaseDraft], earlier: list[dict[str, Any]], *, actor: Actor) -> list[dict[str, Any]]:
    """A case that an edit leaves as it was keeps its id and its author."""
    known = {json.dumps(draft_of(case), sort_keys=True): case for case in earlier}
    cases = []
    for draft in drafts:
        fields = draft.model_dump(mode="json")
        same = known.pop(json.dumps(fields, sort_keys=True), None)
        cases.append(same or {**fields, "id": str(uuid.uuid4()), "author": str(actor.id)})
    return cases


def makes_author(old: Revision, new: Revision, *, actor: Actor) -> bool:
    """Whether the edit changed the proposed text or removed a case. Rewording a case of one's own is neither."""

    def proposed(revision: Revision) -> list[Any]:
        return [
            (change.action, getattr(change, "entry", None), _with_defaults(change))
            for change in revision.load_changes()
        ]

    kept = {case["id"] for case in new.cases}
    return (
        proposed(old) != proposed(new)
        or len(new.cases) < len(old.cases)
        or any(case["id"] not in kept and case["author"] != str(actor.id) for case in old.cases)
        or not set(new.retire_cases) <= set(old.retire_cases)
    )


def _with_defaults(change: Change) -> dict[str, Any]:
    return change.model_dump() if isinstance(change, Add) else edits_in(change)


def start_revision(card: Card, revision: Revision, action: str, *, actor: Actor) -> None:
    """Makes it the card's current revision, which has no approvals and no replay yet."""
    if not (revision.changes or revision.cases or revision.retire_cases):
        raise Invalid.field("changes", "A card must change an entry, add a case or retire one.")
    revision.card = card
    revision.author = actor.principal
    revision.salt = new_salt()
    revision.entries = [change["entry"] for change in revision.changes if "entry" in change]
    revision.keys = [change["key"] for change in revision.changes if change.get("key") is not None]
    revision.save()

    card.current, card.state = revision, State.OPEN
    card.replay = card.receipt = card.rollback_receipt = None
    card.save()
    counts_as_approved = card.scope.self_approval and card.proposer_id == actor.id and Standing(card, actor).is_approver
    if counts_as_approved:
        Approval.objects.create(revision=revision, approver=actor.principal)
    lifecycle.settle(card)

    proposal = [revision.correction, revision.source, revision.changes, revision.cases]
    lifecycle.log(action, card, actor=actor, commitment=commitment(revision.salt, proposal))
    if counts_as_approved:
        lifecycle.log("card.approved", card, actor=actor, own_write=True)
    if card.state != State.APPROVED:
        jobs.enqueue(lifecycle.PREVIEW, revision.id)
