"""Finds which entries a golden set protects, and drafts cases that would protect more."""

import re
from collections.abc import Sequence
from typing import Any

from corrections.models import UNDECIDED, Card, CaseKind
from corrections.models.case import DEFAULT_TOP
from corrections.queries import golden_set
from corrections.replay.assertions import holds, values_of
from corrections.replay.cases import ReplayCase, replay_cases_of
from memgov.gateway.index import index_of
from memgov.gateway.ranking import Question, rank
from memgov.gateway.search import Search
from memgov.store import embedder
from memgov.store.models import Entry, Scope

NEIGHBOURS = 12
DRAFTS = 3


def _looks_for(replay_case: ReplayCase, entry: Entry) -> bool:
    wanted = (each for each in replay_case.assertions if not each["type"].startswith("not-"))
    singly = ({"type": re.sub("-(any|all)$", "", each["type"]), "value": v} for each in wanted for v in values_of(each))
    return any(holds(assertion, entry.text) for assertion in singly)


def uncovered(scope: Scope) -> list[Entry]:
    """Returns the entries that no case covers. A case covers one if it is served it and looks for its words."""
    index = index_of(scope, embedder.current())
    replay_cases = replay_cases_of(golden_set([scope]))
    covered = {
        entry.id
        for replay_case in replay_cases
        for entry in replay_case.served([index])
        if _looks_for(replay_case, entry)
    }
    return [entry for entry in index.entries if entry.id not in covered and not (entry.is_expired or entry.subject)]


def draft_case(entry: Entry) -> dict[str, Any] | None:
    """Drafts a known-good case that asks about the start of the entry's first sentence and looks for its end."""
    words = list(re.finditer(r"\S+", re.split(r"(?<=[.!?。])\s|\n", entry.text.strip()[:400])[0]))
    if len(words) < 4:
        return None
    cut = max(len(words) // 2, len(words) - 5)
    sentence = words[0].string
    start, end = sentence[: words[cut - 1].end()].rstrip(",;:"), sentence[words[cut].start() :].rstrip(".!?")
    assertions = [{"type": "icontains", "value": end}]
    return (
        {"kind": CaseKind.KNOWN_GOOD.value, "question": f"{start} …?", "assert": assertions, "top": DEFAULT_TOP}
        if end
        else None
    )


def drafts_for(card: Card) -> list[dict[str, Any]]:
    """Drafts cases that pass today for the card's nearest entries, where no case looks for them yet."""
    revision = card.current
    text = next((change["text"][:2000] for change in revision.changes if change.get("text")), None)
    if text is None:
        return []
    index = index_of(card.scope, embedder.current())
    in_doubt = {each["entry"] for each in revision.comparison.related if each["relation"] != "similar"}
    replay_cases: Sequence[ReplayCase] = [
        *replay_cases_of(golden_set([card.scope])),
        *(_replay_case(case, card) for case in revision.cases),
    ]
    hits = rank([index], Question(text), Search.model_construct(query=text, limit=NEIGHBOURS)).hits
    # An entry that a waiting card would change is in doubt, so it is not known to be good.
    waiting = Card.objects.filter(
        scope=card.scope, state__in=UNDECIDED, current__entries__overlap=[hit.entry.id for hit in hits]
    )
    in_doubt |= {str(entry) for entries in waiting.values_list("current__entries", flat=True) for entry in entries}
    drafts = []
    for hit in hits:
        entry = hit.entry
        if str(entry.id) in in_doubt or any(_looks_for(replay_case, entry) for replay_case in replay_cases):
            continue
        if (draft := draft_case(entry)) and entry in _replay_case(draft, card).served([index]):
            drafts.append(draft)
        if len(drafts) == DRAFTS:
            break
    return drafts


def _replay_case(case: dict[str, Any], card: Card) -> ReplayCase:
    return ReplayCase("", case["kind"], "card", card.scope_id, case["question"], case["assert"], case["top"])
