"""Makes a card's next revision, with the fingerprint that finds repeats and the subjects that the card inherits."""

import hashlib
import json
import uuid
from collections.abc import Collection, Sequence
from datetime import datetime
from typing import Any
from uuid import UUID

import regex
from django.db.models import Q

from audit.actions import commitment, new_salt
from corrections.cards import lifecycle
from corrections.cards.permissions import CardPermissions
from corrections.cards.proposals import CaseDraft
from corrections.checks import conflicts
from corrections.checks.flags import flags_of
from corrections.checks.impact import queue_impact
from corrections.checks.verdict import contradictions
from corrections.models import Approval, Arrival, Card, CardSubject, Comparison, Revision, State
from corrections.models.case import OPTIONAL_FIELDS
from memgov.core import jobs
from memgov.core.errors import Invalid, NotFound
from memgov.core.inputs import parse_id
from memgov.gateway.models import Manifest
from memgov.store import setup
from memgov.store.content import DEFAULTS, Change, Retire, dump_changes
from memgov.store.models import Entry, Scope, Session, Subject
from memgov.store.plans import plan, triple_that_follows
from memgov.store.queries import approving_people, versions_at
from memgov.store.rules import check_steps, unclear_sentence
from memgov.store.sentences import triple_after
from memgov.store.subjects import About
from memgov.store.words import folded
from memgov.tenancy.actor import Actor
from memgov.tenancy.models import Principal

CARRIED_OVER = (
    "correction",
    "source",
    "checked_at",
    "checked_by_id",
    "changes",
    "cases",
    "retire_cases",
    "needs_cases",
    "publish_at",
)


def check_changes(scope: Scope, changes: Sequence[Change], *, actor: Actor) -> None:
    steps = plan(scope, changes, keys_may_clash=True)[: len(changes)]
    check_steps(scope, steps, actor=actor, in_card=True)
    for number, step in enumerate(steps):
        if step.changes_nothing:
            raise Invalid.field(f"changes[{number}]", "This leaves the entry as it is; give what should differ.")


def stored_changes(changes: Sequence[Change]) -> list[dict[str, Any]]:
    stored = [
        fields | {"entry": str(parse_id(fields["entry"], "entry"))} if "entry" in fields else fields
        for fields in dump_changes(changes)
    ]
    # An entry that is brought back, or is to apply elsewhere, carries its text, so that the checks read it.
    revived = [each for each in stored if (each.get("revive") or "applies" in each) and "text" not in each]
    earlier = versions_at((each["entry"], each["version"]) for each in revived) if revived else {}
    for change in revived:
        if version := earlier.get((change["entry"], change["version"])):
            change["text"] = version.text
    # A typed fact carries the triple that its new sentence states, so that approvers and the checks see it.
    reworded = {each["entry"]: each for each in stored if "entry" in each and "text" in each}
    for entry in Entry.objects.filter(id__in=reworded, triple__isnull=False) if reworded else ():
        reworded[str(entry.id)].update(triple_that_follows(entry, reworded[str(entry.id)]))
    return stored


def with_triples_following(changes: Sequence[Change], earlier: list[dict[str, Any]]) -> list[Change]:
    """Where an edit of a card rewords a typed fact and leaves its triple, the triple follows the new sentence."""
    followed = list(changes)
    for number, change in enumerate(changes):
        if isinstance(change, Retire) or not (change.triple and change.text):
            continue
        texts = [each["text"] for each in earlier if each.get("triple") == change.triple and "text" in each]
        if texts and change.text not in texts:
            ontology = setup.ontology()
            if not (triple := triple_after(change.triple, texts[0], change.text, ontology)):
                raise Invalid.field(f"changes[{number}].text", unclear_sentence(change.triple, ontology))
            followed[number] = change.model_copy(update={"triple": triple})
    return followed


def checked_case_ids(scope: Scope, ids: Sequence[str], *, known: Sequence[UUID] = ()) -> list[UUID]:
    """Returns the ids, refusing any that is neither a live golden case nor `known` to the card already."""
    wanted = sorted({parse_id(each, "case") for each in ids})
    if scope.cases.filter(Q(live=True) | Q(id__in=known), id__in=wanted).count() < len(wanted):
        raise NotFound(f"case in the golden set of {scope}")
    return wanted


