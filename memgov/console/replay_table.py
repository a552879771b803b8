"""A replay's results with their texts filled in, as far as the viewer may read them."""

from dataclasses import dataclass
from typing import Any

from django.db.models import QuerySet

from corrections.models import Case, CaseKind, Replay
from corrections.queries import is_shown_to
from corrections.queries.subjects import lacking_basis
from corrections.replay.results import Outcome, Result, blocks
from corrections.replay.runners import describe_runner
from memgov.console.wording import demand
from memgov.store.queries import ids_of, readable_scopes, scopes_approved_by, versions_at
from memgov.tenancy.actor import Actor

MAX_QUIET_ROWS = 100
ERASED = "(erased)"


@dataclass(frozen=True)
class Side:
    passed: bool
    unmet: list[str]
    served: list[tuple[str, bool]]  # each text, and whether it is the card's
    answers: list[str]  # the agent's or the model's, for approvers


@dataclass(frozen=True)
class Row:
    label: str
    question: str | None  # None if it is erased, or is not the viewer's to read
    demands: list[str]
    before: Side
    after: Side
    blocks: bool
    remark: str
    case: str


@dataclass(frozen=True)
class ReplayTable:
    replay: Replay
    rows: list[Row]  # the card's own cases, and any other whose result needs a look
    quiet: list[Row]  # golden cases that pass before and after
    quiet_count: int
    is_behind: bool
    note: str


def replay_table(replay: Replay, *, actor: Actor) -> ReplayTable:
    results: list[Result] = replay.results
    quiet = [each for each in results if _is_quiet(each)]
    loud = sorted((each for each in results if not _is_quiet(each)), key=lambda each: not blocks(each))
    shown = loud + quiet[:MAX_QUIET_ROWS]

    readable = {str(replay.scope_id), *map(str, ids_of(readable_scopes, actor))}
    cases: dict[str, tuple[str, Any]] = {
        str(case.id): (case.question, case.assertions)
        for case in _readable_cases(actor).filter(id__in=[r["case"] for r in shown])
    }
    changes = replay.revision.changes if replay.revision else []
    cases |= {
        case["id"]: (case["question"], case["assert"]) for case in (replay.revision.cases if replay.revision else [])
    }
    answers = replay.answers if replay.scope_id in ids_of(scopes_approved_by, actor) else {}
    served = [item for each in shown for side in (each["before"], each["after"]) for item in side["served"]]
    named = [(each["entry"], each["version"]) for each in (*served, *changes) if "entry" in each]
    history = versions_at(named)

    def text_of(item: dict[str, Any]) -> str:
        if "change" in item and not changes:
            return ERASED
        item = changes[item["change"]] if "change" in item else item
        if "text" in item:
            return str(item["text"])
        version = history[item["entry"], item["version"]]
        return ERASED if version.erased_at else str(version.text)

    def row(result: Result) -> Row:
        visible = result["scope"] in readable and result["case"] in cases
        question, assertions = cases.get(result["case"], ("", []))
        demands = [demand(each) for each in assertions] if visible else []

        def side(outcome: Outcome, phase: str) -> Side:
            if not visible:
                return Side(outcome["passed"], [], [], [])
            texts = [(text_of(item), "change" in item) for item in outcome["served"]]
            return Side(
                outcome["passed"],
                [demands[number] for number in outcome["unmet"]],
                texts,
                answers.get(result["case"], {}).get(phase, []),
            )

        origin = {"card": "on this card", "golden": "golden set", "retiring": "retired by this card"}[result["origin"]]
        label = f"{CaseKind(result['kind']).label}, {origin}"
        sides = side(result["before"], "before"), side(result["after"], "after")
        return Row(
            label,
            question if visible else None,
            demands,
            *sides,
            blocks(result),
            _remark(result) if replay.revision else "",
            result["case"],
        )

    rows = [row(each) for each in shown]
    is_behind = replay.heads.get(str(replay.scope_id)) != replay.scope.head
    return ReplayTable(replay, rows[: len(loud)], rows[len(loud) :], len(quiet), is_behind, describe_runner(replay))


def _readable_cases(actor: Actor) -> QuerySet[Case]:
    return Case.objects.filter(is_shown_to(actor), erased_at=None).exclude(receipt__card__in=lacking_basis())


def _is_quiet(result: Result) -> bool:
    return result["origin"] == "golden" and result["before"]["passed"] and result["after"]["passed"]


def _remark(result: Result) -> str:
    if result["origin"] == "retiring":
        return "The card retires this case, so it does not count."
    if blocks(result):
        return "The card breaks this case." if result["before"]["passed"] else "The card does not fix this case."
    if not result["after"]["passed"]:
        return "This case was already failing, so it does not block the card."
    return ""
