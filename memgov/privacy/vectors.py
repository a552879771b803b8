"""Finds the vectors that an erasure takes. A vector is known only by a digest of its text."""

from collections.abc import Iterable, Iterator
from datetime import timedelta
from typing import Any
from uuid import UUID

from django.db.models import QuerySet

from corrections.models import UNDECIDED, Card, Correction, Revision
from memgov.privacy.plan import ErasurePlan
from memgov.store.kinds import Kind
from memgov.store.models import Entry, Scope, Vector
from memgov.store.vectors import digest_in, searched_texts

LONGEST_TRANSACTION = timedelta(minutes=10)


def vectors_of(plan: ErasurePlan) -> QuerySet[Vector]:
    """Returns the vectors of the plan's texts, while those can still be read. A twin's is made again when needed."""
    written = Entry.history.filter(id__in=plan["entries"], erased_at=None).values_list("text", "kind")
    proposed = Revision.objects.filter(card__in=plan["cards"]).values_list("changes", flat=True)
    drafted = Correction.objects.filter(id__in=plan["corrections"]).values_list("drafts", flat=True)
    texts = {*(text for each in written for text in searched_texts(*each)), *_texts_in([*proposed, *drafted])}
    found: list[UUID] = []
    for scope_id in plan["scopes"]:
        held, digests = Vector.objects.filter(scope=scope_id), [digest_in(scope_id, text) for text in texts]
        for model in _models_in(held):
            found += held.filter(model=model, digest__in=digests).values_list("id", flat=True)
    return Vector.objects.filter(id__in=found)


def late_vectors(plan: ErasurePlan) -> QuerySet[Vector]:
    """Returns the vectors made around the time of the erasure that no live text or waiting card accounts for."""
    unused: list[UUID] = []
    for scope in Scope.objects.filter(id__in=plan["scopes"], erased_at__isnull=False):
        assert scope.erased_at
        since = scope.erased_at - LONGEST_TRANSACTION
        if recent := list(Vector.objects.filter(scope=scope, created_at__gt=since).values_list("id", "digest")):
            live = scope.entries.filter(retired=False, updated_at__gt=since).values_list("text", "kind")
            waiting = Card.objects.filter(scope=scope, state__in=UNDECIDED).values_list("current__changes", flat=True)
            texts = (*(text for each in live for text in searched_texts(*each)), *_texts_in(waiting))
            used = {digest_in(scope.id, text) for text in texts}
            unused += [vector_id for vector_id, digest in recent if digest not in used]
    return Vector.objects.filter(id__in=unused)


def _texts_in(lists: Iterable[list[dict[str, Any]]]) -> Iterator[str]:
    """A change may not say its entry's kind, so its text is taken both as a file's and as a plain one."""
    for text in (each["text"] for changes in lists for each in changes if each.get("text")):
        yield from (*searched_texts(text, Kind.FACT), *searched_texts(text, Kind.FILE))


def _models_in(held: QuerySet[Vector]) -> Iterator[str]:
    """Steps from one model's name to the next, where DISTINCT would read every row."""
    model = ""
    while model := held.filter(model__gt=model).order_by("model").values_list("model", flat=True).first() or "":
        yield model
