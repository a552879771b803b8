from collections.abc import Callable
from http import HTTPStatus

from django.db import transaction
from django.http import HttpRequest, HttpResponse, HttpResponseBadRequest
from django.utils import timezone

from memgov.core.tenant import in_tenant
from memgov.tenancy.queries import tenant_zone

PREFIX = "/admin/"
TENANT = "tenant"  # its key in the session

Respond = Callable[[HttpRequest], HttpResponse]


def session_tenant(respond: Respond) -> Respond:
    """Each console request, with its templates, runs in one transaction in the person's tenant and time zone."""

    def middleware(request: HttpRequest) -> HttpResponse:
        if not request.path.startswith(PREFIX):
            return respond(request)
        if "%00" in request.get_full_path():
            return HttpResponseBadRequest("The address holds a NUL character; remove it.", content_type="text/plain")
        tenant_id = request.session.get(TENANT)
        if tenant_id is None:
            return respond(request)
        with in_tenant(tenant_id), timezone.override(tenant_zone()):
            response = respond(request)
            if response.status_code >= HTTPStatus.INTERNAL_SERVER_ERROR:  # Django has swallowed the exception
                transaction.set_rollback(True)
        return response

    return middleware
