"""Runs cases through the gateway and a runner. It takes no lock, and has no transaction open while it waits."""

import hashlib
import json
from collections.abc import Iterator, Mapping, Sequence
from datetime import timedelta
from typing import Any
from uuid import UUID

from django.conf import settings
from django.utils import timezone

from corrections.models import Card, Replay, ReplayVerdict
from corrections.queries import golden_set
from corrections.queries.subjects import lacking_basis, subjects_of
from corrections.replay.cases import ReplayCase, overlay_of, pointers, replay_cases_of
from corrections.replay.results import Outcome, Result, judge
from corrections.replay.runners import RunnerRequest, answers_to
from corrections.replay.tokens import tokens_for
from memgov.core.errors import Conflict
from memgov.core.outbound import LONGEST_WAIT, CallFailed
from memgov.core.scanning import masked
from memgov.core.tenant import in_tenant
from memgov.gateway.index import ScopeIndex, index_of
from memgov.store import embedder
from memgov.store.models import Entry, Level, Requirement, Scope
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
    """Returns the card's replay, unsaved. Raises Conflict if it is stale or erased. A preview never calls out."""
    spec = runner_of(card.scope) if deciding else RunnerSpec()
    with in_tenant(card.tenant_id):
        if not Card.objects.filter(id=card.id, erased_at=None).exclude(id__in=lacking_basis()).exists():
            raise Conflict("erased", "Its text may no longer be used.")
        scopes, overlay = scopes_replayed_for(card.scope), overlay_of(card.current, card.scope)
        before = {scope.id: index_of(scope) for scope in scopes}
        indexes = {"before": before, "after": {**before, card.scope_id: before[card.scope_id].under(overlay)}}
        replay = _new_replay(card.scope, scopes, spec, revision=card.current, deciding=deciding)
        replay.basis = _basis_hash(list(before.values()), spec)
        known = _reuse_before(replay)
        replay_cases = list(_replay_cases(card, scopes))
    requests = [
        _ask(replay_case, phase, indexes[phase], card.scope, card.id)
        for phase in ("before", "after")
        for replay_case in replay_cases
        if phase == "after" or replay_case.case not in known
    ]
    outcomes = _outcomes(requests, spec, replay, {entry.id: number for number, entry in enumerate(overlay.entries)})
    if outcomes is not None:
        replay.results = [
            _result(
                replay_case,
                known.get(replay_case.case) or outcomes[replay_case.case, "before"],
                outcomes[replay_case.case, "after"],
            )
            for replay_case in replay_cases
        ]
        replay.answers = {
            replay_case.case: replay.answers[replay_case.case]
            for replay_case in replay_cases
            if replay_case.case in replay.answers
        }
        must_correct = Requirement.CORRECTED in card.scope.require and card.current.asks_for_cases
        replay.verdict, replay.summary = judge(replay.results, must_correct=must_correct)
    return replay


def run_golden_set(scope: Scope) -> Replay:
    """Replays a golden set with no card. Each `before` is from the previous run, and is a pass for a new case."""
    spec = runner_of(scope)
    with in_tenant(scope.tenant_id):
        indexes = {scope.id: index_of(scope)}
        replay_cases = replay_cases_of(golden_set([scope]))
        runs = Replay.objects.filter(scope=scope, revision=None).exclude(verdict=ReplayVerdict.ERROR)
        previous = runs.order_by("-created_at").values_list("results", flat=True).first() or []
    replay = _new_replay(scope, [scope], spec, deciding=False)
    outcomes = _outcomes(
        [_ask(replay_case, "after", indexes, scope, None) for replay_case in replay_cases], spec, replay, {}
    )
    if outcomes is not None:
        last, passed = {each["case"]: each["after"] for each in previous}, Outcome(passed=True, unmet=[], served=[])
        replay.results = [
            _result(each, last.get(each.case, passed), outcomes[each.case, "after"]) for each in replay_cases
        ]
        good = sum(outcome["passed"] for outcome in outcomes.values())
        replay.verdict = ReplayVerdict.PASS if good == len(replay_cases) else ReplayVerdict.FAIL
        replay.summary = f"{good} of {len(replay_cases)} golden cases pass."
    return replay


