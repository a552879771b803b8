"""The kinds of entry, and the rules that differ between them."""

from django.db import models


class Kind(models.TextChoices):
    FACT = "fact"
    PREFERENCE = "preference"
    REMINDER = "reminder"
    RULE = "rule"
    IDENTITY = "identity"
    SKILL = "skill"
    EPISODE = "episode"
    HANDOFF = "handoff"


# These steer an agent, so an agent never adds, changes or retires one without a card.
STEERING = frozenset([Kind.RULE, Kind.IDENTITY, Kind.SKILL])
