"""Finds the statements of a stored text that a source's new edition no longer bears out."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

from corrections.comparison.inference import Models
from corrections.comparison.support import ON_TOPIC, Excerpt, Judgement, Search, excerpts_for, judge_statement
from corrections.sources.judging import is_at_odds

STATEMENTS_CHECKED = 200  # of one entry
NEAR = 0.5  # the closeness below which a source is not about a statement at all
SAME_MATTER = 0.6  # and the closeness from which a first edition is expected to support it
GONE = "The source said this before, and no longer does."
DIFFERS = "The source speaks of this matter, and does not say this."


@dataclass(frozen=True)
class Drift:
    statement: int
    judgement: Judgement  # by the new edition
    reason: str
    old: Excerpt | None  # what the previous edition said


def drift_in(
    text: str, search: Search, search_before: Search | None, models: Models, doubted: int | None = None
) -> Drift | None:
    """Returns the text's worst statement, if any is at odds with the new edition or has lost its support.

    `doubted` is a statement that the previous edition did not support either. It stays listed until one does.
    """
    found = list(_drifts(text, search, search_before, models, doubted))
    return min(found, key=lambda each: each.judgement.result != "contradicted", default=None)


def _drifts(
    text: str, search: Search, search_before: Search | None, models: Models, doubted: int | None
) -> Iterator[Drift]:
    earlier = excerpts_for(text, search_before or (lambda _: []))
    pairs = islice(zip(excerpts_for(text, search), earlier, strict=True), STATEMENTS_CHECKED)
    for number, ((statement, now), (_, then)) in enumerate(pairs):
        if number != doubted and not any(each.closeness >= NEAR for each in (*now[:1], *then[:1])):
            continue
        judgement = judge_statement(statement, text, now, models)
        if judgement.result == "supported":
            continue
        before = judge_statement(statement, text, then, models)
        old = before.excerpt if before.excerpt and before.excerpt.closeness >= NEAR else None
        is_rewritten = old is not None and all(old.sentence != each.sentence for each in now)
        if is_at_odds(judgement):
            yield Drift(number, judgement, judgement.reason, old)
        elif old and is_rewritten and (before.result == "supported" or old.closeness >= ON_TOPIC):
            yield Drift(number, judgement, GONE, old)
        elif number == doubted:
            yield Drift(number, judgement, judgement.reason, old)
        elif search_before is None and now and now[0].closeness >= SAME_MATTER:
            yield Drift(number, judgement, DIFFERS, None)
