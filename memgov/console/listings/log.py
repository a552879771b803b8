from typing import Any

from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest
from django.utils import formats, timezone

from audit.models import Event
from memgov.console import events
from memgov.console.listings.base import Listing, column, link
from memgov.gateway.activity import events_seen_by
from memgov.tenancy.actor import Actor


class ActionFilter(admin.SimpleListFilter):
    title = "about"
    parameter_name = "about"

    def lookups(self, request: HttpRequest, model_admin: Any) -> list[tuple[str, str]]:
        return [
            ("card", "Cards"),
            ("entry", "Entries"),
            ("source", "Sources"),
            ("scope", "Scopes"),
            ("principal", "People and agents"),
            ("agent", "Contracts, pauses and tools"),
            ("run", "Runs"),
            ("review", "Reviews"),
            ("session", "Sessions"),
            ("person", "Signing in"),
            ("token", "Tokens"),
            ("consent", "Consent"),
            ("erasure", "Erasures"),
            ("log", "The log itself"),
            ("request", "Refusals"),
        ]

    def queryset(self, request: HttpRequest, queryset: QuerySet[Event]) -> QuerySet[Event]:
        return queryset.filter(action__startswith=f"{self.value()}.") if self.value() else queryset


def _event_link(event: Any) -> str:
    words = events.what(event)
    return link(event.target_type, event.target_id, words) if event.target_type in ("card", "entry") else words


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
        column("Who", events.who),
        column("What", _event_link),
        column("Scope", lambda event: event.scope or ""),
        column("Details", events.details),
    ]

    def rows(self, actor: Actor) -> QuerySet[Event]:
        return events_seen_by(actor)
