"""Runs a scope's golden set with no card, and alerts its approvers to failures."""

from uuid import UUID, uuid5

from django.db import transaction

from audit.actions import record
from corrections.models import Replay, ReplayVerdict
from corrections.replay.bisect import UNASKED, queue_bisection
from corrections.replay.expiry import end_cases_of_expired
from corrections.replay.results import blocks
from corrections.replay.run import run_golden_set
from memgov.core import jobs
from memgov.core.errors import Forbidden
from memgov.core.links import console_path
from memgov.core.models import Job
from memgov.core.tenant import in_tenant
from memgov.notify.inbox import send_notice
from memgov.notify.webhooks import send_webhook
from memgov.store.actions.scopes import WITH_PEOPLE, lock_scope
from memgov.store.models import Scope
from memgov.store.queries import answers_for, approving_people
from memgov.tenancy.actor import Actor

RUN = "golden.run"
RUNS_KEPT = 30


def may_run(scope: Scope, *, actor: Actor) -> bool:
    return answers_for(scope, actor)


@transaction.atomic
def request_run(scope: Scope, *, actor: Actor) -> None:
    if not may_run(scope, actor=actor):
        raise Forbidden("not_answerable", "A golden set is run by its scope's approvers, writer or rollback owner.")
    queue_run(scope)
    record("golden.run_requested", scope, actor=actor, scope_id=scope.id)


def is_running(scope: Scope) -> bool:
    return Job.objects.filter(name=RUN, target=scope.id).exclude(state=Job.State.DEAD).exists()


def queue_run(scope: Scope) -> None:
    if not is_running(scope):
        jobs.enqueue(RUN, scope.id, lane=uuid5(scope.id, RUN))  # a lane of its own: cards need not wait for it


def last_run(scope: Scope) -> Replay | None:
    return Replay.objects.filter(scope=scope, revision=None).order_by("-created_at").first()


def run(scope_id: UUID, lease: jobs.Lease) -> None:
    with in_tenant(lease.job.tenant_id):
        end_cases_of_expired(lock_scope(scope_id))
        scope = Scope.objects.select_related(*WITH_PEOPLE).get(id=scope_id)
    replay = run_golden_set(scope)
    with in_tenant(lease.job.tenant_id):
        if lock_scope(scope_id).erased_at != scope.erased_at:  # its answers may repeat what has gone
            replay.answers = {}
        lease.hold()
        replay.save()
        runs = Replay.objects.filter(scope=scope, revision=None)
        runs.filter(id__in=runs.order_by("-created_at").values("id")[RUNS_KEPT:]).delete()
        record(
            "golden.run", scope, actor=Actor.process(), scope_id=scope.id, verdict=replay.verdict, runner=replay.runner
        )
        _alert(scope, replay)


def _alert(scope: Scope, replay: Replay) -> None:
    """Tells the approvers when the run errs or a case starts to fail, and not while the case goes on failing."""
    path = console_path("golden", scope.id)
    if broken := [result["case"] for result in replay.results if blocks(result)]:
        cases = "A golden case has" if len(broken) == 1 else f"{len(broken)} golden cases have"
        send_notice(
            approving_people(scope),
            f"{cases} started to fail in {scope}.",
            topic=f"golden:{replay.id}",
            path=path,
            urgent=True,
        )
        for case_id in broken[:UNASKED]:
            queue_bisection(scope, UUID(case_id))
        send_webhook("golden.failing", scope=scope.address, cases=broken)
    elif replay.verdict == ReplayVerdict.ERROR:
        message = f"The golden set of {scope} was not checked. {replay.summary}"
        send_notice(approving_people(scope), message, topic=f"golden-error:{scope.id}", path=path, urgent=True)
        send_webhook("golden.error", scope=scope.address)
