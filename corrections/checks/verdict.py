"""Turns what was found on a card into its checks, each with a reason, and adds those up to one verdict.

No reason quotes a card, an entry or a source, since an agent that may read the card may not read the others.
"""

from dataclasses import dataclass, field
from typing import Literal

from corrections.checks import conflicts
from corrections.checks.clashes import Clash
from corrections.checks.impact import impact_of
from corrections.comparison.support import SUPPORTED
from corrections.models import UNDECIDED, Card, CardVerdict, CaseKind, CheckRun, ReplayVerdict, State
from corrections.sources.judging import Judged

Result = Literal["pass", "warn", "fail", "not_run"]

NO_SOURCE = "This scope has no source to check against."
KEEPS_NO_QUESTIONS = "This scope keeps no questions to try it on."
NOT_YET = "This check has not run yet."
OUTDATED = "A source has changed, and this check has not run again yet."
OWN_SOURCE = "The only support is an edition of a source that the card's own proposer or editor supplied."
PASSAGES_KEPT = 50
LIKELY = 0.35  # the strength from which a possible conflict marks a card; most of the weaker ones are not real
_WORST_FIRST = ("contradicted", "disputed", "removed", "not_found", "supported")


@dataclass(frozen=True)
class Check:
    name: str
    result: Result
    reason: str
    passages: list[str] = field(default_factory=list)  # their ids


def check_run_of(card: Card) -> CheckRun | None:
    return getattr(card.current, "check_run", None)


def awaits_check(card: Card) -> bool:
    return (run := check_run_of(card)) is None or run.not_run == OUTDATED


def statements_by_weakness(run: CheckRun | None) -> list[Judged]:
    return sorted(run.statements, key=lambda each: _WORST_FIRST.index(each["result"])) if run else []


def contradictions(card: Card) -> list[list[int | str]]:
    """Returns the change, statement and passage of each claim that a source contradicts."""
    judged = (each for each in statements_by_weakness(check_run_of(card)) if each["result"] == "contradicted")
    return [[each["change"], each["statement"], each["citations"][0]["passage"]] for each in judged]


def passes_source_check(card: Card) -> bool:
    return _source(card, check_run_of(card)).result == "pass"


def _source(card: Card, run: CheckRun | None) -> Check:
    if run is None or run.not_run:
        return Check("source", "not_run", run.not_run if run else NOT_YET)
    judged = statements_by_weakness(run)
    if not judged:
        return Check("source", "pass", "The card makes no new statement, and takes away nothing that a source says.")
    worst = judged[0]
    passages = list(dict.fromkeys(cited["passage"] for each in judged for cited in each["citations"]))[:PASSAGES_KEPT]
    if worst["result"] != "supported":
        marked = sum(each["result"] != "supported" for each in judged)
        among = f" {marked} of its {len(judged)} statements {'is' if marked == 1 else 'are'} marked." * (
            len(judged) > 1
        )
        return Check(
            "source", "fail" if worst["result"] == "contradicted" else "warn", worst["reason"] + among, passages
        )
    if run.is_partial:
        return Check("source", "warn", f"Only the first {len(judged):,} statements were checked.", passages)
    authors = set() if card.scope.self_approval or not card.scope.is_governed else set(map(str, card.authors))
    if any(set(each["suppliers"]) <= authors for each in judged):
        return Check("source", "warn", OWN_SOURCE, passages)
    if remark := next((each["reason"] for each in judged if each["reason"] != SUPPORTED), None):
        return Check("source", "pass", remark, passages)
    return Check("source", "pass", SUPPORTED if len(judged) == 1 else "A source supports each statement.", passages)


def _entries(count: int) -> str:
    return "a live entry" if count == 1 else f"{count} live entries"


def _conflict(card: Card, run: CheckRun | None, is_supported: bool) -> Check:
    """When a source supports the card, a mere doubt, or a waiting card that the source does not support, is no mark."""
    comparison = card.current.comparison
    if blocking := {each["entry"] for each in conflicts.unresolved(card)}:
        return Check("conflict", "fail", f"It conflicts with {_entries(len(blocking))} in this scope.")
    is_compared = comparison.complete and (conflicts.is_large(card.current.changes) or conflicts.was_judged(card))
    if run is None or not is_compared:
        return Check("conflict", "not_run", NOT_YET)
    found = [each for each in comparison.related if each["relation"] == "conflict"]
    sure = [each for each in found if each.get("is_sure", True)]
    clashes: list[Clash] = [each for each in run.clashes if not (is_supported and each.get("is_other_doubted"))]
    if any(each["card"] == str(card.id) for each in clashes):
        return Check("conflict", "warn", "Two of its own changes contradict each other.")
    if clashes:
        return Check("conflict", "warn", "It contradicts another card that is waiting in this scope.")
    if any(each["scope"] != str(card.scope_id) for each in sure):
        return Check("conflict", "warn", "It conflicts with an entry in a wider scope that its readers also read.")
    if sure:
        return Check(
            "conflict", "warn", "It seems to conflict with a live entry, and an approver marked them compatible."
        )
    if found:
        doubt = f"It may disagree with {_entries(len({each['entry'] for each in found}))}"
        if is_supported:
            return Check("conflict", "pass", f"{doubt}, but the source supports the card.")
        if max(each["strength"] for each in found) < LIKELY:
            return Check("conflict", "pass", f"{doubt}, though that is unlikely.")
        return Check("conflict", "warn", f"{doubt}.")
    if run.clashes:
        return Check("conflict", "pass", "It contradicts only a waiting card that the source does not support.")
    return Check("conflict", "pass", "No conflict was found.")


