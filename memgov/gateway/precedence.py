"""Decides when an approved entry must come before an unreviewed one: whenever the two are on the same matter."""

from collections.abc import Callable, Sequence
from typing import TypeVar

from memgov.core.caches import text_cache
from memgov.store import embedder
from memgov.store.embedder import Embedding
from memgov.store.models import Entry
from memgov.store.words import terms

T = TypeVar("T")
# Both are low, since all that a mistake does is put an approved entry a few places higher.
LEAST_COSINE, LEAST_SHARE = 0.45, 0.3
READ_CHARS = 1000
_COMMON = frozenset(
    terms(
        "a about all also always an and any are as at be by can do for from get has have i if in is it its may must my "
        "never no not now of on only or our s should that the their they this to was we when will with you your"
    )
)


def is_approved(entry: Entry) -> bool:
    return entry.scope.is_governed


def is_outranked(entry: Entry) -> bool:
    return not entry.scope.is_governed and entry.is_unreviewed


@text_cache
def _words(text: str) -> frozenset[str]:
    return frozenset(terms(text)) - _COMMON


@text_cache
def _vector(text: str, model: embedder.Embedder) -> Embedding:
    return model.embed(text)


def is_same_matter(one: Entry, other: Entry, known: Callable[[Entry], Embedding | None]) -> bool:
    ours, theirs = _words(one.text[:READ_CHARS]), _words(other.text[:READ_CHARS])
    if len(ours & theirs) >= max(LEAST_SHARE * min(len(ours), len(theirs)), 1):
        return True
    if (model := embedder.current()) is None:
        return False
    vectors = [_vector(e.text[:READ_CHARS], model) if (held := known(e)) is None else held for e in (one, other)]
    return float(vectors[0] @ vectors[1]) >= LEAST_COSINE


def approved_first(
    ranked: Sequence[T], entry_of: Callable[[T], Entry], known: Callable[[Entry], Embedding | None], limit: int
) -> list[T]:
    """Returns the first `limit`, after moving each approved entry above any unreviewed one on its matter."""
    waiting, placed = list(ranked), list[T]()
    approved = [each for each in waiting if is_approved(entry_of(each))]
    while waiting and len(placed) < limit:
        first = waiting.pop(0)
        if approved and approved[0] is first:
            approved.pop(0)
        elif is_outranked(entry := entry_of(first)):
            ahead = {id(each): each for each in approved if is_same_matter(entry, entry_of(each), known)}
            waiting, approved = ([each for each in rest if id(each) not in ahead] for rest in (waiting, approved))
            placed += ahead.values()
        placed.append(first)
    return placed[:limit]
