"""Finds the write after which a case stopped passing, by halving its scope's history."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from datetime import datetime, timedelta
from itertools import islice
from typing import Any
from uuid import UUID, uuid5

from django.db import transaction
from django.db.models import QuerySet

from audit.actions import record
from corrections.models import Bisection, Card, Case, Receipt, Replay
from corrections.queries import cards, visible_cards
from corrections.queries.subjects import lacking_basis, subjects_of
from corrections.replay.assertions import holds
from corrections.replay.cases import ReplayCase, joined
from corrections.replay.past import overlay_as_of
from corrections.replay.runners import RunnerRequest, answers_to
from corrections.replay.tokens import tokens_for
from memgov.core import jobs
from memgov.core.errors import Forbidden, NotFound
from memgov.core.inputs import parse_id
from memgov.core.links import console_path
from memgov.core.outbound import CallFailed
from memgov.core.tenant import in_tenant
from memgov.gateway.index import Overlay, index_of
from memgov.notify.inbox import send_notice
from memgov.store.models import Entry, Scope
from memgov.store.policy import runner_of
from memgov.store.queries import answers_for, approving_people, readable_scopes
from memgov.tenancy.actor import Actor
from memgov.tenancy.queries import outbound_hosts

BISECT = "cases.bisect"
State = Bisection.State
STARTS_TRIED = 5  # earlier moments at which the case may have passed
VERSIONS_READ = 20_000  # the latest, to find those moments
UNASKED = 20  # of the cases that start to fail together
IN_QUARANTINE = "The case needs an entry that is in quarantine."


def _find_case(case_id: UUID, among: QuerySet[Card]) -> tuple[ReplayCase, datetime | None] | None:
    """Returns a published case with the time of its publication, or else a case of one of these cards."""
    published = Case.objects.filter(id=case_id, erased_at=None).exclude(receipt__card__in=lacking_basis())
    if row := published.select_related("receipt").first():
        card_id, scope_id, at = row.receipt.card_id, row.scope_id, row.receipt.created_at
        case = row.draft
    elif card := among.filter(current__cases__contains=[{"id": str(case_id)}]).first():
        card_id, scope_id, at = card.id, card.scope_id, None
        case = next(each for each in card.current.cases if each["id"] == str(case_id))
    else:
        return None
    return ReplayCase.of(case_id, case, "golden", scope_id, subjects_of([card_id])[card_id]), at


def _scope_of(case_id: UUID, actor: Actor) -> Scope:
    found = _find_case(case_id, visible_cards(actor))
    scope = Scope.objects.get(id=found[0].scope_id) if found else None
    if scope and answers_for(scope, actor):
        return scope
    if scope and readable_scopes(actor).filter(id=scope.id).exists():
        raise Forbidden("not_answerable", "A case is bisected by its scope's approvers, writer or rollback owner.")
    raise NotFound("case")


@transaction.atomic
def request_bisection(case_id: str | UUID, *, actor: Actor) -> Bisection:
    scope = _scope_of(wanted := parse_id(case_id, "case"), actor)
    bisection = queue_bisection(scope, wanted)
    record("case.bisect_requested", bisection, actor=actor, scope_id=scope.id, case=wanted)
    return bisection


def access_bisection(case_id: str | UUID, *, actor: Actor) -> Bisection:
    _scope_of(wanted := parse_id(case_id, "case"), actor)
    if bisection := Bisection.objects.filter(case_id=wanted).first():
        return bisection
    raise NotFound("bisection of that case")


def queue_bisection(scope: Scope, case_id: UUID) -> Bisection:
    """Starts a bisection afresh, unless one is running."""
    bisection, is_new = Bisection.objects.get_or_create(case_id=case_id, defaults={"scope": scope})
    ended = Bisection.objects.filter(id=bisection.id).exclude(state=State.RUNNING)
    if is_new or ended.update(
        state=State.RUNNING, scope=scope, reason="", card=None, entry=None, version=None, replays=0
    ):
        jobs.enqueue(BISECT, bisection.id, lane=uuid5(scope.id, BISECT))
        bisection.refresh_from_db()
    return bisection


class _History:
    """Replays one case against a scope as it stood after each of its writes."""

    def __init__(self, scope: Scope, case: ReplayCase) -> None:
        self.scope, self.case, self.replays = scope, case, 0
        self.index, self.hosts = index_of(scope), outbound_hosts()
        self.versions = Entry.history.filter(scope=scope)
        written = list(self.versions.order_by("updated_at").values_list("updated_at", flat=True).distinct())
        self.moments = [written[0] - timedelta(seconds=1), *written] if written else []
        self._passing = {"case": case.case, "after": {"passed": True}}
        self.served: dict[int, list[Entry]] = {}

    def passes_at(self, step: int) -> bool:
        spec, moment = runner_of(self.scope), self.moments[step]
        with in_tenant(self.scope.tenant_id):
            self.served[step] = self.case.served([self.index.under(overlay_as_of(self.scope, moment))])
        request = RunnerRequest(self.case, "before", self.served[step], self.scope, None, (self.scope.id,))
        self.replays += 1
        with tokens_for([request], spec, None, as_of=moment) as token_for:
            (answers,) = answers_to([request], spec, token_for, self.hosts)
        return 2 * sum(bool(self.case.unmet(each)) for each in answers) < len(answers)

    def likely_passes(self, published_at: datetime | None) -> list[int]:
        """Returns steps at which it may have passed, the latest first: after its words were written, for one."""
        wanted = [each for each in self.case.assertions if not each["type"].startswith("not-")]
        latest = self.versions.filter(retired=False).order_by("-updated_at").values_list("updated_at", "text")
        saying = (at for at, text in latest[:VERSIONS_READ] if any(holds(each, text) for each in wanted))
        undone = Receipt.objects.filter(scope=self.scope).exclude(reverts=None, partly_reverts=None)
        passed = Replay.objects.filter(scope=self.scope, revision=None, results__contains=[self._passing])
        times = [*islice(saying, STARTS_TRIED), *filter(None, [published_at])]
        for rows, most in ((undone, STARTS_TRIED), (passed, 1)):
            times += rows.order_by("-created_at").values_list("created_at", flat=True)[:most]
        steps = {bisect_right(self.moments, at) - 1 for at in times} | (set() if wanted else {0})
        return sorted((step for step in steps if 0 <= step < len(self.moments) - 1), reverse=True)

    def needed_from_quarantine(self) -> Entry | None:
        stopped = list(self.scope.entries.filter(retired=False, quarantined_at__isnull=False).select_related("writer"))
        served = self.case.served([self.index.under(Overlay(self.scope.id, stopped))])
        is_mended = self.case.unmet(joined(self.case.served([self.index]))) and not self.case.unmet(joined(served))
        return next((each for each in served if each in stopped), None) if is_mended else None

    def culprit_at(self, step: int) -> Any:
        """Returns the version, of those written at a step, that the case was last served or was first served."""
        written = {row.id: row for row in self.versions.filter(updated_at=self.moments[step]).order_by("created_at")}
        before, after = self.served[step - 1], self.served[step]
        needed = [each for each in before if self.case.unmet(joined([one for one in before if one is not each]))]
        suspects: Iterator[UUID] = (each.id for each in (*needed, *after, *before) if each.id in written)
        return written[next(suspects, next(iter(written)))]


def _search(scope: Scope, case: ReplayCase, published_at: datetime | None) -> dict[str, Any]:
    with in_tenant(scope.tenant_id):
        history = _History(scope, case)
        starts, last = history.likely_passes(published_at), len(history.moments) - 1
        if entry := history.needed_from_quarantine():
            return {"state": State.FOUND, "entry": entry, "version": entry.version, "reason": IN_QUARANTINE}
    if history.moments and history.passes_at(last):
        return {"state": State.PASSING, "replays": history.replays}
    for start in starts:
        if history.passes_at(start):
            broken = bisect_left(range(last), True, lo=start + 1, key=lambda step: not history.passes_at(step))
            with in_tenant(scope.tenant_id):
                version = history.culprit_at(broken)
            found = {"card_id": version.card_id, "entry_id": version.id, "version": version.version}
            return {"state": State.FOUND, "replays": history.replays, **found}
        last = start
    return {"state": State.NEVER_PASSED, "replays": history.replays}


def run(bisection_id: UUID, lease: jobs.Lease) -> None:
    with in_tenant(lease.job.tenant_id):
        running = Bisection.objects.filter(id=bisection_id, state=State.RUNNING)
        if (bisection := running.select_related("scope").first()) is None:
            return
        scope, found = bisection.scope, _find_case(bisection.case_id, cards().exclude(id__in=lacking_basis()))
    try:
        result = _search(scope, *found) if found else {"state": State.ERROR, "reason": "The case is gone."}
    except CallFailed as failure:
        result = {"state": State.ERROR, "reason": f"A replay could not run: {failure}"}
    with in_tenant(lease.job.tenant_id):
        lease.hold()
        if running.update(**result):
            details = {"case": bisection.case_id, "state": result["state"], "card": result.get("card_id")}
            record("case.bisected", bisection, actor=Actor.process(), scope_id=scope.id, **details)
            if result["state"] == State.FOUND and found and found[1]:
                message = f"memgov has found the change that broke a golden case in {scope}."
                send_notice(
                    approving_people(scope),
                    message,
                    topic=f"bisected:{scope.id}",
                    path=console_path("golden", scope.id),
                )


def died(bisection_id: UUID, _lease: jobs.Lease) -> None:
    reason = "It could not run. An admin can see its error under Jobs."
    Bisection.objects.filter(id=bisection_id, state=State.RUNNING).update(state=State.ERROR, reason=reason)
