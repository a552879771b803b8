"""Proposes a card, or counts the proposal on an earlier card that it repeats."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any
from uuid import UUID

from django.conf import settings
from django.db import transaction

from corrections.cards import lifecycle
from corrections.cards.proposals import Evidence, Proposal
from corrections.cards.revisions import (
    CARRIED_OVER,
    attribute_source,
    check_changes,
    checked_case_ids,
    draft_of,
    fingerprint,
    following,
    inherit_from_origins,
    initial_comparison,
    present_approvers,
    start_revision,
    stored_cases,
    stored_changes,
)
from corrections.models import UNDECIDED, Card, Repeat, Revision, State
from corrections.queries import cards
from memgov.core.errors import Forbidden, TooFast
from memgov.gateway.manifests import access_manifest
from memgov.gateway.visibility import access_scope, may_read, unreadable
from memgov.store.actions.scopes import lock_scope
from memgov.store.content import Add
from memgov.store.models import Level, Requirement, Scope
from memgov.store.rules import check_data_is_seen
from memgov.store.screening import screened
from memgov.store.sessions.access import access_session
from memgov.store.subjects import about_of, require_basis
from memgov.tenancy.actor import Actor
from memgov.tenancy.models import Principal

MAX_ATTACHED = 50  # pieces of evidence on one card; past that, repeats only count
MAX_SESSIONS = 200  # a card is shown in at most this many sessions, the latest ones


@dataclass(frozen=True)
class Proposed:
    card: Card
    is_repeat: bool

    @property
    def notice(self) -> str | None:
        if not self.is_repeat:
            return None
        said = f"This repeats a card that is {self.card.state.replace('_', ' ')}, and was counted there."
        return (
            f"{said} {'To change that card, edit it.' if self.card.state in UNDECIDED else 'Only a person reopens it.'}"
        )


def refuse_board(scope: Scope) -> None:
    if scope.level == Level.BOARD:
        raise Forbidden("boards_take_no_cards", "A board's members write to it at once, so it takes no cards.")


def propose_card(
    proposal: Proposal, *, needs_cases: bool = True, helpers: Collection[UUID] = (), actor: Actor
) -> Proposed:
    """Proposes to a scope that the actor reads. Only memgov waives cases, or names `helpers`, who may not approve."""
    scope = access_scope(proposal.scope, actor=actor)
    return propose_to(scope, proposal, needs_cases=needs_cases, helpers=helpers, actor=actor)


@transaction.atomic
def propose_to(
    scope: Scope,
    proposal: Proposal,
    *,
    needs_cases: bool = True,
    helpers: Collection[UUID] = (),
    arrival: str = "",
    is_drafted: bool = False,
    actor: Actor,
) -> Proposed:
    """Proposes a card to `scope`. The actor must read the scope, or be memgov passing on a model's suggestions."""
    refuse_board(scope)
    sessions = [access_session(proposal.session, actor=actor).id] if proposal.session is not None else []
    if scope.holder_id and scope.keeper.is_external:
        raise Forbidden(
            "nobody_to_confirm",
            "This needs a card, which an external person cannot confirm. An agent with the capability "
            "remember_for_user writes to their memory at once, except rules, identity and skills.",
        )
    proposal = screened(proposal, scope)
    checker = (Actor.process() if is_drafted else actor).principal  # a speaker has not read the source
    changes, cases = stored_changes(proposal.changes), stored_cases(proposal.cases, [], actor=actor)
    comparison = initial_comparison(scope, changes)

    scope = lock_scope(scope.id)
    if not (actor.is_system or may_read(scope, actor=actor)):  # the policy changed while this waited for the lock
        raise unreadable()
    check_data_is_seen(scope, proposal.changes, actor=actor)
    for about in {about_of(each) for each in proposal.changes if isinstance(each, Add)}:
        if about:  # before a repeat is counted, which would store its evidence
            require_basis(about, actor)
    retiring = checked_case_ids(scope, proposal.retire_cases)
    manifest_id = access_manifest(proposal.manifest, actor=actor)[0].id if proposal.manifest else None
    if earlier := find_repeated(scope, fingerprint(scope, changes, cases, retiring, proposal.publish_at), changes):
        earlier.scope = scope
        if earlier.state in UNDECIDED:
            earlier.sessions = list(dict.fromkeys([*earlier.sessions, *sessions]))[-MAX_SESSIONS:]
        if proposal.correction or proposal.source or proposal.cases:
            inherit_from_origins(earlier, sessions, manifest_id)
        count_repeat(earlier, proposal, needs_cases=needs_cases, checker=checker, actor=actor)
        return Proposed(earlier, is_repeat=True)
    limit = settings.MEMGOV_MAX_OPEN_CARDS
    if actor.is_agent and Card.objects.filter(proposer=actor.id, state__in=UNDECIDED).count() >= limit:
        raise TooFast("too_many_open_cards", f"An agent may have {limit:,} undecided cards. Withdraw some, or wait.")
    check_changes(scope, proposal.changes, actor=actor)

    card = Card(
        scope=scope,
        proposer=actor.principal,
        proposed_for=actor.user,
        authors=sorted({actor.id, actor.user_id or actor.id, *helpers}),
        first_approvers=present_approvers(scope),
        sessions=sessions,
        arrival=arrival,
        is_drafted=is_drafted,
        manifest_id=manifest_id,
    )
    revision = Revision(
        number=1,
        correction=proposal.correction or "",
        source=proposal.source or "",
        checked_at=proposal.checked_at,
        checked_by=checker if proposal.source or proposal.checked_at else None,
        changes=changes,
        cases=cases,
        retire_cases=retiring,
        needs_cases=needs_cases,
        publish_at=proposal.publish_at,
    )
    start_revision(card, revision, "card.proposed", actor=actor, comparison=comparison)
    inherit_from_origins(card, sessions, manifest_id)
    return Proposed(card, is_repeat=False)


