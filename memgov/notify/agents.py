from uuid import UUID

from django.utils import formats, timezone

from memgov.core import jobs
from memgov.core.tenant import in_tenant
from memgov.notify.inbox import clear_notices, send_notice
from memgov.notify.webhooks import send_webhook
from memgov.tenancy.models import Principal, Run
from memgov.tenancy.queries import admins, tenant_zone


def _notify_owner(agent: Principal, message: str, topic: str) -> None:
    assert agent.owner
    people = [agent.owner] if agent.owner.is_active else admins()
    send_notice(people, message, topic=f"{topic}:{agent.id}", path=agent.agent_path, urgent=True)


def alert(run_id: UUID, lease: jobs.Lease) -> None:
    with in_tenant(lease.job.tenant_id):
        if not Run.objects.filter(id=run_id, alerted=False).update(alerted=True):
            return
        run = Run.objects.select_related("agent__owner").get(id=run_id)
        agent, at = run.agent, formats.date_format(timezone.localtime(run.at, tenant_zone()), "j M Y, H:i T")
        if run.result == Run.Result.MISSED:
            what, message = "missed", f"{agent} has not reported the run that was scheduled for {at}."
        else:
            how = "failed" if run.result == Run.Result.FAILED else "failed its check"
            what, message = "failed", f"A run of {agent} {how} on {at}."
        _notify_owner(agent, message, f"run-{what}")
        send_webhook(f"run.{what}", agent=agent.handle, run=str(run.id))


def announce_pause(agent_id: UUID, lease: jobs.Lease) -> None:
    with in_tenant(lease.job.tenant_id):
        agent = Principal.objects.select_related("owner", "paused_by").get(id=agent_id)
        done = "paused" if agent.paused_at else "resumed"
        clear_notices(agent.agent_path, topic_prefix="switch:")
        if agent.paused_by != agent.owner:
            _notify_owner(agent, f"{agent.paused_by} {done} {agent}.", "switch")
        send_webhook(f"agent.{done}", agent=agent.handle)
