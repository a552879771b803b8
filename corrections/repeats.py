"""A proposal that repeats a card raises that card's count, and promotes nothing."""

from typing import Any

from corrections import lifecycle
from corrections.models import UNDECIDED, Card, Repeat, State
from corrections.proposals import Evidence, Proposal
from corrections.queries import cards
from corrections.revisions import CARRIED_OVER, draft_of, following, start_revision, stored_cases
from memgov.store.models import Requirement, Scope
from memgov.tenancy.actor import Actor

MAX_ATTACHED = 50  # pieces of evidence on one card; past that, repeats only count


def find_repeated(scope: Scope, fingerprint: str, changes: list[dict[str, Any]]) -> Card | None:
    """The same change to an entry that has moved on since is a new question, unless a rollback is what moved it."""

    def versions(of: list[dict[str, Any]], field: str = "version") -> set[tuple[str, int]]:
        return {(each["entry"], each[field]) for each in of if "entry" in each}

    def is_repeated(card: Card) -> bool:
        restored = versions(card.rollback_receipt.versions, "after") if card.rollback_receipt else set()
        return versions(changes) <= versions(card.current.changes) | restored

    states = [*UNDECIDED, State.REJECTED, State.ROLLED_BACK]
    same = cards().filter(scope=scope, current__fingerprint=fingerprint, state__in=states).order_by("-moved_at")
    return next(filter(is_repeated, same), None)


def count_repeat(card: Card, proposal: Proposal, *, needs_cases: bool, actor: Actor) -> None:
    """On a locked scope. New evidence completes an incomplete card, and is attached to any other."""
    card.submissions += 1
    card.save()
    if card.state == State.INCOMPLETE and not card.sent_back:
        _complete(card, proposal, needs_cases, actor)
    evidence = _new_evidence(card, proposal)
    if evidence and (card.repeats.filter(evidence=evidence).exists() or card.repeats.count() >= MAX_ATTACHED):
        evidence = {}
    if evidence or not (card.proposer_id == actor.id or card.repeats.filter(proposer=actor.id).exists()):
        Repeat.objects.create(card=card, proposer=actor.principal, proposed_for=actor.user, evidence=evidence)
    lifecycle.log("card.repeated", card, actor=actor, submissions=card.submissions)


def _complete(card: Card, evidence: Evidence, needs_cases: bool, actor: Actor) -> None:
    old, new = card.current, following(card.current)
    if Requirement.SOURCE in card.missing and (evidence.source or "").strip():
        new.source, new.checked_at = evidence.source or "", evidence.checked_at or old.checked_at
    elif Requirement.CHECKED_AT in card.missing and evidence.source in (None, old.source):
        new.checked_at = evidence.checked_at
    if (new.source, new.checked_at) != (old.source, old.checked_at):
        new.checked_by = actor.principal
    new.cases = old.cases + stored_cases(
        [each for each in evidence.cases if each.kind in card.missing], [], actor=actor
    )
    new.needs_cases = old.needs_cases and needs_cases
    if any(getattr(new, name) != getattr(old, name) for name in CARRIED_OVER):
        start_revision(card, new, "card.revised", actor=actor, comparison=old.comparison)


def _new_evidence(card: Card, evidence: Proposal) -> dict[str, Any]:
    revision = card.current
    known = [draft_of(case) for case in revision.cases]
    fields = {
        "correction": evidence.correction if evidence.correction != revision.correction else None,
        "source": evidence.source if evidence.source != revision.source else None,
        "cases": [case for each in evidence.cases if (case := each.model_dump(mode="json")) not in known],
        "retire_cases": sorted(set(evidence.retire_cases) - set(map(str, revision.retire_cases))),
        "manifest": evidence.manifest if evidence.manifest != str(card.manifest_id) else None,
    }
    if fields["source"] and evidence.checked_at:
        fields["checked_at"] = evidence.checked_at.isoformat()
    return {name: value for name, value in fields.items() if value}