def find_repeated(scope: Scope, fingerprint: str, changes: list[dict[str, Any]]) -> Card | None:
    """Returns the card that this repeats, if any. A newer version of an entry is no repeat, unless by rollback."""

    def versions(of: list[dict[str, Any]]) -> set[tuple[str, int]]:
        return {(each["entry"], each["version"]) for each in of if "entry" in each}

    def is_repeated(card: Card) -> bool:
        return versions(changes) <= versions(card.current.changes) | set(card.restored.items())

    states = [*UNDECIDED, State.REJECTED, State.ROLLED_BACK]
    same = cards().filter(scope=scope, current__fingerprint=fingerprint, state__in=states).order_by("-moved_at")
    return next(filter(is_repeated, same), None)


def count_repeat(
    card: Card, proposal: Proposal, *, needs_cases: bool, checker: Principal | None = None, actor: Actor
) -> None:
    """Counts a repeat, under the scope's lock. New evidence completes an incomplete card, or else is attached."""
    card.submissions += 1
    card.save()
    if card.state == State.INCOMPLETE and not card.sent_back:
        _complete(card, proposal, needs_cases, checker or actor.principal, actor)
    evidence = _new_evidence(card, proposal)
    if evidence and (card.repeats.filter(evidence=evidence).exists() or card.repeats.count() >= MAX_ATTACHED):
        evidence = {}
    if evidence or not (card.proposer_id == actor.id or card.repeats.filter(proposer=actor.id).exists()):
        Repeat.objects.create(card=card, proposer=actor.principal, proposed_for=actor.user, evidence=evidence)
    lifecycle.log("card.repeated", card, actor=actor, submissions=card.submissions)


def _complete(card: Card, evidence: Evidence, needs_cases: bool, checker: Principal, actor: Actor) -> None:
    old, new = card.current, following(card.current)
    if Requirement.SOURCE in card.missing and (evidence.source or "").strip():
        new.source, new.checked_at = evidence.source or "", evidence.checked_at or old.checked_at
    elif Requirement.CHECKED_AT in card.missing and evidence.source in (None, old.source):
        new.checked_at = evidence.checked_at
    attribute_source(old, new, checker, gives_date=evidence.checked_at is not None)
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
