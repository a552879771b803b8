"""Gives a drafted change the evidence that a person would have to write: its source, and its cases."""

from collections.abc import Iterator
from difflib import SequenceMatcher
from typing import Any
from uuid import uuid4

import regex
from django.utils import timezone

from corrections.checks.run import editions_of
from corrections.comparison.inference import Models
from corrections.comparison.sentences import sentences_of
from corrections.comparison.support import DROPS_CONDITION
from corrections.comparison.values import values_in
from corrections.models import CaseKind, Passage, Revision
from corrections.models.case import DEFAULT_TOP
from corrections.replay.cases import ReplayCase, overlay_of
from corrections.replay.coverage import cases_near
from corrections.replay.questions import question_about
from corrections.sources.judging import SourceJudge
from memgov.core.tenant import in_tenant
from memgov.gateway.index import index_of
from memgov.store.models import Entry, Scope
from memgov.store.subjects import about_of

FURTHEST = 20  # the lowest place at which the real question may find the new text, and still be the case


def changed_sentence(old: str, new: str) -> str:
    return next((each for each in sentences_of(new) if each not in old), new)


def bearing_passage(scope: Scope, statement: str, models: Models | None) -> Passage | None:
    """Returns the passage of the scope's sources that supports the statement, or else one that speaks against it."""
    with in_tenant(scope.tenant_id):
        editions = editions_of(scope.id)
    if not (editions and models):
        return None
    for judged in SourceJudge(editions, models).judge(statement):
        if judged["citations"] and (judged["result"] != "not_found" or judged["reason"] == DROPS_CONDITION):
            with in_tenant(scope.tenant_id):
                passages = Passage.objects.select_related("edition__source").defer("vectors", "edition__content")
                return passages.get(id=judged["citations"][0]["passage"])
    return None


def cite(passage: Passage, *, with_heading: bool) -> dict[str, Any]:
    """Returns a card's source fields. A heading is the source's text, so it is for a proposer who may read that."""
    edition = passage.edition
    where = [edition.source.name, f"edition {edition.number}", with_heading and passage.heading]
    where.append(f"page {passage.page}" if passage.page else "")
    return {"source": f"Checked against {', '.join(each for each in where if each)}", "checked_at": timezone.now()}


def cases_for(scope: Scope, change: dict[str, Any], entry: Entry | None, old: str, new: str, asked: str) -> list[Any]:
    """Returns the corrected case, and from the nearest entries any other kind that the scope requires."""
    cases = [_corrected_case(scope, change, entry, old, new, asked)]
    wanted = [kind for kind in (CaseKind.BOUNDARY, CaseKind.KNOWN_GOOD) if kind in scope.require]
    old_values = [each for each in values_in(old) if not each.is_in(values_in(new))]
    near = cases_near(scope, new, but={str(entry.id)} if entry else set(), known=[]) if wanted else []
    sound = (
        each for each in near if not any(value.is_in(values_in(each["assert"][0]["value"])) for value in old_values)
    )
    return cases + [case | {"kind": kind.value} for kind, case in zip(wanted, sound, strict=False)]


def _corrected_case(scope: Scope, change: dict[str, Any], entry: Entry | None, old: str, new: str, asked: str) -> Any:
    """Asks the real question, and looks for the fewest new words that its answer lacks today."""
    before = index_of(scope)
    after = before.under(overlay_of(Revision(id=uuid4(), changes=[change], created_at=timezone.now()), scope))
    sentence, about = changed_sentence(old, new), frozenset(filter(None, [about_of(entry)] if entry else []))
    question, top = sentence, DEFAULT_TOP
    for question in filter(None, [asked, question_about(changed_sentence(new, old) or sentence), sentence]):
        case = ReplayCase("", "", "card", scope.id, question, [], FURTHEST, about)
        if places := [place for place, each in enumerate(case.served([after]), 1) if new in each.text]:
            top = max(top, places[0] + 1)
            break
    served = "\n".join(each.text for each in case.served([before])).casefold()
    phrase = next((each for each in _new_phrases(old, new) if each.casefold() not in served), sentence)
    assertions = [{"type": "icontains", "value": phrase}]
    return {"kind": CaseKind.CORRECTED.value, "question": question, "assert": assertions, "top": top}


def _new_phrases(old: str, new: str) -> Iterator[str]:
    """Yields the words that are new in a text, and then the same with more and more of their neighbours."""
    words = list(regex.finditer(r"\S+", new))
    steps = SequenceMatcher(None, old.split(), new.split(), autojunk=False).get_opcodes()
    first, last = next(((c, d) for step, _, _, c, d in steps if step != "equal"), (0, len(words)))
    if value := next((each for each in values_in(new) if not (each.is_implied or each.is_in(values_in(old)))), None):
        span = range(value.start, value.start + len(value.text))
        inside = [at for at, word in enumerate(words) if word.start() in span or word.end() - 1 in span]
        first, last = (inside[0], inside[-1] + 1) if inside else (first, last)
    for reach in range(first == last, len(words)):
        phrase = new[words[max(first - reach, 0)].start() : words[min(last + reach, len(words)) - 1].end()]
        if len(phrase := phrase.strip(".,;:!?")) > 2:
            yield phrase
