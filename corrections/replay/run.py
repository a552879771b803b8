"""Runs cases through the gateway and a runner. It takes no lock, and has no transaction open while it waits."""

import hashlib
import json
from collections.abc import Iterator, Mapping, Sequence
from datetime import timedelta
from typing import Any
from uuid import UUID

from django.utils import timezone

from corrections.models import Card, Replay, Verdict
from corrections.queries import golden_set
from corrections.replay.results import Outcome, Result, judge
from corrections.replay.runners import Ask, answers_to
from corrections.replay.tokens import tokens_for
from corrections.replay.trials import Trial, overlay_of, pointers, trials_of
from corrections.subjects import abouts_of, lacking_basis
from memgov.core.errors import Conflict
from memgov.core.outbound import CallFailed
from memgov.core.screen import masked
from memgov.core.tenant import in_tenant
from memgov.gateway.shelves import Shelf, shelf_of
from memgov.store import embedder
from memgov.store.models import Level, Requirement, Scope
from memgov.store.policy import RunnerSpec, runner_of
from memgov.store.queries import workflows_read_with
from memgov.tenancy.models import Tenant

MAX_KEPT_CHARS = 4000  # of each answer; assertions see all of it
BEFORE_KEPT = timedelta(hours=1)  # an agent can change with no change to its memory


def scopes_replayed_for(scope: Scope) -> list[Scope]:
    return [scope, *workflows_read_with(scope)] if scope.level == Level.SHARED else [scope]


def heads_of(scopes: Sequence[Scope]) -> dict[str, int]:
    return {str(scope.id): scope.head for scope in scopes}


def is_current(replay: Replay, scopes: Sequence[Scope]) -> bool:
    return replay.heads == heads_of(scopes)


def run_replay(card: Card, *, deciding: bool) -> Replay:
    """Returns it unsaved. Raises Conflict if the card is stale or erased. Previews never call out."""
    spec = runner_of(card.scope) if deciding else RunnerSpec()
    with in_tenant(card.tenant_id):
        if not Card.objects.filter(id=card.id, erased_at=None).exclude(id__in=lacking_basis()).exists():
            raise Conflict("erased", "Its text may no longer be used.")
        scopes, overlay = scopes_replayed_for(card.scope), overlay_of(card.current, card.scope)
        before = {scope.id: shelf_of(scope, embedder.current()) for scope in scopes}
        shelves = {"before": before, "after": {**before, card.scope_id: before[card.scope_id].under(overlay)}}
        replay = _blank(card.scope, scopes, spec, revision=card.current, deciding=deciding)
        replay.basis = _basis(list(before.values()), spec)
        known = _reuse_before(replay)
        trials = list(_trials(card, scopes))
    asks = [
        _ask(trial, phase, shelves[phase], card.scope, card.id)
        for phase in ("before", "after")
        for trial in trials
        if phase == "after" or trial.case not in known
    ]
    outcomes = _outcomes(asks, spec, replay, {entry.id: number for number, entry in enumerate(overlay.entries)})
    if outcomes is not None:
        replay.results = [
            _result(trial, known.get(trial.case) or outcomes[trial.case, "before"], outcomes[trial.case, "after"])
            for trial in trials
        ]
        replay.answers = {trial.case: replay.answers[trial.case] for trial in trials if trial.case in replay.answers}
        must_correct = Requirement.CORRECTED in card.scope.require and card.current.asks_for_cases
        replay.verdict, replay.summary = judge(replay.results, must_correct=must_correct)
    return replay


def run_golden_set(scope: Scope) -> Replay:
    """With no card. Each result's `before` is the previous run's; a case that is new passed when it was published."""
    spec = runner_of(scope)
    with in_tenant(scope.tenant_id):
        shelves = {scope.id: shelf_of(scope, embedder.current())}
        trials = trials_of(golden_set([scope]))
        runs = Replay.objects.filter(scope=scope, revision=None).exclude(verdict=Verdict.ERROR)
        previous = runs.order_by("-created_at").values_list("results", flat=True).first() or []
    replay = _blank(scope, [scope], spec, deciding=False)
    outcomes = _outcomes([_ask(trial, "after", shelves, scope, None) for trial in trials], spec, replay, {})
    if outcomes is not None:
        last, passed = {each["case"]: each["after"] for each in previous}, Outcome(passed=True, unmet=[], served=[])
        replay.results = [_result(each, last.get(each.case, passed), outcomes[each.case, "after"]) for each in trials]
        good = sum(outcome["passed"] for outcome in outcomes.values())
        replay.verdict = Verdict.PASS if good == len(trials) else Verdict.FAIL
        replay.summary = f"{good} of {len(trials)} golden cases pass."
    return replay


