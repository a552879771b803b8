"""django-allauth speaks OpenID Connect for memgov, and treats each tenant as one of its providers."""

import logging
import re
from collections.abc import Callable
from typing import Any
from urllib.parse import urlsplit

import requests
from allauth.core import context
from allauth.core.exceptions import ImmediateHttpResponse
from allauth.socialaccount.adapter import DefaultSocialAccountAdapter
from allauth.socialaccount.models import SocialApp
from allauth.socialaccount.providers.openid_connect import views
from django.conf import settings
from django.http import HttpRequest, HttpResponse
from django.views.decorators.http import require_GET, require_POST
from requests.adapters import HTTPAdapter, Retry

from memgov.console.access import client_address, continue_after_sign_in, start_browser_session
from memgov.console.screens.sign_in import sign_in_page
from memgov.core import outbound
from memgov.core.errors import Forbidden, Refusal, Unavailable
from memgov.core.logs import name_of
from memgov.core.tenant import in_tenant
from memgov.tenancy.actions.sign_in import sign_in_by_provider, tenant_called
from memgov.tenancy.sign_in_policy import client_secret, sign_in_of

logger = logging.getLogger(__name__)

TIMEOUT = 10
# Only the protocol's own codes are logged, since the rest of a provider's reply could hold anything.
_PROVIDERS_ERROR = re.compile(
    r"invalid_(?:client|grant|request|scope)|unauthorized_client|unsupported_grant_type|access_denied|login_required"
)
_FAILED = "Single sign-on did not finish. Try again, and if it keeps failing ask an admin to check its settings."


class _GuardedSession(requests.Session):
    """The provider names its own endpoints, so each is held to the rules for outbound calls."""

    def __init__(self, hosts: outbound.Hosts) -> None:
        super().__init__()
        self.hosts = hosts
        # A person is waiting, so briefly. The code can be used only once, so the POST that sends it is not repeated.
        retries = Retry(2, status_forcelist=[429, 500, 502, 503, 504], backoff_factor=0.2, retry_after_max=3)
        for scheme in ("http://", "https://"):
            self.mount(scheme, HTTPAdapter(max_retries=retries))

    def send(self, request: requests.PreparedRequest, **options: Any) -> requests.Response:
        url = urlsplit(request.url or "")
        if not outbound.is_listed(url.geturl(), self.hosts):
            raise outbound.CallFailed(outbound.not_listed(url.geturl()))
        outbound.allowed_addresses(url.hostname or "", url.port)
        # allauth relies on TLS for the token's origin.
        if url.scheme != "https" and url.hostname not in settings.MEMGOV_OUTBOUND_ALLOW:
            raise outbound.CallFailed(f"{url.hostname} must be called over https.")
        return super().send(request, **options | {"timeout": TIMEOUT})


class Adapter(DefaultSocialAccountAdapter):
    """allauth stores no account: its answer is handed to `sign_in_by_provider`."""

    def list_apps(self, request: Any, provider: Any = None, client_id: Any = None) -> list[SocialApp]:
        tenant = request.signs_in_to
        spec = sign_in_of(tenant).oidc
        assert spec
        options = {"server_url": spec.issuer.rstrip("/"), "oauth_pkce_enabled": True}
        options |= {"token_auth_method": spec.token_auth_method or ""}
        if scope := sign_in_of(tenant).groups_scope:
            options["scope"] = ["openid", "profile", "email", scope]
        named = {"provider": "openid_connect", "provider_id": provider, "name": tenant.name}
        return [SocialApp(**named, client_id=spec.client_id, secret=client_secret(tenant), settings=options)]

    def get_requests_session(self) -> requests.Session:
        return _GuardedSession(context.request.signs_in_to.outbound_hosts)

    def populate_user(self, request: Any, sociallogin: Any, data: Any) -> Any:
        return sociallogin.user

    def pre_social_login(self, request: Any, sociallogin: Any) -> None:
        said = sociallogin.account.extra_data
        token, profile = said.get("id_token") or {}, said.get("userinfo") or {}
        if not token.get("sub") or profile.get("sub") != token["sub"]:
            raise _failed("the provider's token and its profile are not of one person")
        person = sign_in_by_provider(request.signs_in_to, token | profile, address=client_address(request))
        start_browser_session(request, person, "oidc")
        raise ImmediateHttpResponse(continue_after_sign_in(sociallogin.state.get("next")))

    def on_authentication_error(self, request: Any, provider: Any, *_: Any, **details: Any) -> None:
        if isinstance(details.get("exception"), requests.RequestException):
            raise details["exception"]
        said = _PROVIDERS_ERROR.search(f"{request.GET.get('error', '')} {details.get('exception')}")
        cause = name_of(details["exception"]) if details.get("exception") else "an unknown or expired state"
        raise _failed(f"the provider said {said[0]}" if said else cause)


def _failed(cause: str) -> Refusal:
    logger.warning("Single sign-on did not finish: %s.", cause)
    return Forbidden("oidc_failed", _FAILED)


def _through_allauth(request: Any, name: str, view: Callable[..., HttpResponse]) -> HttpResponse:
    request.signs_in_to = tenant = tenant_called(name)
    refusal: Refusal = Forbidden("no_provider", "No organisation of that name has single sign-on.")
    if tenant and sign_in_of(tenant).oidc:
        request.META["HTTP_HOST"] = urlsplit(settings.MEMGOV_URL).netloc  # from which allauth makes the redirect_uri
        with in_tenant(tenant.id):
            try:
                return view(request, tenant.name)
            except outbound.CallFailed as failure:
                refusal = Unavailable("oidc_unreachable", f"The identity provider was not called: {failure}")
            except (OSError, KeyError, TypeError, ValueError) as error:  # from requests, or a reply of the wrong shape
                logger.warning("The identity provider's answer could not be used: %s.", name_of(error))
                refusal = Unavailable("oidc_unreachable", "The identity provider did not answer as it should.")
            except Refusal as refused:
                refusal = refused
        logger.warning("Single sign-on to %s was refused (%s): %s", tenant, refusal.code, refusal.detail)
    return sign_in_page(request, refusal=refusal, status=refusal.status)


@require_POST
def begin(request: HttpRequest) -> HttpResponse:
    name = request.POST.get("organisation", "").strip().lower()
    return _through_allauth(request, name if name.isprintable() else "?", views.login)


@require_GET
def finish(request: HttpRequest, provider_id: str) -> HttpResponse:
    return _through_allauth(request, provider_id, views.callback)
