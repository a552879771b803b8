from django.contrib.postgres.fields import ArrayField
from django.db import models
from django.db.models import Q

from corrections.models.card import UNDECIDED, Card, State
from memgov.core.models import TenantModel
from memgov.store.models import Entry, Scope
from memgov.tenancy.models import Principal


class Verb(models.TextChoices):
    """A verb is what an owner does with an entry. Its label is the word for it once it is done."""

    KEEP = "keep", "Kept"
    EDIT = "edit", "Edited"
    MERGE = "merge", "Merged into another entry"
    ABSORB = "absorb", "Merged with another entry"  # what a merge does to the entry that stays
    MOVE = "move", "Moved"
    FILE = "file", "Made a file"
    RENEW = "renew", "Renewed"
    RETIRE = "retire", "Retired"


class Review(TenantModel):
    """A review is one pass through a scope. It begins with its notice or its first decision."""

    scope = models.ForeignKey(Scope, models.PROTECT, related_name="reviews")
    told_at = models.DateTimeField(null=True)
    finished_at = models.DateTimeField(null=True)
    finished_by = models.ForeignKey(Principal, models.PROTECT, null=True, related_name="+")
    card = models.ForeignKey(Card, models.PROTECT, null=True, related_name="+")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["scope"], condition=Q(finished_at=None), name="one_open_review")]


class Decision(TenantModel):
    """A decision is what a review has chosen for one entry. It is deleted when the review finishes."""

    review = models.ForeignKey(Review, models.CASCADE, related_name="decisions")
    entry = models.ForeignKey(Entry, models.CASCADE, related_name="+")
    verb = models.CharField(max_length=10, choices=Verb)
    by = models.ForeignKey(Principal, models.PROTECT, related_name="+")
    version = models.PositiveIntegerField(help_text="As the decision left the entry. A later version voids it.")
    was_version = models.PositiveIntegerField()
    was_review_at = models.DateTimeField()
    was_flags = ArrayField(models.UUIDField(), default=list)
    absorbed = models.UUIDField(null=True, help_text="The entry that was merged into this one.")
    staged = models.JSONField(null=True, help_text="In a workflow or shared scope: its change, for the review's card.")
    card = models.ForeignKey(Card, models.PROTECT, null=True, related_name="+", help_text="Of a move or a renewal.")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["review", "entry"], name="one_decision_per_entry")]

    @property
    def stands(self) -> bool:
        """Returns False once the entry has changed, or has been flagged since it was kept."""
        entry = self.entry
        if self.card:
            return self.card.state in (*UNDECIDED, State.PUBLISHED) and self.card.state != State.STALE
        is_doubted = self.verb == Verb.KEEP and entry.flagged_at and entry.flagged_at > self.created_at
        return entry.version == self.version and not is_doubted

    @property
    def is_staged_to_go(self) -> bool:
        return self.staged is not None and self.staged["action"] == "retire"


class Move(TenantModel):
    """A move records an entry that a card copies elsewhere. Publication retires it, and a rollback restores it."""

    entry = models.ForeignKey(Entry, models.CASCADE, related_name="+")
    version = models.PositiveIntegerField()
    card = models.ForeignKey(Card, models.PROTECT, related_name="moves")
    mover = models.ForeignKey(Principal, models.PROTECT, related_name="+")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["entry", "card"], name="one_move_per_card")]

    @property
    def is_outdated(self) -> bool:
        """Says whether the original now says something other than what was moved, and than what the card has."""
        entry = self.entry
        if entry.version == self.version:
            return False
        copies = [(each.get("text"), each.get("data")) for each in self.card.current.changes]
        moved = entry.history.filter(version=self.version).values_list("text", "data")
        return (entry.text, entry.data) not in [*copies, *moved]
