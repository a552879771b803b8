"""The admin site. Rights come from roles and scopes, so none of Django's permission-based views is mounted."""

from collections.abc import Callable
from functools import wraps
from typing import Any

from django.contrib.auth.views import redirect_to_login
from django.db import transaction
from django.http import HttpRequest, HttpResponse
from django.template.response import TemplateResponse
from django.urls import URLPattern, path
from django.views.decorators.cache import never_cache
from unfold.sites import UnfoldAdminSite

from memgov.console.listings import LISTINGS
from memgov.console.pages import Request, audit_refusal, is_htmx, page
from memgov.console.screens import (
    agents,
    card,
    card_buttons,
    card_editor,
    dashboard,
    entries,
    golden,
    inbox,
    jobs,
    memory,
    people,
    queue,
    readers,
    receipts,
    reviews,
    scopes,
    sign_in,
    webhooks,
)
from memgov.core.errors import Refusal
from memgov.notify.inbox import unread
from memgov.tenancy.actor import Actor
from memgov.tenancy.models import Tenant

View = Callable[..., HttpResponse]


class Console(UnfoldAdminSite):
    def has_permission(self, request: HttpRequest) -> bool:
        return hasattr(request, "actor")

    def get_app_list(self, request: HttpRequest, app_label: str | None = None) -> list[Any]:
        return []

    def extra_context(self, context: dict[str, Any], request: Request) -> dict[str, Any]:
        if not self.has_permission(request):
            return context
        return {
            **context,
            "tenant": Tenant.objects.get(id=request.actor.principal.tenant_id),
            "notices": unread(request.actor).filter(urgent=True)[:3],
            "needs_password": not request.actor.principal.has_usable_password(),
        }

    def themed(self, view: View) -> View:
        """Gives a view's page the frame that surrounds it."""

        @never_cache
        @wraps(view)
        def framed(request: Request, **arguments: Any) -> HttpResponse:
            response = view(request, **arguments)
            if isinstance(response, TemplateResponse) and response.context_data is not None:
                context = response.context_data
                if "site_title" not in context and not context.get("is_fragment"):
                    response.context_data = {**self.each_context(request), **context}
            return response

        return framed

    def screen(self, view: View) -> View:
        """For signed-in people. A refusal that the view lets out is undone, audited and shown."""

        @wraps(view)
        def guarded(request: Request, **arguments: Any) -> HttpResponse:
            if not request.user.is_authenticated:
                if is_htmx(request):  # a redirect would be followed unseen
                    return HttpResponse(status=401, headers={"HX-Refresh": "true"})
                return redirect_to_login(request.get_full_path())
            request.actor = Actor(request.user)
            try:
                with transaction.atomic():
                    return view(request, **arguments)
            except Refusal as refusal:
                audit_refusal(request, refusal)
                return page(request, "refused", "Not available", status=refusal.status, refusal=refusal)

        return self.themed(guarded)

    def get_urls(self) -> list[URLPattern]:
        screens: list[tuple[str, View, str]] = [
            ("", queue.waiting, "index"),
            ("reject/", queue.reject_many, "reject_many"),
            ("inbox/", inbox.show, "inbox"),
            ("inbox/read/", inbox.mark_read, "dismiss_all"),
            ("inbox/<uuid:id>/dismiss/", inbox.mark_read, "dismiss"),
            ("dashboard/", dashboard.show, "dashboard"),
            ("logout/", sign_in.sign_out, "logout"),
            ("password/", sign_in.password, "password_change"),
            ("cards/new/", card_editor.write, "card_write"),
            ("cards/<uuid:id>/", card.show, "card"),
            ("cards/<uuid:id>/progress/", card.progress, "card_progress"),
            ("cards/<uuid:id>/edit/", card_editor.edit, "card_edit"),
            ("cards/<uuid:id>/complete/", card.complete, "card_complete"),
            *((f"cards/<uuid:id>/{verb}/", card_buttons.view(verb), f"card_{verb}") for verb in card_buttons.BUTTONS),
            ("cards/<uuid:id>/comment/", card.comment, "card_comment"),
            ("cards/<uuid:id>/markdown/", card.markdown, "card_markdown"),
            ("entries/<uuid:id>/", entries.versions, "entry"),
            ("entries/<uuid:id>/quarantine/", entries.quarantine, "entry_quarantine"),
            ("entries/<uuid:id>/release/", entries.release, "entry_release"),
            ("entries/<uuid:id>/restore/", entries.restore, "entry_restore"),
            ("entries/<uuid:id>/reads/", readers.show, "entry_reads"),
            ("entries/<uuid:id>/reads.csv", readers.as_csv, "entry_reads_csv"),
            ("entries/<uuid:id>/flag/", entries.flag, "entry_flag"),
            ("entries/<uuid:id>/tend/", memory.tend, "entry_tend"),
            ("memory/", memory.show, "memory"),
            ("memory/rhythm/", memory.rhythm, "memory_rhythm"),
            ("memory/suggestions/<uuid:id>/", memory.answer, "suggestion_answer"),
            ("reviews/", reviews.choose, "reviews"),
            ("reviews/<uuid:id>/", reviews.show, "review"),
            ("reviews/<uuid:id>/decide/", reviews.decide, "review_decide"),
            ("reviews/<uuid:id>/finish/", reviews.finish, "review_finish"),
            ("agents/", agents.choose, "agents"),
            ("agents/<uuid:id>/", agents.show, "agent"),
            ("agents/<uuid:id>/contract/", agents.edit_contract, "agent_contract"),
            ("agents/<uuid:id>/switch/", agents.switch, "agent_switch"),
            ("golden/", golden.choose, "golden_sets"),
            ("golden/<uuid:id>/", golden.show, "golden"),
            ("golden/<uuid:id>/run/", golden.run, "golden_run"),
            ("webhooks/", webhooks.show, "webhooks"),
            ("webhooks/<uuid:id>/remove/", webhooks.remove, "webhook_remove"),
            ("recall/", entries.recall, "recall"),
            ("receipts/<uuid:id>/", receipts.show, "receipt"),
            ("people/new/<str:kind>/", people.add, "principal_add"),
            ("people/<uuid:id>/", people.show, "principal"),
            ("people/<uuid:id>/link/", people.make_invitation, "principal_link"),
            ("people/<uuid:id>/active/", people.switch, "principal_active"),
            ("people/<uuid:id>/tokens/", people.new_token, "token_make"),
            ("people/<uuid:id>/tokens/<uuid:token_id>/revoke/", people.revoke, "token_revoke"),
            ("scopes/new/<str:level>/", scopes.add, "scope_add"),
            ("scopes/<uuid:id>/", scopes.edit, "scope"),
            ("jobs/<uuid:id>/retry/", jobs.retry, "job_retry"),
        ]
        for model, listing in self._registry.items():
            name = f"{model._meta.app_label}_{model._meta.model_name}_changelist"
            screens.append((listing.route, listing.changelist_view, name))
        return [
            path("login/", self.themed(sign_in.by_password), name="login"),
            path("link/<str:secret>", self.themed(sign_in.by_link), name="link"),
            path("jsi18n/", self.i18n_javascript, name="jsi18n"),
            *(path(route, self.screen(view), name=name) for route, view, name in screens),
        ]


site = Console()
for _model, _listing in LISTINGS.items():
    site.register(_model, _listing)