def draft_of(case: dict[str, Any]) -> dict[str, Any]:
    """Returns a stored case without its id and author."""
    return {name: case[name] for name in ("kind", "question", "assert", "top", *OPTIONAL_FIELDS) if name in case}


def stored_cases(drafts: Sequence[CaseDraft], earlier: list[dict[str, Any]], *, actor: Actor) -> list[dict[str, Any]]:
    """Gives each draft an id and an author. A case that is the same as an `earlier` one keeps its own."""
    known = {json.dumps(draft_of(case), sort_keys=True): case for case in earlier}
    cases = []
    for draft in drafts:
        fields = draft.model_dump(mode="json")
        same = known.pop(json.dumps(fields, sort_keys=True), None)
        cases.append(same or {**fields, "id": str(uuid.uuid4()), "author": str(actor.id)})
    return cases


def present_approvers(scope: Scope) -> list[UUID] | None:
    return [each.id for each in approving_people(scope)] if scope.is_governed else None


def following(revision: Revision) -> Revision:
    return Revision(number=revision.number + 1, **{name: getattr(revision, name) for name in CARRIED_OVER})


def attribute_source(old: Revision, new: Revision, editor: Principal, *, gives_date: bool) -> None:
    """Records who checked the new revision's source, or who gave it if nobody has.

    A check is one person's, of one source. It survives new punctuation, but not somebody else's change of the words.
    """
    was, now = (regex.findall(r"\w+", each.source.casefold()) for each in (old, new))
    if was != now and not gives_date and old.checked_by_id != editor.id:
        new.checked_at = None
    if not (new.source or new.checked_at):
        new.checked_by = None
    elif was != now or new.checked_by_id is None or new.checked_at not in (None, old.checked_at):
        new.checked_by = editor


def start_revision(card: Card, revision: Revision, action: str, *, actor: Actor, comparison: Comparison) -> None:
    """Saves `revision` as the card's current one, which has no approvals and no replay yet."""
    if not (revision.changes or revision.cases or revision.retire_cases):
        raise Invalid.field("changes", "A card must change an entry, add a case or retire one.")
    revision.card = card
    revision.author = actor.principal
    revision.salt = new_salt()
    revision.entries = [change["entry"] for change in revision.changes if "entry" in change]
    revision.keys = [change["key"] for change in revision.changes if change.get("key") is not None]
    revision.fingerprint = fingerprint(
        card.scope, revision.changes, revision.cases, revision.retire_cases, revision.publish_at
    )
    revision.alters_text = _changes_text(revision.changes)
    revision.flags = flags_of(card, revision)
    revision.save()
    copied = {name: getattr(comparison, name) for name in ("related", "seen", "complete", "about")}
    revision.comparison = Comparison.objects.create(revision=revision, **copied)

    if card.current_id:
        lifecycle.check_clashing_cards_again(card)
    card.current, card.state, card.sent_back, card.verdict = revision, State.OPEN, False, ""
    card.replay = card.receipt = card.rollback_receipt = None
    card.outcome, card.alarm, card.publish_asked_by, card.confirm_by = "", "", None, None
    card.save()
    queue_impact(card)
    inherit_from_changes(card, revision)
    is_approved = approve_own_write(card)
    lifecycle.update_state(card, actor=actor, anew=True)

    proposal = [revision.correction, revision.source, revision.changes, revision.cases]
    lifecycle.log(action, card, actor=actor, commitment=commitment(revision.salt, proposal))
    if is_approved:
        lifecycle.log("card.approved", card, actor=actor, own_write=True)
    lane = revision.id if conflicts.is_large(revision.changes) else None  # or each job would embed all of it
    if not conflicts.is_up_to_date(card):
        jobs.enqueue(conflicts.COMPARE, revision.id, lane=lane)
    if card.state != State.APPROVED:
        jobs.enqueue(conflicts.CHECK, revision.id, lane=lane)
        jobs.enqueue(lifecycle.PREVIEW, revision.id, lane=lane)


