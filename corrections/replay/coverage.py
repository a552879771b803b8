"""Finds which entries a golden set protects, and drafts cases that would protect more."""

import re
from collections.abc import Sequence
from typing import Any

from django.db.models import Q

from corrections.comparison.sentences import sentences_of
from corrections.comparison.values import values_in
from corrections.models import UNDECIDED, Card, Case, CaseKind
from corrections.models.case import DEFAULT_TOP
from corrections.queries import golden_set
from corrections.replay.assertions import holds, values_of
from corrections.replay.cases import ReplayCase, replay_cases_of
from corrections.replay.questions import question_about
from memgov.gateway.index import index_of
from memgov.gateway.question import Question
from memgov.gateway.questions import questions_of
from memgov.gateway.ranking import rank
from memgov.gateway.search import Search
from memgov.store.models import Entry, Scope

NEIGHBOURS = 12
DRAFTS = 3
REAL_QUESTIONS = 300  # of those kept, the latest


def _looks_for(replay_case: ReplayCase, entry: Entry) -> bool:
    wanted = (each for each in replay_case.assertions if not each["type"].startswith("not-"))
    singly = ({"type": re.sub("-(any|all)$", "", each["type"]), "value": v} for each in wanted for v in values_of(each))
    return any(holds(assertion, entry.text) for assertion in singly)


def uncovered(scope: Scope) -> list[Entry]:
    """Returns the entries that no case covers. A case covers one if it is served it and looks for its words."""
    index = index_of(scope)
    replay_cases = replay_cases_of(golden_set([scope]))
    covered = {
        entry.id
        for replay_case in replay_cases
        for entry in replay_case.served([index])
        if _looks_for(replay_case, entry)
    }
    return [entry for entry in index.entries(Q(subject=None)) if entry.id not in covered]


def draft_case(entry: Entry) -> dict[str, Any] | None:
    return case_about(entry.text)


def case_about(text: str, unlike: Sequence[str] = ()) -> dict[str, Any] | None:
    """Drafts a known-good case: a question that a sentence answers, and words of it that no text in `unlike` has."""
    sentences = (each for each in sentences_of(text[:2000]) if not any(each in other for other in unlike))
    sentence = next(sentences, "")
    words = list(re.finditer(r"\S+", sentence))
    if len(words) < 3:
        return None
    value = next((each for each in values_in(sentence) if not each.is_implied), None)
    last = max(sum(word.start() < value.start + len(value.text) for word in words) if value else len(words), 3)
    answer = sentence[words[max(last - 4, 1)].start() : words[last - 1].end()].strip(".,;:!?。")
    answer = sentence if any(answer in other for other in unlike) else answer
    question = question_about(sentence) or f"{sentence[: words[len(words) // 2].start()]}…?"
    case = {"question": question, "assert": [{"type": "icontains", "value": answer}], "top": DEFAULT_TOP}
    return {"kind": CaseKind.KNOWN_GOOD.value, **case} if answer and answer in text else None


def drafts_for(card: Card, *, with_real_questions: bool = False) -> list[dict[str, Any]]:
    """Drafts cases that pass today for the card's nearest entries, where no case looks for them yet."""
    revision = card.current
    text = next((change["text"][:2000] for change in revision.changes if change.get("text")), None)
    if text is None:
        return []
    in_doubt = {each["entry"] for each in revision.comparison.related if each["relation"] != "similar"}
    known = [*replay_cases_of(golden_set([card.scope])), *(_replay_case(case, card.scope) for case in revision.cases)]
    return cases_near(card.scope, text, but=in_doubt, known=known, with_real_questions=with_real_questions)


def cases_near(
    scope: Scope, text: str, *, but: set[str], known: Sequence[ReplayCase], with_real_questions: bool = False
) -> list[dict[str, Any]]:
    """Drafts cases that pass today for the entries nearest to a text, except those that a `known` case looks for."""
    index = index_of(scope)
    hits = rank([index], Question(text), Search.model_construct(query=text, limit=NEIGHBOURS, rerank=False)).hits
    # An entry that a waiting card would change is in doubt, so it is not known to be good.
    waiting = Card.objects.filter(
        scope=scope, state__in=UNDECIDED, current__entries__overlap=[hit.entry.id for hit in hits]
    )
    but = but | {str(entry) for entries in waiting.values_list("current__entries", flat=True) for entry in entries}
    asked = questions_of(scope).filter(subject="", limit__isnull=False).values_list("entries", "question")
    real = (
        {entries[0]: question for entries, question in asked[:REAL_QUESTIONS] if entries} if with_real_questions else {}
    )
    drafts = []
    for hit in hits:
        entry = hit.entry
        if str(entry.id) in but or any(_looks_for(replay_case, entry) for replay_case in known):
            continue
        if (draft := draft_case(entry)) and entry.id in real:
            draft["question"] = real[entry.id]
        if draft and entry in _replay_case(draft, scope).served([index]):
            drafts.append(draft)
        if len(drafts) == DRAFTS:
            break
    return drafts


def _replay_case(case: dict[str, Any], scope: Scope) -> ReplayCase:
    return ReplayCase.of("", case, "card", scope.id)


def outdated_cases(entry: Entry, mended: str) -> list[str]:
    """Returns the golden cases that look for the entry's old wording, and so would fail the replay.

    A case that another entry satisfies may be about that one, so it stays unless it came with this entry alone.
    """

    def passes(case: Case, text: str) -> bool:
        return all(holds(each, text) for each in case.assertions)

    def came_with_entry(case: Case) -> bool:
        return [each["entry"] for each in case.receipt.versions] == [str(entry.id)]

    others = Entry.objects.live().filter(scope=entry.scope_id).exclude(id=entry.id).values_list("text", flat=True)
    return [
        str(case.id)
        for case in golden_set([entry.scope])
        if passes(case, entry.text)
        and not passes(case, mended)
        and (came_with_entry(case) or not any(passes(case, text) for text in others))
    ]
