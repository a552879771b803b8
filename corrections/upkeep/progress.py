from dataclasses import dataclass
from functools import cached_property
from uuid import UUID

from django.db.models import Exists, OuterRef, Q, QuerySet
from django.utils import timezone

from corrections.models import Decision, Review
from memgov.core.errors import NotFound
from memgov.core.inputs import parse_id
from memgov.store.actions.scopes import WITH_PEOPLE
from memgov.store.kinds import Kind
from memgov.store.models import Entry, Level, Scope
from memgov.store.models.entry import unexpired
from memgov.store.queries import scopes_owned_by
from memgov.store.subjects import has_basis
from memgov.tenancy.actor import Actor
from memgov.tenancy.models import Principal


def reviewable_entries() -> QuerySet[Entry]:
    return Entry.objects.filter(unexpired(), has_basis(), retired=False).exclude(kind=Kind.EPISODE)


def reviewable(scopes: QuerySet[Scope]) -> QuerySet[Scope]:
    """Returns the scopes that hold something, and have somebody to review it."""
    holding = scopes.filter(Exists(reviewable_entries().filter(scope=OuterRef("id"))), is_active=True)
    return holding.exclude(Q(level=Level.BOARD) | Q(holder__kind=Principal.Kind.EXTERNAL) | Q(holder__is_active=False))


def due(scopes: QuerySet[Scope]) -> QuerySet[Scope]:
    return reviewable(scopes.filter(review_at__lte=timezone.now()))


def access_reviewed_scope(scope_id: str | UUID, *, actor: Actor) -> Scope:
    scope = scopes_owned_by(actor).select_related(*WITH_PEOPLE).filter(id=parse_id(scope_id, "review")).first()
    if scope is None:
        raise NotFound("review")
    return scope


@dataclass
class Progress:
    scope: Scope

    @cached_property
    def _made(self) -> list[Decision]:
        made = Decision.objects.filter(review__scope=self.scope, review__finished_at=None)
        return list(made.select_related("entry", "card__scope", "by"))

    @cached_property
    def decisions(self) -> dict[UUID, Decision]:
        """Returns the decisions that still stand, by entry id."""
        return {each.entry_id: each for each in self._made if each.stands}

    @property
    def overtaken(self) -> dict[UUID, Decision]:
        """Returns the staged changes that are void because their entries have changed since."""
        return {each.entry_id: each for each in self._made if each.staged and not each.stands}

    @property
    def entries(self) -> QuerySet[Entry]:
        """Returns the entries under review, with those that it has retired and can still bring back."""
        shown = Q(id__in=reviewable_entries().filter(scope=self.scope).values("id")) | Q(id__in=list(self.decisions))
        return self.scope.entries.filter(shown, has_basis()).select_related("writer").order_by("created_at", "id")

    @property
    def undecided(self) -> QuerySet[Entry]:
        return reviewable_entries().filter(scope=self.scope).exclude(id__in=list(self.decisions))

    @cached_property
    def left(self) -> int:
        return self.undecided.count()

    @property
    def total(self) -> int:
        return self.left + len(self.decisions)

    @property
    def staged(self) -> list[Decision]:
        waiting = (each for each in self.decisions.values() if each.staged and not each.entry.retired)
        return sorted(waiting, key=lambda each: each.entry.created_at)

    @property
    def is_due(self) -> bool:
        return bool(self.total and self.scope.review_at and self.scope.review_at <= timezone.now())

    @property
    def last(self) -> Review | None:
        return self.scope.reviews.exclude(finished_at=None).select_related("finished_by").order_by("finished_at").last()
