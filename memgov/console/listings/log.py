"""The audit log."""

from typing import Any

from django.contrib import admin
from django.db.models import OuterRef, Q, QuerySet, Subquery, Value
from django.db.models.functions import Concat
from django.http import HttpRequest
from django.utils import formats, timezone

from audit.models import Event
from audit.names import ACTIONS
from memgov.console.listings.base import Listing, column, link
from memgov.store.models import Scope
from memgov.tenancy.actor import Actor
from memgov.tenancy.models import Principal, Role

_SHOWN = (
    "attempted",
    "code",
    "version",
    "revision",
    "state",
    "verdict",
    "method",
    "mode",
    "roles",
    "changed",
    "verb",
    "result",
)


class ActionFilter(admin.SimpleListFilter):
    title = "subject"
    parameter_name = "about"

    def lookups(self, request: HttpRequest, model_admin: Any) -> list[tuple[str, str]]:
        return [
            ("card", "Cards"),
            ("entry", "Entries"),
            ("scope", "Scopes"),
            ("principal", "People and agents"),
            ("agent", "Contracts and pauses"),
            ("run", "Runs"),
            ("review", "Reviews"),
            ("session", "Sessions"),
            ("person", "Signing in"),
            ("token", "Tokens"),
            ("request", "Refusals"),
        ]

    def queryset(self, request: HttpRequest, queryset: QuerySet[Event]) -> QuerySet[Event]:
        return queryset.filter(action__startswith=f"{self.value()}.") if self.value() else queryset


def _handle(field: str) -> Subquery:
    return Subquery(Principal.objects.filter(id=OuterRef(field)).values("handle"))


def _who(event: Any) -> str:
    return f"{event.actor} for {event.user}" if event.user else event.actor or "Nobody signed in"


def _what(event: Any) -> str:
    words = ACTIONS.get(event.action, event.action)
    if event.target_type in ("card", "entry"):
        return link(event.target_type, event.target_id, words)
    return f"{words}: {event.principal}" if event.principal else words


def _words(value: Any) -> str:
    return ", ".join(map(str, value)) or "none" if isinstance(value, list) else str(value)


def _details(event: Event) -> str:
    details = event.details
    parts = [f"{name}: {_words(details[name])}" for name in _SHOWN if details.get(name)]
    for name, value in details.get("after", {}).items():
        parts.append(f"{name}: from {_words(details['before'][name])} to {_words(value)}")
    return "; ".join(parts).replace("<uuid:id>", "…").replace("<id>", "…").replace("_", " ")


class Events(Listing):
    route = "audit/"
    title = "Audit log"
    when_empty = (
        "Every change and refusal is recorded here. Without an admin, compliance or auditor role, you see your own."
    )
    ordering = ["-id"]
    search_fields = ["actor", "user", "principal", "scope", "=target_id"]
    search_help_text = "Handle, scope or id"
    list_filter = [ActionFilter]
    list_display = [
        column("When", lambda event: formats.date_format(timezone.localtime(event.at), "j M Y, H:i:s"), "id"),
        column("Who", _who),
        column("What", _what),
        column("Scope", lambda event: event.scope or ""),
        column("Details", _details),
    ]

    def rows(self, actor: Actor) -> QuerySet[Event]:
        address = Scope.objects.filter(id=OuterRef("scope_id")).values(address=Concat("level", Value("/"), "name"))
        events = Event.objects.annotate(
            actor=_handle("actor_id"), user=_handle("user_id"), principal=_handle("target_id"), scope=Subquery(address)
        )
        if actor.has_role(Role.ADMIN, Role.COMPLIANCE, Role.AUDITOR):
            return events
        return events.filter(Q(actor_id=actor.id) | Q(user_id=actor.id))
