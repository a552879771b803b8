from django.db import models
from django.db.models import Q

from corrections.models.card import UNDECIDED, Card, State
from memgov.core.models import TenantModel
from memgov.store.models import Entry, Scope
from memgov.tenancy.models import Principal


class Verb(models.TextChoices):
    """What an owner does with an entry, with the word for it once it is done."""

    KEEP = "keep", "Kept"
    EDIT = "edit", "Edited"
    MERGE = "merge", "Merged into another entry"
    ABSORB = "absorb", "Merged with another entry"  # what a merge does to the entry that stays
    MOVE = "move", "Moved"
    RENEW = "renew", "Renewed"
    RETIRE = "retire", "Retired"


class Review(TenantModel):
    """One pass through a scope. It begins with its notice or its first decision, whichever comes first."""

    scope = models.ForeignKey(Scope, models.PROTECT, related_name="reviews")
    told_at = models.DateTimeField(null=True)
    finished_at = models.DateTimeField(null=True)
    finished_by = models.ForeignKey(Principal, models.PROTECT, null=True, related_name="+")
    card = models.ForeignKey(Card, models.PROTECT, null=True, related_name="+")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["scope"], condition=Q(finished_at=None), name="one_open_review")]


class Decision(TenantModel):
    """Saved progress, which is deleted when its review finishes."""

    review = models.ForeignKey(Review, models.CASCADE, related_name="decisions")
    entry = models.ForeignKey(Entry, models.CASCADE, related_name="+")
    verb = models.CharField(max_length=10, choices=Verb)
    by = models.ForeignKey(Principal, models.PROTECT, related_name="+")
    version = models.PositiveIntegerField(help_text="As the decision left the entry. A later version voids it.")
    was_version = models.PositiveIntegerField()
    was_review_at = models.DateTimeField()
    staged = models.JSONField(null=True, help_text="In a workflow or shared scope: its change, for the review's card.")
    card = models.ForeignKey(Card, models.PROTECT, null=True, related_name="+", help_text="Of a move.")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["review", "entry"], name="one_decision_per_entry")]

    @property
    def stands(self) -> bool:
        if self.card and self.card.state not in (*UNDECIDED, State.PUBLISHED):
            return False
        return self.entry.retired or self.entry.version == self.version

    @property
    def is_staged_to_go(self) -> bool:
        return self.staged is not None and self.staged["action"] == "retire"


class Move(TenantModel):
    """An entry that stays until the card which copies it to another scope is published."""

    entry = models.ForeignKey(Entry, models.CASCADE, related_name="+")
    version = models.PositiveIntegerField()
    card = models.ForeignKey(Card, models.PROTECT, related_name="moves")
    mover = models.ForeignKey(Principal, models.PROTECT, related_name="+")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["entry", "card"], name="one_move_per_card")]