def _screen(card: Card) -> Check:
    if not (flags := card.current.flags):
        return Check("screen", "pass", "No secret, hidden character or known attempt to steer an agent was found.")
    return Check("screen", "warn", flags[0]["message"] + f" There are {len(flags)} flags." * (len(flags) > 1))


def still_served(card: Card) -> set[str]:
    """Returns the entries that contradict the card and are still served, after it, for a question that it corrects."""
    opposed = {
        each["entry"]
        for each in card.current.comparison.related
        if each["relation"] == "conflict" and each.get("is_sure", True)
    }
    results = card.replay.results if card.replay else []
    corrected = (each for each in results if each["origin"] == "card" and each["kind"] == CaseKind.CORRECTED)
    served = (
        {entry.get("entry") for entry in each["before"]["served"]}
        & {entry.get("entry") for entry in each["after"]["served"]}
        for each in corrected
    )
    return opposed & set().union(*served)


def _replay(card: Card) -> Check:
    replay = card.replay
    if replay is None:
        return Check("replay", "not_run", NOT_YET)
    if replay.verdict == ReplayVerdict.FAIL:
        return Check("replay", "fail", replay.summary)
    if not replay.results:
        return Check("replay", "not_run", replay.summary)
    if still_served(card):
        reason = "The cases pass, but an entry that gave the wrong answer is still served above or beside the new one."
        return Check("replay", "warn", reason)
    return Check("replay", "pass", replay.summary)


def _impact(card: Card) -> Check:
    impact = impact_of(card)
    if impact and impact.is_pending:
        return Check("impact", "not_run", NOT_YET)
    if impact is None or not impact.asked:
        keeps = card.scope.keep_questions_days
        return Check(
            "impact",
            "not_run",
            "It has not been tried: there were no kept questions, or it could not run."
            if keeps
            else KEEPS_NO_QUESTIONS,
        )
    last = f"{impact.changed:,} of the last {impact.asked:,} question{'s' * (impact.asked > 1)}"
    if impact.displaced:
        lost = f"For {impact.displaced:,} that it is not about, it pushes out an entry that the answer needs."
        return Check("impact", "warn", f"It changes what is served for {last}. {lost}")
    return Check("impact", "pass", f"It changes what is served for {last}.")


def checks_of(card: Card) -> list[Check]:
    """Returns the card's checks: as they stood at publication if it has a receipt, and otherwise as they are now."""
    if card.receipt_id and card.receipt and card.receipt.checks:
        return [Check(**each) for each in card.receipt.checks]
    run = check_run_of(card)
    source = _source(card, run)
    is_supported = source.result == "pass" and bool(source.passages)
    return [source, _conflict(card, run, is_supported), _screen(card), _replay(card), _impact(card)]


def verdict_of(card: Card) -> CardVerdict | None:
    """Returns None until the checks of the card's revision have run. A decided card keeps the verdict that it had."""
    if card.state not in UNDECIDED:
        return CardVerdict(card.verdict) if card.verdict else None
    is_replayed = card.replay_id is not None or card.state == State.STALE
    impact = impact_of(card)
    awaits_impact = (
        impact and impact.is_pending and card.state in (State.INCOMPLETE, State.OPEN)
    )  # publication does not
    if not is_replayed or awaits_impact or awaits_check(card) or not card.current.comparison.complete:
        return None
    checks = checks_of(card)
    results = {each.result for each in checks}
    if "fail" in results or "warn" in results:
        return CardVerdict.BLOCKED if "fail" in results else CardVerdict.LOOK
    return CardVerdict.UNCHECKED if checks[0].result == "not_run" else CardVerdict.CLEAR


def save_with_verdict(card: Card) -> None:
    """Saves the card with its verdict as it now is, for the queue to show and filter by."""
    card.verdict = verdict_of(card) or ""
    card.save()
