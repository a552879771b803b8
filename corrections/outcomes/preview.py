"""Shows a card's impact to an approver, with the questions and texts that they may still read."""

from dataclasses import dataclass
from typing import Any

from corrections.cards.permissions import CardPermissions
from corrections.checks.impact import Item, Pointer, impact_of
from corrections.models import Card, CaseKind
from corrections.replay.coverage import case_about
from memgov.core.errors import Forbidden
from memgov.gateway.questions import questions_of
from memgov.store.passages import passages_of
from memgov.store.queries import Subjects, may_see, versions_at
from memgov.tenancy.actor import Actor


@dataclass(frozen=True)
class ChangedAnswer:
    question: str
    count: int
    before: list[str]
    after: list[str]
    displaced: list[str]
    case: dict[str, Any] | None  # what one click adds to the card


def changed_answers(card: Card, *, actor: Actor) -> list[ChangedAnswer]:
    if not CardPermissions(card, actor).is_approver:
        raise Forbidden("not_approver", f"Only the approvers of {card.scope} see the questions that were asked of it.")
    impact = impact_of(card)
    items: list[Item] = impact.items if impact and not card.erased_at else []
    asked = questions_of(card.scope).filter(id__in=[read for item in items for read in item["reads"]])
    kept = {str(read): (text, subject) for read, text, subject in asked.values_list("id", "question", "subject")}
    changes, pointers = card.current.changes, [each for item in items for each in (*item["before"], *item["after"])]
    named = [changes[each["change"]] if "change" in each else each for each in pointers]
    history = versions_at((each["entry"], each["version"]) for each in named if "entry" in each)

    def text_at(pointer: Pointer) -> str:
        change: Any = changes[pointer["change"]] if "change" in pointer else pointer
        version = history.get((change.get("entry"), change.get("version")))
        if version and not may_see(version, actor, Subjects.ANY):
            return ""
        text: str = change.get("text") or (version.text if version else "")
        return next((p.text for p in passages_of(text) if p.line == pointer["line"]), "") if "line" in pointer else text

    answers = []
    for item in items:
        if reads := [kept[read] for read in item["reads"] if read in kept]:
            before, after, displaced = (
                list(filter(None, map(text_at, side))) for side in (item["before"], item["after"], item["displaced"])
            )
            question, subject = reads[0]
            case = None if subject else _case_for(question, before, after, displaced)  # a case is not tied to them
            case = case and case | {"top": item["top"]}
            answers.append(ChangedAnswer(question, len(reads), before, after, displaced, case))
    return answers


def _case_for(question: str, before: list[str], after: list[str], displaced: list[str]) -> dict[str, Any] | None:
    """Drafts a case that protects the entry which is pushed out, or else one that expects the new best answer."""
    if not (wanted := [*displaced, *after]):
        return None
    kind = CaseKind.KNOWN_GOOD if wanted[0] in before else CaseKind.CORRECTED
    case = case_about(wanted[0], unlike=[] if wanted[0] in before else before)
    return case and case | {"kind": kind.value, "question": question}
