from uuid import UUID

from django.contrib import messages
from django.http import HttpResponse
from django.views.decorators.http import require_POST

from memgov.console.links import go
from memgov.console.pages import Request, attempt
from memgov.tenancy.actions.jobs import retry_job


@require_POST
def retry(request: Request, id: UUID) -> HttpResponse:
    request.actor.require_admin()
    with attempt(request):
        retry_job(id, actor=request.actor)
        messages.success(request, "It will be tried again now.")
    return go("core_job_changelist")
