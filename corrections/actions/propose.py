from dataclasses import dataclass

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
from memgov.core.errors import Forbidden, TooFast
from memgov.gateway.manifests import access_manifest
from memgov.gateway.visibility import access_scope, may_read, unreadable
from memgov.store.actions.scopes import lock_scope
from memgov.store.screening import screened
from memgov.tenancy.actor import Actor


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


@transaction.atomic
def propose_card(proposal: Proposal, *, needs_cases: bool = True, actor: Actor) -> Proposed:
    """Whoever may read a scope may propose to it. Only memgov's own actions waive cases; no caller can ask to."""
    scope = access_scope(proposal.scope, actor=actor)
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
    if not may_read(scope, actor=actor):  # the policy changed while this waited for the lock
        raise unreadable()
    retiring = checked_case_ids(scope, proposal.retire_cases)
    manifest_id = access_manifest(proposal.manifest, actor=actor)[0].id if proposal.manifest else None
    if earlier := find_repeated(scope, fingerprint(scope, changes, cases, retiring), changes):
        earlier.scope = scope
        count_repeat(earlier, proposal, needs_cases=needs_cases, actor=actor)
        return Proposed(earlier, is_repeat=True)
    limit = settings.MEMGOV_MAX_OPEN_CARDS
    if actor.is_agent and Card.objects.filter(proposer=actor.id, state__in=UNDECIDED).count() >= limit:
        raise TooFast("too_many_open_cards", f"An agent may have {limit:,} undecided cards. Withdraw some, or wait.")
    check_changes(scope, proposal.changes)

    card = Card(
        scope=scope,
        proposer=actor.principal,
        proposed_for=actor.user,
        authors=[each for each in (actor.id, actor.user_id) if each],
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
    return Proposed(card, is_repeat=False)
