"""Finds text that tells of somebody and is not tagged with them. The terms are never stored."""

import json
import re
import unicodedata
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache
from typing import Annotated

from django.db.models import Q, TextField
from django.db.models.functions import Cast
from pydantic import AfterValidator, Field

from audit.actions import record
from corrections.models.card import CardSubject
from memgov.core.errors import NotFound
from memgov.core.inputs import Input
from memgov.privacy.held import held_among, standing_holds
from memgov.privacy.places import PLACES
from memgov.privacy.plan import ErasurePlan, widen
from memgov.store.models import Entry, Subject
from memgov.tenancy.actor import Actor

MOST = 500
MARGIN = 80  # characters on each side of a match
SORTS = {
    "entries": "An entry",
    "flags": "A flag’s reason",
    "corrections": "A correction",
    "questions": "A kept question",
    "feedback": "A comment in feedback",
    "cards": "A card",
    "repeats": "Evidence attached to a card",
    "comments": "A comment",
    "cases": "A golden case",
    "passages": "A passage of a source",
    "sources": "A source’s name or address",
    "replays": "A replay’s answers",
    "decisions": "A change waiting in a review",
    "sessions": "A session",
    "consents": "The evidence of a basis",
    "holds": "A legal hold’s reason",
    "runs": "A run’s report",
    "contracts": "An agent’s contract",
    "pauses": "The reason for a pause",
    "notices": "A notice",
}
_ALIKE = ("'’", "iI\u0131\u0130", "\u03c3\u03c2\u03a3")  # with Turkish's four i's, and Greek's three sigmas
MentionId = Annotated[str, Field(pattern=rf"^({'|'.join(SORTS)}):[0-9a-f]{{8}}(-[0-9a-f]{{4}}){{3}}-[0-9a-f]{{12}}$")]


def _term(text: str) -> str:
    if len(text.strip()) < 2:
        raise ValueError("Must have at least 2 characters")
    return text


class Terms(Input):
    terms: list[Annotated[str, Field(max_length=200), AfterValidator(_term)]] = Field(min_length=1, max_length=20)


@dataclass(frozen=True)
class Mention:
    id: str  # what to include in an erasure
    what: str
    scope: str | None
    excerpt: str
    hold: str | None = None  # a warning, if a legal hold covers it or somebody whom it names


@cache
def _with_any_accent(letter: str) -> str:
    latin = map(chr, (*range(0x41, 0x250), *range(0x1E00, 0x1F00)))
    return "".join(each for each in latin if unicodedata.normalize("NFD", each)[0].lower() == letter)


def loose_pattern(terms: Sequence[str]) -> str:
    """Returns a regex, for PostgreSQL and Python, that ignores accents, apostrophes, spacing and JSON escapes.

    Each letter's cases are spelt out, since what PostgreSQL folds depends on the database's locale.
    """

    def character(each: str) -> str:
        if alike := next((group for group in _ALIKE if each in group), None):
            return f"[{alike}]"
        if each.isascii() and each.isalpha():
            return f"[{_with_any_accent(each.lower())}][\u0300-\u036f]*"
        if len(cases := {form for form in (each, each.lower(), each.upper(), each.title()) if len(form) == 1}) > 1:
            return f"[{''.join(sorted(cases))}]"
        return r"\\?" * (each in '"\\') + ("\\" + each if each.isascii() and not each.isalnum() else each)

    plain = (re.sub("(?<=[A-Za-z])[\u0300-\u036f]+", "", unicodedata.normalize("NFD", term)) for term in terms)
    forms = {form for term in plain for form in (unicodedata.normalize("NFC", term), term)}
    gap = "(?:[\\s\xa0\u2000-\u200a\u202f\u205f\u3000]|\\\\[nrt])+"
    return "|".join(gap.join("".join(map(character, word)) for word in form.split()) for form in sorted(forms))


def search_mentions(asked: Terms, *, actor: Actor) -> tuple[list[Mention], bool]:
    """Searches every scope and version, ignoring case. Returns the mentions, and whether there are more."""
    actor.require_compliance()
    found = _search(loose_pattern(asked.terms), ErasurePlan())
    record("erasure.searched", None, actor=actor, terms=len(asked.terms), found=len(found))
    return found[:MOST], len(found) > MOST


def search_reference(subject: Subject | None, *, actor: Actor) -> tuple[list[Mention], bool]:
    """Finds a subject's own reference in text that erasing them would leave, and says whether there is more."""
    actor.require_compliance()
    if subject is None or subject.is_unnamed:
        return [], False
    widen(plan := ErasurePlan(subject=subject), derived=True)
    found = _search(_reference_pattern(subject.ref), plan)
    return found[:MOST], len(found) > MOST


