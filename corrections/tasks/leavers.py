from uuid import UUID

from corrections.queries.leavers import cards_by_scope, duties_of
from memgov.core import jobs
from memgov.core.links import console_path
from memgov.core.tenant import in_tenant
from memgov.notify.inbox import send_notice
from memgov.tenancy.models import Principal
from memgov.tenancy.queries import admins


def report_leaver(person_id: UUID, lease: jobs.Lease) -> None:
    """Tells the admins that a deactivated person has left something to hand on."""
    with in_tenant(lease.job.tenant_id):
        leaver = Principal.objects.filter(id=person_id, is_active=False).first()
        if leaver and (duties_of(leaver) or cards_by_scope(leaver)):
            message = f"{leaver.handle} is deactivated. Hand on the scopes, agents and cards that they answered for."
            path = console_path("principal", leaver.id)
            send_notice(admins(), message, topic=f"leaver:{leaver.id}", path=path, urgent=True)
