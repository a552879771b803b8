"""The console mounts none of Django's permission-based admin views, since rights come from roles and scopes."""

from functools import wraps
from typing import Any

from django.contrib.auth.views import redirect_to_login
from django.db import transaction
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.template.response import TemplateResponse
from django.urls import URLPattern, path
from django.views.decorators.cache import never_cache
from unfold.sites import UnfoldAdminSite

from memgov.console.access import page_to_resume, pending_sign_in_step
from memgov.console.links import url
from memgov.console.listings import LISTINGS
from memgov.console.navigation import build_sidebar
from memgov.console.once import once
from memgov.console.pages import Request, audit_refusal, is_htmx, page
from memgov.console.routes import SCREENS, View
from memgov.console.screens import sign_in, single_sign_on
from memgov.console.wording import refusal_in_words
from memgov.core.errors import Refusal
from memgov.notify.inbox import unread
from memgov.tenancy.actor import Actor
from memgov.tenancy.queries import current_tenant

BANNERS = 3  # urgent notices above a page
ONLY_AFTER_A_FORM = "This page is shown only when a form is sent. Opening it has changed nothing."


class Console(UnfoldAdminSite):
    def has_permission(self, request: HttpRequest) -> bool:
        return hasattr(request, "actor")

    def get_app_list(self, request: HttpRequest, app_label: str | None = None) -> list[Any]:
        return []

    def extra_context(self, context: dict[str, Any], request: Request) -> dict[str, Any]:
        if not self.has_permission(request):
            return context
        tenant, urgent = current_tenant(), list(unread(request.actor).filter(urgent=True))
        return {
            **context,
            "tenant": tenant,
            "navigation": build_sidebar(request),
            "notices": urgent[:BANNERS],
            "more_notices": max(len(urgent) - BANNERS, 0),
            "needs_password": not (request.actor.principal.has_usable_password() or "oidc" in tenant.sign_in),
        }

    def themed(self, view: View) -> View:
        """The wrapper gives a view's page the sidebar, header and banners."""

        @never_cache
        @wraps(view)
        def framed(request: Request, **arguments: Any) -> HttpResponseBase:
            response = view(request, **arguments)
            if isinstance(response, TemplateResponse) and response.context_data is not None:
                context = response.context_data
                if "site_title" not in context and not context.get("is_fragment"):
                    response.context_data = {**self.each_context(request), **context}
            return response

        return framed

    def require_sign_in(self, view: View) -> View:
        """The wrapper admits only signed-in people. A refusal that the view raises is undone, audited and shown."""

        @wraps(view)
        def guarded(request: Request, **arguments: Any) -> HttpResponseBase:
            next_step: str | None = "login"
            if request.user.is_authenticated:
                request.actor = Actor(request.user)
                next_step = pending_sign_in_step(request)
            if next_step:
                if is_htmx(request):  # a redirect would be followed unseen
                    return HttpResponse(status=401, headers={"HX-Refresh": "true"})
                return redirect_to_login(page_to_resume(request), url(next_step))
            try:
                with transaction.atomic():
                    response = once(request, lambda: view(request, **arguments))
            except Refusal as refusal:
                audit_refusal(request, refusal)
                return page(request, "refused", "Not available", status=refusal.status, why=refusal_in_words(refusal))
            if response.status_code == 405 and request.method == "GET":  # a new token's page has its form's address
                return page(request, "refused", "Not available", status=405, why=ONLY_AFTER_A_FORM)
            return response

        return self.themed(guarded)

    def get_urls(self) -> list[URLPattern]:
        screens = list(SCREENS)
        for model, listing in self._registry.items():
            name = f"{model._meta.app_label}_{model._meta.model_name}_changelist"
            screens.append((listing.route, listing.changelist_view, name))
        return [
            path("login/", self.themed(sign_in.by_password), name="login"),
            path("link/<str:secret>", self.themed(sign_in.by_link), name="link"),
            path("oidc/", self.themed(single_sign_on.begin), name="oidc"),
            *(path(route, self.require_sign_in(view), name=name) for route, view, name in screens),
        ]


site = Console()
for _model, _listing in LISTINGS.items():
    site.register(_model, _listing)