def _reference_pattern(ref: str) -> str:
    """Matches the whole reference, so that c-1 is found neither in c-10 nor inside an id."""
    return rf"(?:(?<![A-Za-z0-9_-])|(?<=\\[nrt])){re.escape(ref)}(?![A-Za-z0-9_]|[.:-][A-Za-z0-9])"


def _search(pattern: str, taken: ErasurePlan) -> list[Mention]:
    found = dict[str, Mention]()
    held = [(hold, _reference_pattern(hold.subject.ref)) for hold in standing_holds() if hold.subject]
    for place in (each for each in PLACES if each.searched):
        texts = {f"{name}_text": Cast(name, TextField()) for name in place.searched}
        matching = Q(*((f"{name}__iregex", pattern) for name in texts), _connector=Q.OR)
        rows = place.model._base_manager.annotate(**texts).filter(matching)
        if taken.subject:
            rows = rows.exclude(pk__in=place.holding(taken).values("pk"))
        rows = rows.order_by(place.column).distinct(place.column)
        scope = ["scope__level", "scope__name"] if hasattr(place.model, "scope") else []
        for row in rows.values(place.column, *texts, *scope)[: MOST + 1]:
            key, said = f"{place.sort}:{row[place.column]}", [row[name] or "" for name in texts]
            address = "/".join(row[name] for name in scope if row[name]) or None
            named = (hold for hold, ref in held if re.search(ref, "\n".join(said), re.IGNORECASE))
            warning = next((f"It names {hold.on}, who is under a legal hold." for hold in named), None)
            found.setdefault(key, Mention(key, SORTS[place.sort], address, _excerpt(said, pattern), warning))
    return _with_holds(list(found.values()))


def _with_holds(mentions: list[Mention]) -> list[Mention]:
    held = held_among([each.id for each in mentions]) if mentions else {}
    warnings = {key: f"The legal hold on {hold.on} covers it, so it cannot be erased." for key, hold in held.items()}
    return [replace(each, hold=warnings.get(each.id, each.hold)) for each in mentions]


def written_beside(subject: Subject | None) -> list[Mention]:
    """Returns general entries from cards that named the subject's session or read, for a person to judge."""
    cards = CardSubject.objects.filter(subject=subject, purpose="").values("card")
    written = Entry.history.filter(card_id__in=cards).values("id")
    entries = Entry.objects.filter(id__in=written, subject=None).select_related("scope").order_by("created_at")
    what = "An entry from a card that named their session or memory"
    return [Mention(f"entries:{each.id}", what, str(each.scope), each.text[: 4 * MARGIN]) for each in entries[:MOST]]


def require_existing(mention_ids: Collection[str]) -> None:
    wanted = set(mention_ids)
    for place in (each for each in PLACES if each.searched):
        ids = [row_id for sort, _, row_id in (each.partition(":") for each in wanted) if sort == place.sort]
        rows = place.model._base_manager.filter(**{f"{place.column}__in": ids})
        wanted -= {f"{place.sort}:{each}" for each in rows.values_list(place.column, flat=True)}
    if wanted:
        raise NotFound(f"mention ({min(wanted)})")


def covered_by(plan: ErasurePlan) -> set[str]:
    """Returns the ids of the mentions that the plan erases in any case."""
    rows = ((place, place.holding(plan).values_list(place.column, flat=True)) for place in PLACES if place.searched)
    named = (f"{sort}:{each}" for sort in SORTS for each in plan[sort])
    return {*named, *(f"{place.sort}:{each}" for place, ids in rows for each in ids)}


def _sentences_in(column: str) -> list[str]:
    """Returns the sentences in a JSON column. A shorter value is left out, since it needs its field's name."""
    found = list[str]()
    with suppress(ValueError, RecursionError):  # plain text
        json.loads(column, object_hook=lambda fields: found.extend(filter(_is_sentence, fields.values())))
    return found


def _is_sentence(value: object) -> bool:
    return isinstance(value, str) and len(value.split()) > 2


def _excerpt(columns: Sequence[str], pattern: str) -> str:
    texts = (*(each for column in columns for each in _sentences_in(column)), *columns)
    match = next(filter(None, (re.search(pattern, each, re.IGNORECASE) for each in texts)), None)
    text = match.string if match else columns[0]
    start, end = (max(match.start() - MARGIN, 0), match.end() + MARGIN) if match else (0, 2 * MARGIN)
    return "…" * (start > 0) + " ".join(text[start:end].split()) + "…" * (end < len(text))
