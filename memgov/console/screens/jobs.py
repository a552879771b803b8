from uuid import UUID

from django.http import HttpResponse
from django.views.decorators.http import require_POST

from memgov.console.links import go
from memgov.console.pages import Request
from memgov.tenancy.actions.jobs import retry_job


@require_POST
def retry(request: Request, id: UUID) -> HttpResponse:
    retry_job(id, actor=request.actor)
    return go("core_job_changelist")
