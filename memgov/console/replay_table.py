"""A replay's results are shown with only the texts that the viewer may read."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

from django.db.models import QuerySet

from corrections.models import Case, CaseKind, Replay
from corrections.queries import is_shown_to
from corrections.queries.subjects import lacking_basis
from corrections.replay.results import Outcome, Result, blocks
from corrections.replay.runners import describe_runner
from memgov.console.wording import assertion_in_words
from memgov.store.models import Scope
from memgov.store.queries import ids_of, readable_scopes, scopes_approved_by, versions_at
from memgov.tenancy.actor import Actor

MAX_PASSING_ROWS = 100
ERASED = "(erased)"


@dataclass(frozen=True)
class CaseOutcome:
    passed: bool
    unmet: list[str]
    served: list[tuple[str, bool]]  # each text, and whether it is the card's
    answers: list[str]  # the agent's or the model's, for approvers
    opposed: Collection[str] = ()  # the served texts that contradict the card


@dataclass(frozen=True)
class ToSettle:
    """A golden case that a card breaks is settled by editing the card, or by retiring the case in its own scope."""

    elsewhere: bool
    scope: Scope | None  # None if the viewer is not to know of it
    is_retired: bool


@dataclass(frozen=True)
class CaseRow:
    label: str
    question: str | None  # None if it is erased, or is not the viewer's to read
    assertion_texts: list[str]
    before: CaseOutcome
    after: CaseOutcome
    blocks: bool
    remark: str
    case: str
    to_settle: ToSettle | None


@dataclass(frozen=True)
class ReplayTable:
    replay: Replay
    rows: list[CaseRow]  # the card's own cases, and any other whose result needs a look
    passing: list[CaseRow]  # golden cases that pass before and after
    passing_count: int
    is_outdated: bool
    note: str


def replay_table(replay: Replay, *, actor: Actor, opposed: Collection[str] = ()) -> ReplayTable:
    """`opposed` names the entries to mark where they are still served after the change."""
    results: list[Result] = replay.results
    passing = [each for each in results if _still_passes(each)]
    notable = sorted((each for each in results if not _still_passes(each)), key=lambda each: not blocks(each))
    shown = notable + passing[:MAX_PASSING_ROWS]

    readable = {str(replay.scope_id), *map(str, ids_of(readable_scopes, actor))}
    cases: dict[str, tuple[str, Any]] = {
        str(case.id): (case.question, case.assertions)
        for case in _readable_cases(actor).filter(id__in=[r["case"] for r in shown])
    }
    changes = replay.revision.changes if replay.revision else []
    cases |= {
        case["id"]: (case["question"], case["assert"]) for case in (replay.revision.cases if replay.revision else [])
    }
    approves = replay.scope_id in ids_of(scopes_approved_by, actor)
    answers = replay.answers if approves else {}
    # Whoever must decide the card is told which scope stands in its way, even one that they do not read.
    named_scopes = {each["scope"] for each in shown if each["scope"] in readable or (approves and blocks(each))}
    scopes = {str(each.id): each for each in Scope.objects.filter(id__in=named_scopes - {str(replay.scope_id)})}
    broken = {each["case"] for each in notable if replay.revision and each["origin"] == "golden" and blocks(each)}
    retired = set(map(str, Case.objects.filter(id__in=broken, live=False).values_list("id", flat=True)))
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

    def row(result: Result) -> CaseRow:
        visible = result["scope"] in readable and result["case"] in cases
        question, assertions = cases.get(result["case"], ("", []))
        assertion_texts = [assertion_in_words(each) for each in assertions] if visible else []

        def side(outcome: Outcome, phase: str) -> CaseOutcome:
            if not visible:
                return CaseOutcome(outcome["passed"], [], [], [])
            is_marked = (phase, result["origin"], result["kind"]) == ("after", "card", CaseKind.CORRECTED)
            texts = [(text_of(item), "change" in item) for item in outcome["served"]]
            return CaseOutcome(
                outcome["passed"],
                [assertion_texts[number] for number in outcome["unmet"]],
                texts,
                answers.get(result["case"], {}).get(phase, []),
                [text_of(item) for item in outcome["served"] if is_marked and item.get("entry") in opposed],
            )

        origin = {"card": "on this card", "golden": "golden set", "retiring": "retired by this card"}[result["origin"]]
        elsewhere, scope = result["scope"] != str(replay.scope_id), scopes.get(result["scope"])
        label = f"{CaseKind(result['kind']).label}, {origin}" + f" of {scope or 'another scope'}" * elsewhere
        sides = side(result["before"], "before"), side(result["after"], "after")
        return CaseRow(
            label,
            question if visible else None,
            assertion_texts,
            *sides,
            blocks(result),
            _remark(result) if replay.revision else "",
            result["case"],
            ToSettle(elsewhere, scope, result["case"] in retired) if result["case"] in broken else None,
        )

    rows = [row(each) for each in shown]
    is_outdated = replay.heads.get(str(replay.scope_id)) != replay.scope.head
    return ReplayTable(
        replay, rows[: len(notable)], rows[len(notable) :], len(passing), is_outdated, describe_runner(replay)
    )


def _readable_cases(actor: Actor) -> QuerySet[Case]:
    return Case.objects.filter(is_shown_to(actor), erased_at=None).exclude(receipt__card__in=lacking_basis())


def _still_passes(result: Result) -> bool:
    return result["origin"] == "golden" and result["before"]["passed"] and result["after"]["passed"]


def _remark(result: Result) -> str:
    if result["origin"] == "retiring":
        return "The card retires this case, so it does not count."
    if blocks(result):
        return "The card breaks this case." if result["before"]["passed"] else "The card does not fix this case."
    if not result["after"]["passed"]:
        return "This case was already failing, so it does not block the card."
    return ""