def _changes_text(changes: list[dict[str, Any]]) -> bool:
    """Says whether any change adds, removes or rewords something. A pin, a tag or a condition does not."""
    if any(each["action"] != "replace" or each.get("revive") for each in changes):
        return True
    earlier = versions_at((each["entry"], each["version"]) for each in changes)
    return any(
        name in each and each[name] != getattr(earlier.get((each["entry"], each["version"])), name, None)
        for each in changes
        for name in ("text", "data", "triple")
    )


def approve_own_write(card: Card) -> bool:
    """Approves an approver's own card under self_approval, if no conflict is left. Returns whether it did."""
    is_unread = card.arrival == Arrival.SYNC or (card.is_drafted and card.revision == 1)  # they did not write its text
    is_own = card.scope.self_approval and not is_unread and card.current.author_id == card.proposer_id
    permissions = CardPermissions(card, Actor(card.proposer))
    if not (is_own and conflicts.is_up_to_date(card) and permissions.is_approver):
        return False
    if conflicts.unresolved(card) or contradictions(card):
        return False
    given = {"stood_for": permissions.stands_in_for}
    return Approval.objects.get_or_create(revision=card.current, approver=card.proposer, defaults=given)[1]


def initial_comparison(scope: Scope, changes: list[dict[str, Any]]) -> Comparison:
    """Compares a new revision with the scope, unless it is large enough for a job. Call it before locking."""
    return Comparison() if conflicts.is_large(changes) else conflicts.compare(scope, changes)


def fingerprint(
    scope: Scope,
    changes: list[dict[str, Any]],
    cases: list[dict[str, Any]],
    retired: list[Any],
    publish_at: datetime | None = None,
) -> str:
    """Returns a hash that ignores the changes' case, spacing and order, and the versions that they name."""
    if changes:
        parts: list[Any] = [_normalised(change) for change in changes]
    else:
        parts = [
            *(
                [case["kind"], folded(case["question"]), case["assert"], *filter(None, map(case.get, OPTIONAL_FIELDS))]
                for case in cases
            ),
            *map(str, retired),
        ]
    parts += [publish_at.timestamp()] if publish_at else []
    text = json.dumps(sorted(json.dumps(part, sort_keys=True) for part in parts))
    return hashlib.sha256(scope.id.bytes + text.encode()).hexdigest()


def _normalised(change: dict[str, Any]) -> dict[str, Any]:
    implied = DEFAULTS if change["action"] == "add" else {}
    fields = {name: value for name, value in change.items() if name not in implied or value != implied[name]}
    fields.pop("version", None)
    return fields | {"text": folded(fields["text"])} if "text" in fields else fields


def inherit_from_changes(card: Card, revision: Revision) -> None:
    named = {About(each["subject"], each["purpose"]) for each in revision.changes if each.get("subject")}
    touched = Entry.objects.filter(id__in=revision.entries, subject__isnull=False)
    _add_subjects(card, {*named, *touched.values_list("subject", "purpose")})


def inherit_from_origins(card: Card, sessions: Sequence[UUID], manifest_id: UUID | None) -> None:
    """Ties the card to the subjects of its sessions and of the read that it cites, since it may tell of them."""
    _add_subjects(card, {(ref, "") for ref in subjects_of_origins(sessions, manifest_id)})


def subjects_of_origins(sessions: Sequence[UUID], manifest_id: UUID | None) -> set[str]:
    refs: set[str | None] = set(Session.objects.filter(id__in=sessions).values_list("subject__ref", flat=True))
    if manifest_id and (manifest := Manifest.objects.filter(id=manifest_id).first()):
        refs |= set(Entry.objects.filter(id__in=manifest.entries).values_list("subject", flat=True))
        refs.add(manifest.subject)
    return set(filter(None, refs))


def _add_subjects(card: Card, named: Collection[tuple[Any, Any]]) -> None:
    ids = dict(Subject.objects.filter(ref__in=[ref for ref, _ in named]).values_list("ref", "id"))
    rows = [CardSubject(card=card, subject_id=ids[ref], purpose=purpose) for ref, purpose in named if ref in ids]
    CardSubject.objects.bulk_create(rows, ignore_conflicts=True)
