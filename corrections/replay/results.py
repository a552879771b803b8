from collections.abc import Sequence
from typing import Any, Literal, TypedDict

from corrections.models import CaseKind, ReplayVerdict

Origin = Literal["card", "golden", "retiring"]
NOT_REPLAYED = "Not replayed: there are no cases to run."


class Outcome(TypedDict):
    passed: bool
    unmet: list[int]  # positions of the assertions that did not hold
    served: list[dict[str, Any]]  # {entry, version}, or {change: position} for the card's own text


class Result(TypedDict):
    case: str
    kind: str
    origin: Origin
    scope: str
    before: Outcome
    after: Outcome


def blocks(result: Result) -> bool:
    """Returns whether a result fails the card. A golden case that already failed, or is being retired, does not."""
    if result["after"]["passed"]:
        return False
    return result["origin"] == "card" or (result["origin"] == "golden" and result["before"]["passed"])


def judge(results: Sequence[Result], *, must_correct: bool) -> tuple[ReplayVerdict, str]:
    if not results:
        return ReplayVerdict.PASS, NOT_REPLAYED
    blocking = [result["origin"] for result in results if blocks(result)]
    faults = []
    if own := blocking.count("card"):
        faults.append(f"{own} of the card's own cases {'fails' if own == 1 else 'fail'} after the change.")
    if broken := blocking.count("golden"):
        faults.append(f"It breaks {broken} golden {'case' if broken == 1 else 'cases'} that passed before.")
    corrected = [result for result in results if result["origin"] == "card" and result["kind"] == CaseKind.CORRECTED]
    if must_correct and corrected and all(result["before"]["passed"] for result in corrected):
        faults.append("No corrected case fails before the change, so nothing shows that it corrects anything.")
    if faults:
        return ReplayVerdict.FAIL, " ".join(faults)
    if all(result["origin"] != "card" for result in results):
        return ReplayVerdict.PASS, "No golden case that passed before fails after."
    return ReplayVerdict.PASS, "The card's cases pass, and no golden case that passed before fails after."
