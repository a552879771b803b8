"""These functions start a browser session and say which sign-in step it still lacks."""

from urllib.parse import urlsplit

from django.contrib import auth
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.utils.http import url_has_allowed_host_and_scheme

from memgov.console.links import go, url
from memgov.console.middleware import TENANT
from memgov.console.pages import Request
from memgov.core.tenant import in_tenant
from memgov.tenancy.actions.totp import has_totp
from memgov.tenancy.models import Principal
from memgov.tenancy.queries import current_tenant
from memgov.tenancy.sign_in_policy import sign_in_of

METHOD, CODE_GIVEN = "method", "code_given"  # keys in the session
ALWAYS_OPEN = ("logout", "code")


def client_address(request: HttpRequest) -> str:
    return str(request.META.get("REMOTE_ADDR", ""))


def start_browser_session(request: HttpRequest, person: Principal, method: str) -> None:
    request.session.flush()
    with in_tenant(person.tenant_id):
        auth.login(request, person)
    request.session.update({TENANT: person.tenant_id, METHOD: method})


def page_to_resume(request: HttpRequest) -> str:
    """A form that was sent after its session ended is resumed on its own page, where the tab has kept its text."""
    if request.method != "POST":
        return request.get_full_path()
    came_from = urlsplit(request.headers.get("Referer", ""))._replace(scheme="", netloc="").geturl()
    return came_from if came_from.startswith(url("index")) else url("index")


def continue_after_sign_in(onward: str | None) -> HttpResponse:
    return HttpResponseRedirect(onward) if onward and url_has_allowed_host_and_scheme(onward, None) else go("index")


def pending_sign_in_step(request: Request) -> str | None:
    """Every request asks which screen must come first, so that a new sign-in requirement holds at once."""
    screen, required = request.resolver_match and request.resolver_match.url_name, sign_in_of(current_tenant()).require
    # A link from whoever runs the server is the way in while the provider is down.
    if "oidc" in required and request.session.get(METHOD) not in ("oidc", "link"):
        auth.logout(request)
        return "login"
    if screen in ALWAYS_OPEN:
        return None
    if has_totp(request.actor.principal):
        return None if request.session.get(CODE_GIVEN) else "code"
    return "authenticator" if "totp" in required and screen != "authenticator" else None