def _new_replay(scope: Scope, read: Sequence[Scope], spec: RunnerSpec, **fields: Any) -> Replay:
    return Replay(
        scope=scope, runner=spec.runner, heads=heads_of(read), keyword_only=embedder.current() is None, **fields
    )


def _basis_hash(indexes: Sequence[ScopeIndex], spec: RunnerSpec) -> str:
    """Hashes all that `before` depends on. Entries expire with no change of head, so they are counted too."""
    scopes = [index.scope for index in indexes]
    expired = Entry.objects.filter(scope__in=scopes, retired=False, expires_at__lte=timezone.now()).count()
    facts = [(str(index.scope.stamp), index.has_vectors) for index in indexes]
    models = [settings.MEMGOV_EMBEDDER, settings.MEMGOV_RERANKER]
    return hashlib.sha256(json.dumps([spec.runner, models, facts, expired]).encode()).hexdigest()


def _reuse_before(replay: Replay) -> dict[str, Outcome]:
    """Returns the `before` outcomes of the last replay on the same basis, unless the card is being replayed again.

    An agent's failure is not reused: it may have been a passing fault, and would excuse a case that the card breaks.
    """
    same = Replay.objects.filter(basis=replay.basis, created_at__gt=timezone.now() - BEFORE_KEPT)
    earlier = same.exclude(verdict=ReplayVerdict.ERROR).order_by("-created_at").first()
    if earlier is None or same.filter(revision=replay.revision, deciding=True).exists():
        return {}
    replay.answers = {case: {"before": answers["before"]} for case, answers in earlier.answers.items()}
    is_repeatable = replay.runner == "retrieval"
    return {each["case"]: each["before"] for each in earlier.results if is_repeatable or each["before"]["passed"]}


def _replay_cases(card: Card, scopes: list[Scope]) -> Iterator[ReplayCase]:
    about = subjects_of([card.id])[card.id]
    for own in card.current.cases:
        yield ReplayCase.of(own["id"], own, "card", card.scope_id, about)
    yield from replay_cases_of(golden_set(scopes), card.current.retire_cases)


def _ask(
    replay_case: ReplayCase, phase: str, indexes: Mapping[UUID, ScopeIndex], scope: Scope, card_id: UUID | None
) -> RunnerRequest:
    read = tuple(sorted({scope.id, replay_case.scope_id}))
    return RunnerRequest(replay_case, phase, replay_case.served([indexes[each] for each in read]), scope, card_id, read)


def _outcomes(
    requests: list[RunnerRequest], spec: RunnerSpec, replay: Replay, change_of: Mapping[UUID, int]
) -> dict[tuple[str, str], Outcome] | None:
    """Returns outcomes by case and phase, and keeps the answers. A failed call marks the replay and gives None."""
    hosts = None if spec.runner == "retrieval" else Tenant.objects.get(id=replay.scope.tenant_id).outbound_hosts
    try:
        with tokens_for(requests, spec, replay.revision) as token_for:
            answered = answers_to(requests, spec, token_for, hosts)
    except CallFailed as failure:
        if (failure.retry_after or 0) > LONGEST_WAIT:
            raise  # its job is run again when the other side has said that it will answer
        replay.verdict, replay.summary, replay.answers = ReplayVerdict.ERROR, f"The replay could not run: {failure}", {}
        return None
    outcomes = {}
    for request, answers in zip(requests, answered, strict=True):
        faults = [unmet for answer in answers if (unmet := request.replay_case.unmet(answer))]
        passed = len(faults) * 2 < len(answers)  # most of the repeats
        served = pointers(request.entries, change_of if request.phase == "after" else {})
        outcomes[request.replay_case.case, request.phase] = Outcome(
            passed=passed, unmet=[] if passed else faults[0], served=served
        )
        if spec.runner != "retrieval":
            kept = [masked(answer[: MAX_KEPT_CHARS * 2])[:MAX_KEPT_CHARS] for answer in answers]
            replay.answers.setdefault(request.replay_case.case, {})[request.phase] = kept
    return outcomes


def _result(replay_case: ReplayCase, before: Outcome, after: Outcome) -> Result:
    return Result(
        case=replay_case.case,
        kind=replay_case.kind,
        origin=replay_case.origin,
        scope=str(replay_case.scope_id),
        before=before,
        after=after,
    )
