from datetime import timedelta
from typing import Annotated
from uuid import UUID

from django.db import transaction
from django.db.models.functions import Greatest
from django.utils import timezone
from pydantic import Field, StrictInt

from corrections.cards.lifecycle import lock_card_for, log
from corrections.models import Card, Trial
from memgov.core.errors import Invalid
from memgov.core.inputs import Input
from memgov.notify.inbox import send_notice
from memgov.store.queries import approving_people, reader_ids
from memgov.tenancy.actor import Actor
from memgov.tenancy.models import Principal
from memgov.tenancy.queries import named
from memgov.tenancy.specs import Handle


class NewTrial(Input):
    agent: Handle = Field(description="A staging agent that reads the scope. Whoever uses it gets the card's text.")
    hours: Annotated[StrictInt, Field(ge=1, le=168)] = 24


@transaction.atomic
def start_trial(card_id: str | UUID, asked: NewTrial, *, revision: int, actor: Actor) -> Card:
    """Lets an agent read with the card laid over its scope, in place of any other card of that scope."""
    card, permissions = lock_card_for(card_id, actor=actor)
    permissions.check_trial()
    permissions.check_revision(revision)
    (agent,) = named([asked.agent], kinds=[Principal.Kind.AGENT], field="agent")
    if agent.id not in reader_ids(card.scope):
        raise Invalid.field(
            "agent", f"{agent} does not read {card.scope}. It must be made a reader first, under Scopes."
        )
    if not agent.is_staging:
        raise Invalid.field("agent", f"{agent} is not a staging agent. The fleet file marks one with staging: true.")
    until = timezone.now() + timedelta(hours=asked.hours)
    Trial.objects.filter(agent=agent, revision__card__scope=card.scope).delete()
    Trial.objects.create(revision=card.current, agent=agent, until=until)
    Principal.objects.filter(id=agent.id).update(trial_until=Greatest("trial_until", until))
    card.save()
    log("card.trial_started", card, actor=actor, agent=agent.id, until=until)
    message = f"{actor.principal} is trying a card of {card.scope} on {agent}, for {asked.hours} hours."
    told = {*approving_people(card.scope), *filter(None, [agent.owner])} - {actor.principal}
    send_notice(told, message, topic=f"trial:{card.id}:{agent.id}")
    return card


@transaction.atomic
def end_trials(card_id: str | UUID, *, actor: Actor) -> Card:
    card, permissions = lock_card_for(card_id, actor=actor)
    permissions.check_trial()
    if Trial.objects.filter(revision__card=card).delete()[0]:
        card.save()
        log("card.trial_ended", card, actor=actor)
    return card
