"""Finds the entries that a correction may be about, among those that its sender may read."""

from dataclasses import dataclass
from uuid import UUID

from corrections.capture.matching import LONGEST, Candidate
from corrections.capture.shorthand import spelt_out
from corrections.comparison.sentences import sentences_of
from corrections.models import Correction
from memgov.gateway.index import index_of
from memgov.gateway.models import Manifest
from memgov.gateway.question import Question
from memgov.gateway.ranking import rank
from memgov.gateway.search import Search
from memgov.store.kinds import Kind
from memgov.store.models import Entry, Level, Scope
from memgov.store.queries import scopes_read_by
from memgov.store.subjects import SubjectAccess, about_of
from memgov.store.words import terms

NEAREST = 10  # to each of the correction's parts
SHORT = 250  # characters; of a longer entry, only the sentences with most of the correction's words are read
SENTENCES = 2
SERVED, NOT_POINTED_AT = 2.0, -1.5


@dataclass(frozen=True)
class NearEntry(Candidate):
    """Its text is the entry's, or one sentence of a long entry or a file."""

    entry: Entry


def scopes_for(correction: Correction) -> list[Scope]:
    """Returns the scopes that take cards from the sender, the narrowest first."""
    return sorted(
        (each for each in scopes_read_by(correction.actor) if each.level != Level.BOARD), key=lambda s: s.reach
    )


def entries_near(correction: Correction, scopes: list[Scope]) -> list[NearEntry]:
    manifest = Manifest.objects.filter(id__in=[correction.manifest_id]).first()
    served = {entry: place for place, entry in enumerate(manifest.entries if manifest else (), 1)}
    # An entry about a subject can be at fault only if the read was served it.
    personal = Entry.objects.filter(id__in=served, subject__isnull=False).only("subject", "purpose")
    subjects = SubjectAccess(frozenset(filter(None, map(about_of, personal))))
    indexes = [index_of(scope) for scope in scopes]
    text, question, answer = (
        spelt_out(each[:LONGEST]) for each in (correction.text, correction.question, correction.answer)
    )
    found: dict[tuple[UUID, str], NearEntry] = {}
    for query in dict.fromkeys(filter(None, [f"{question} {answer} {text}".strip(), text, answer])):
        search = Search.model_construct(query=query, limit=4 * NEAREST, rerank=False)
        hits = rank(indexes, Question(query), search, subject_access=subjects, actor=correction.actor).hits
        entries = [hit.entry for hit in hits if hit.entry.kind not in (Kind.EPISODE, Kind.HANDOFF)]
        for place, entry in enumerate(entries):
            if place < NEAREST or entry.id in served:
                prior = SERVED / served[entry.id] if entry.id in served else NOT_POINTED_AT * bool(served)
                prior -= entry.scope.reach / 100
                prior += NOT_POINTED_AT * (correction.hint_id not in (None, entry.scope_id))
                found |= {(entry.id, part): NearEntry(part, prior, entry) for part in _parts(entry.text, query)}
    return list(found.values())


def _parts(text: str, query: str) -> list[str]:
    if len(text) <= SHORT:
        return [text]
    asked, sentences = set(terms(query)), (each for each in sentences_of(text) if each in text)
    return sorted(sentences, key=lambda each: -len(asked.intersection(terms(each))))[:SENTENCES]


def scope_for_addition(correction: Correction, scopes: list[Scope], nearest: list[Entry]) -> Scope | None:
    """Returns the narrowest reviewed scope that the sender reads. Among equals, it is that of the nearest entry."""
    if hinted := [each for each in scopes if each.id == correction.hint_id]:
        return hinted[0]
    governed = [each for each in scopes if each.is_governed]
    narrowest = {each.id: each for each in governed if each.reach == governed[0].reach}
    if len(narrowest) == 1:
        return governed[0]
    return next((narrowest[each.scope_id] for each in nearest if each.scope_id in narrowest), None)