def _blank(scope: Scope, read: Sequence[Scope], spec: RunnerSpec, **fields: Any) -> Replay:
    return Replay(
        scope=scope, runner=spec.runner, heads=heads_of(read), keyword_only=embedder.current() is None, **fields
    )


def _basis(shelves: Sequence[Shelf], spec: RunnerSpec) -> str:
    """Everything that `before` depends on. Entries expire with no change of head, so that is counted too."""
    facts = [
        (str(shelf.scope.stamp), shelf.embedder and shelf.embedder.name, int(shelf.unexpired(timezone.now()).sum()))
        for shelf in shelves
    ]
    return hashlib.sha256(json.dumps([spec.runner, facts]).encode()).hexdigest()


def _reuse_before(replay: Replay) -> dict[str, Outcome]:
    """The `before` outcomes of the last replay on the same basis. A card that is replayed again asks afresh.

    An agent's failure is not reused: it may have been a passing fault, and would excuse a case that the card breaks.
    """
    same = Replay.objects.filter(basis=replay.basis, created_at__gt=timezone.now() - BEFORE_KEPT)
    earlier = same.exclude(verdict=Verdict.ERROR).order_by("-created_at").first()
    if earlier is None or same.filter(revision=replay.revision, deciding=True).exists():
        return {}
    replay.answers = {case: {"before": answers["before"]} for case, answers in earlier.answers.items()}
    is_repeatable = replay.runner == "retrieval"
    return {each["case"]: each["before"] for each in earlier.results if is_repeatable or each["before"]["passed"]}


def _trials(card: Card, scopes: list[Scope]) -> Iterator[Trial]:
    about = abouts_of([card.id])[card.id]
    for own in card.current.cases:
        yield Trial(own["id"], own["kind"], "card", card.scope_id, own["question"], own["assert"], own["top"], about)
    yield from trials_of(golden_set(scopes), card.current.retire_cases)


def _ask(trial: Trial, phase: str, shelves: Mapping[UUID, Shelf], scope: Scope, card_id: UUID | None) -> Ask:
    read = tuple(sorted({scope.id, trial.scope_id}))
    return Ask(trial, phase, trial.served([shelves[each] for each in read]), scope, card_id, read)


def _outcomes(
    asks: list[Ask], spec: RunnerSpec, replay: Replay, change_of: Mapping[UUID, int]
) -> dict[tuple[str, str], Outcome] | None:
    """By case and phase. Keeps the answers on the replay; if a call fails, marks it an error and returns None."""
    hosts = None if spec.runner == "retrieval" else Tenant.objects.get(id=replay.scope.tenant_id).outbound_hosts
    try:
        with tokens_for(asks, spec, replay.revision) as token_for:
            answered = answers_to(asks, spec, token_for, hosts)
    except CallFailed as failure:
        replay.verdict, replay.summary, replay.answers = Verdict.ERROR, f"The replay could not run: {failure}", {}
        return None
    outcomes = {}
    for ask, answers in zip(asks, answered, strict=True):
        faults = [unmet for answer in answers if (unmet := ask.trial.unmet(answer))]
        passed = len(faults) * 2 < len(answers)  # most of the repeats
        served = pointers(ask.entries, change_of if ask.phase == "after" else {})
        outcomes[ask.trial.case, ask.phase] = Outcome(passed=passed, unmet=[] if passed else faults[0], served=served)
        if spec.runner != "retrieval":
            kept = [masked(answer[: MAX_KEPT_CHARS * 2])[:MAX_KEPT_CHARS] for answer in answers]
            replay.answers.setdefault(ask.trial.case, {})[ask.phase] = kept
    return outcomes


def _result(trial: Trial, before: Outcome, after: Outcome) -> Result:
    return Result(
        case=trial.case, kind=trial.kind, origin=trial.origin, scope=str(trial.scope_id), before=before, after=after
    )
