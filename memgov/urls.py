import sys

from django.db import InterfaceError, OperationalError
from django.http import HttpRequest, HttpResponse
from django.template.loader import render_to_string
from django.urls import path, re_path
from django.views import defaults
from django.views.generic import RedirectView

from memgov.api import health, metrics, problems, scim
from memgov.api.mem0 import views as mem0
from memgov.api.rest import api, no_such_route
from memgov.console.screens import single_sign_on
from memgov.console.site import site
from memgov.core.errors import Failure
from memgov.slack import interactions

urlpatterns = [
    path("", RedirectView.as_view(pattern_name="admin:index")),
    path("admin/oidc/<str:provider_id>/callback/", site.themed(single_sign_on.finish), name="openid_connect_callback"),
    path("admin/", site.urls),
    path("readyz", health.readyz),
    path("healthz", health.healthz),
    path("metrics", metrics.show),
    path("slack/<str:tenant_name>", interactions.receive, name="slack"),
    re_path("^scim/v2/(?P<resource>[^/]*)(?:/(?P<id>[^/]+))?/?$", scim.serve),
    path("api/v1/", api.urls),
    re_path("^api/v1/", no_such_route),
    re_path(r"^mem0/(?P<route>[\s\S]*)", mem0.serve),
]


def handler500(request: HttpRequest) -> HttpResponse:
    if isinstance(sys.exception(), OperationalError | InterfaceError) and not request.path.startswith(problems.PREFIX):
        return HttpResponse(render_to_string("503.html"), status=503, headers={"Retry-After": "5"})
    if request.path.startswith(problems.PREFIX):
        return problems.problem(Failure("server_error", "Something went wrong in memgov, and nothing was written."))
    return defaults.server_error(request)
