from django.conf import settings
from django.db import transaction

from corrections.models import UNDECIDED, Card, Revision
from corrections.proposals import Proposal
from corrections.revisions import checked_case_ids, checked_changes, start_revision, stored_cases
from memgov.core.errors import TooFast
from memgov.gateway.manifests import access_manifest
from memgov.gateway.visibility import access_scope, may_read, unreadable
from memgov.store.actions.scopes import lock_scope
from memgov.tenancy.actor import Actor


@transaction.atomic
def propose_card(proposal: Proposal, *, actor: Actor) -> Card:
    """Whoever may read a scope may propose to it."""
    scope = lock_scope(access_scope(proposal.scope, actor=actor).id)
    if not may_read(scope, actor=actor):  # the policy changed while this waited for the lock
        raise unreadable()
    limit = settings.MEMGOV_MAX_OPEN_CARDS
    if actor.is_agent and Card.objects.filter(proposer=actor.id, state__in=UNDECIDED).count() >= limit:
        raise TooFast("too_many_open_cards", f"An agent may have {limit:,} undecided cards. Withdraw some, or wait.")

    card = Card(
        scope=scope,
        proposer=actor.principal,
        proposed_for=actor.user,
        authors=[each for each in (actor.id, actor.user_id) if each],
        manifest_id=access_manifest(proposal.manifest, actor=actor)[0].id if proposal.manifest else None,
    )
    revision = Revision(
        number=1,
        correction=proposal.correction or "",
        source=proposal.source or "",
        checked_at=proposal.checked_at,
        checked_by=actor.principal if proposal.source or proposal.checked_at else None,
        changes=checked_changes(scope, proposal.changes),
        cases=stored_cases(proposal.cases, [], actor=actor),
        retire_cases=checked_case_ids(scope, proposal.retire_cases),
    )
    start_revision(card, revision, "card.proposed", actor=actor)
    return card
