"""Judges a text against all the sources of a scope, and says where each judgement rests."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from itertools import islice, product
from typing import Literal, NotRequired, TypedDict

from corrections.comparison.inference import Models
from corrections.comparison.sentences import statements_of
from corrections.comparison.support import (
    DROPS_CONDITION,
    NOT_FOUND,
    ON_TOPIC,
    Judgement,
    excerpts_for,
    judge_statement,
    removed_statements,
)
from corrections.models import Edition
from corrections.sources.editions import searcher_of
from memgov.store.conditions import Condition

MOST_PLACES = 8
SOURCES_READ = 3  # for each statement: those with the nearest sentences
WORTH_SHOWING = 0.45  # the closeness from which the nearest passage is shown beside a statement that was not found
DISPUTED = "The sources disagree: one supports this, and another does not."
REMOVED = "The card takes away something that the source still says."


class Citation(TypedDict):
    passage: str
    marks: dict[str, list[int]]  # where the words that differ start and end, in "ours" and in "theirs"


class Judged(TypedDict):
    """This is what the sources say of one statement. It holds no text of either side."""

    statement: int  # its position in `statements_of` the text
    result: Literal["supported", "contradicted", "not_found", "disputed", "removed"]
    reason: str
    citations: list[Citation]
    suppliers: list[str]  # of the editions that support it
    change: NotRequired[int]


def marks_of(judgement: Judgement) -> dict[str, list[int]]:
    assert judgement.excerpt
    sides = {
        "ours": (judgement.statement, judgement.ours),
        "theirs": (judgement.excerpt.passage.text, judgement.theirs),
    }
    marks = {}
    for side, (text, words) in sides.items():
        start = max(text.find(judgement.excerpt.sentence), 0) if side == "theirs" else 0
        if words and (at := text.find(words, start)) >= 0:
            marks[side] = [at, at + len(words)]
    return marks


def _citations(judgements: Sequence[Judgement]) -> list[Citation]:
    shown = (each for each in judgements if each.result != "not_found" or _closeness(each) >= WORTH_SHOWING)
    return [Citation(passage=str(each.excerpt.passage.id), marks=marks_of(each)) for each in shown if each.excerpt]


def _closeness(judgement: Judgement) -> float:
    return judgement.excerpt.closeness if judgement.excerpt else 0


def is_at_odds(judgement: Judgement) -> bool:
    """Says whether the source speaks against the statement, and does not merely fail to support it."""
    return judgement.result == "contradicted" or judgement.reason == DROPS_CONDITION


def with_condition(statement: str, applies: Condition) -> list[str]:
    """Returns the statement as a document would make it of each place where it applies."""
    if not applies:
        return []
    first, _, rest = statement.partition(" ")
    said = f"{first.lower() if first.istitle() else first} {rest}"
    places = (
        " ".join(v.upper() if len(v) <= 3 else v.title() for v in values) for values in product(*applies.values())
    )
    return [
        f"In the {place}, {said}" if place.isupper() else f"For {place}, {said}"
        for place in islice(places, MOST_PLACES)
    ]


class SourceJudge:
    """Holds the editions that a scope's text is judged against. Make it, and use it, outside a transaction."""

    def __init__(self, editions: Sequence[Edition], models: Models) -> None:
        self.models = models
        self._searches = {edition: searcher_of(edition, models) for edition in editions}

    def judge(self, text: str, skipping: Collection[str] = (), applies: Condition = None) -> Iterator[Judged]:
        """Judges each statement. One with a condition must hold in each place that it names."""
        for plain in self._judge(text, skipping):
            statement = statements_of(text)[plain["statement"]] if applies else ""
            placed = [each for said in with_condition(statement, applies) for each in islice(self._judge(said), 1)]
            against = [each for each in placed if each["result"] in ("contradicted", "disputed")]
            # What a source says of everywhere holds in one place too, unless it says otherwise of that place.
            is_borne_out = placed and all(each["result"] == "supported" for each in placed)
            if found := against[0] if against else placed[0] if is_borne_out else None:
                for cited in found["citations"]:
                    cited["marks"].pop("ours", None)  # which are places in the other wording
            yield found | {"statement": plain["statement"]} if found else plain

    def _judge(self, text: str, skipping: Collection[str] = ()) -> Iterator[Judged]:
        found = [excerpts_for(text, search) for search in self._searches.values()]
        for number, nearest in enumerate(zip(*found, strict=True)):
            if (statement := nearest[0][0]) in skipping:
                continue
            ranked = sorted(
                (
                    (excerpts, edition)
                    for (_, excerpts), edition in zip(nearest, self._searches, strict=True)
                    if excerpts
                ),
                key=lambda each: -each[0][0].closeness,
            )
            read = ranked[:1] + [each for each in ranked[1:SOURCES_READ] if each[0][0].closeness >= ON_TOPIC]
            judged = {edition: judge_statement(statement, text, excerpts, self.models) for excerpts, edition in read}
            yield _combined(number, judged)

    def removed(self, old: str, remaining: Sequence[str]) -> Iterator[Judged]:
        """Yields each statement of an old text that a source still makes, and that the remaining texts do not."""
        statements, lost = statements_of(old), dict[str, Judgement]()
        for search in self._searches.values():
            if any(each.closeness >= WORTH_SHOWING for statement in statements for each in search(statement)[:1]):
                lost |= {each.statement: each for each in removed_statements(old, remaining, search, self.models)}
        for statement, judgement in lost.items():
            citations = _citations([replace(judgement, ours="", theirs="")])
            yield Judged(
                statement=statements.index(statement),
                result="removed",
                reason=REMOVED,
                citations=citations,
                suppliers=[],
            )


def _combined(number: int, by_edition: dict[Edition, Judgement]) -> Judged:
    supporting = {edition: each for edition, each in by_edition.items() if each.result == "supported"}
    against = sorted(filter(is_at_odds, by_edition.values()), key=lambda each: each.result != "contradicted")
    suppliers = sorted({str(edition.supplier_id) for edition in supporting})
    if supporting and against:
        citations = _citations([next(iter(supporting.values())), against[0]])
        return Judged(statement=number, result="disputed", reason=DISPUTED, citations=citations, suppliers=suppliers)
    first = [*supporting.values(), *against, *by_edition.values(), Judgement("", "not_found", NOT_FOUND)][0]
    return Judged(
        statement=number, result=first.result, reason=first.reason, citations=_citations([first]), suppliers=suppliers
    )
