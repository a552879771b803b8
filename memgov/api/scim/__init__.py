"""SCIM 2.0 (RFC 7643 and RFC 7644), by which an identity provider adds and removes people and fills teams."""

from django.http import HttpRequest, HttpResponse
from django.views.decorators.csrf import csrf_exempt


@csrf_exempt
def serve(request: HttpRequest, resource: str, id: str | None = None) -> HttpResponse:
    from memgov.api.scim.server import respond  # its library is slow to import, and many servers never need it

    return respond(request, resource, id)
