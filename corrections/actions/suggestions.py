from uuid import UUID

from django.db import transaction

from corrections.actions.approve import approve_card
from corrections.actions.revise import supersede_entry
from corrections.models import Card
from corrections.queries import access_card
from memgov.tenancy.actor import Actor


@transaction.atomic
def confirm_instead_of(card_id: str | UUID, entries: list[str], *, revision: int, actor: Actor) -> Card:
    """Approves an agent's suggestion for one's own memory, in place of the entries that it conflicts with."""
    card = access_card(card_id, actor=actor)
    for entry_id in entries:
        card = supersede_entry(card_id, entry_id, revision=revision, actor=actor)
        revision = card.revision
    return approve_card(card.id, revision=revision, actor=actor)
