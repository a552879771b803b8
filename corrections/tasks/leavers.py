from uuid import UUID

from corrections.cards import stranded
from corrections.queries.leavers import cards_by_scope, duties_of
from memgov.core import jobs
from memgov.core.tenant import in_tenant
from memgov.tenancy.models import Principal


def report_leaver(person_id: UUID, lease: jobs.Lease) -> None:
    """Tells the admins that a deactivated person has left something to hand on."""
    with in_tenant(lease.job.tenant_id):
        leaver = Principal.objects.filter(id=person_id, is_active=False).first()
        if leaver and (duties_of(leaver) or cards_by_scope(leaver)):
            stranded.report_leaver(leaver)
