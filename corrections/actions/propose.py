from collections.abc import Collection
from dataclasses import dataclass
from uuid import UUID

from django.conf import settings
from django.db import transaction

from corrections.fingerprints import fingerprint
from corrections.models import UNDECIDED, Card, Revision
from corrections.proposals import Proposal
from corrections.repeats import count_repeat, find_repeated
from corrections.revisions import (
    check_changes,
    checked_case_ids,
    compared,
    start_revision,
    stored_cases,
    stored_changes,
)
from corrections.subjects import inherit_from_origins
from memgov.core.errors import Forbidden, TooFast
from memgov.gateway.manifests import access_manifest
from memgov.gateway.visibility import access_scope, may_read, unreadable
from memgov.store.actions.scopes import lock_scope
from memgov.store.content import Add
from memgov.store.models import Level, Scope
from memgov.store.rules import check_data_is_seen
from memgov.store.screening import screened
from memgov.store.sessions.access import access_session
from memgov.store.subjects import about_of, require_basis
from memgov.tenancy.actor import Actor

MAX_SESSIONS = 200  # that one card shows in; the latest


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
    """Whoever may read a scope may propose to it.

    Only memgov's own actions waive cases, or name the `helpers` who wrote part of it and so may not approve it.
    """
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
    actor: Actor,
) -> Proposed:
    """The actor reads the scope, or is memgov passing on a model's suggestions."""
    refuse_board(scope)
    sessions = [access_session(proposal.session, actor=actor).id] if proposal.session is not None else []
    if scope.holder_id and scope.keeper.is_external:
        raise Forbidden(
            "nobody_to_confirm",
            "This needs a card, which an external person cannot confirm. An agent with the capability "
            "remember_for_user writes to their memory at once, except rules, identity and skills.",
        )
    proposal = screened(proposal, scope)
    changes, cases = stored_changes(proposal.changes), stored_cases(proposal.cases, [], actor=actor)
    comparison = compared(scope, changes)

    scope = lock_scope(scope.id)
    if not (actor.is_system or may_read(scope, actor=actor)):  # the policy changed while this waited for the lock
        raise unreadable()
    check_data_is_seen(scope, proposal.changes, actor=actor)
    for about in {about_of(each) for each in proposal.changes if isinstance(each, Add)}:
        if about:  # before a repeat is counted, which would store its evidence
            require_basis(about, actor)
    retiring = checked_case_ids(scope, proposal.retire_cases)
    manifest_id = access_manifest(proposal.manifest, actor=actor)[0].id if proposal.manifest else None
    if earlier := find_repeated(scope, fingerprint(scope, changes, cases, retiring), changes):
        earlier.scope = scope
        if earlier.state in UNDECIDED:
            earlier.sessions = list(dict.fromkeys([*earlier.sessions, *sessions]))[-MAX_SESSIONS:]
        if proposal.correction or proposal.source or proposal.cases:
            inherit_from_origins(earlier, sessions, manifest_id)
        count_repeat(earlier, proposal, needs_cases=needs_cases, actor=actor)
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
        sessions=sessions,
        arrival=arrival,
        manifest_id=manifest_id,
    )
    revision = Revision(
        number=1,
        correction=proposal.correction or "",
        source=proposal.source or "",
        checked_at=proposal.checked_at,
        checked_by=actor.principal if proposal.source or proposal.checked_at else None,
        changes=changes,
        cases=cases,
        retire_cases=retiring,
        needs_cases=needs_cases,
    )
    start_revision(card, revision, "card.proposed", actor=actor, comparison=comparison)
    inherit_from_origins(card, sessions, manifest_id)
    return Proposed(card, is_repeat=False)
