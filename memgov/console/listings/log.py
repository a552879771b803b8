import re
from contextlib import suppress
from typing import Any
from uuid import UUID

from django.contrib import admin
from django.db.models import OuterRef, Q, QuerySet, Subquery
from django.db.models.functions import Coalesce
from django.http import HttpRequest
from django.utils import formats, timezone

from audit.models import Event
from audit.names import ACTIONS
from corrections.queries import visible_cards, visible_receipts
from memgov.console import events
from memgov.console.listings.base import (
    Listing,
    column,
    day_filters,
    link,
    principals_called,
    scopes_matching,
    words_of,
)
from memgov.console.pages import Request
from memgov.privacy.models import Erasure
from memgov.privacy.queries import erasures_seen_by
from memgov.store.models import Subject
from memgov.store.queries import readable_entries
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
            ("subject", "Subjects’ records"),
            ("hold", "Legal holds"),
            ("erasure", "Erasures"),
            ("log", "The log itself"),
            ("request", "Refusals"),
        ]

    def queryset(self, request: HttpRequest, queryset: QuerySet[Event]) -> QuerySet[Event]:
        return queryset.filter(action__startswith=f"{self.value()}.") if self.value() else queryset


def _event_link(event: Any) -> str:
    """A row links only to a page that its reader can open."""
    words = events.what(event, event.ref)
    pages = {"card": event.card, "entry": event.entry, "receipt": event.receipt, "erasure": event.certificate}
    pages["subject"] = event.ref and event.subject
    return next((link(name, target, words) for name, target in pages.items() if target), words)


def _named_subjects(actor: Actor) -> QuerySet[Subject]:
    """Only compliance may know a subject's reference."""
    return Subject.objects.filter(Q(erased_at=None) if actor.is_compliance else Q(pk=None))


def _matching(word: str, actor: Actor) -> Q:
    people, lower = principals_called(word), word.lower()
    actions = [name for name, words in ACTIONS.items() if lower in f"{name} {words}".lower()]
    subjects = _named_subjects(actor).filter(ref__iexact=word)
    if re.fullmatch("[0-9a-f]{8}", lower):
        subjects |= Subject.objects.filter(id__startswith=lower)
    erasures = erasures_seen_by(actor).filter(Q(subject__in=subjects) | Q(principal__in=people))
    found = Q(actor_id__in=people) | Q(user_id__in=people) | Q(action__in=actions)
    for targets in (people, subjects.values("id"), erasures.values("id")):
        found |= Q(target_id__in=targets)
    with suppress(ValueError):
        found |= Q(target_id=UUID(word))
    return found | Q(scope_id__in=scopes_matching(word))


class Events(Listing):
    route = "audit/"
    title = "Audit log"
    when_empty = (
        "Every change and refusal is recorded here. Without an admin, compliance or auditor role, you see your own."
    )
    ordering = ["-id"]
    search_fields = ["action"]  # so that the box is shown; `get_search_results` does the search
    search_help_text = "Name, action, scope or id"
    list_filter = [ActionFilter, *day_filters("at")]
    list_display = [
        column("When", lambda event: formats.date_format(timezone.localtime(event.at), "j M Y, H:i:s"), "id"),
        column("Who", events.who),
        column("What", _event_link),
        column("Scope", lambda event: event.scope or ""),
        column("Details", events.details),
    ]

    def rows(self, actor: Actor) -> QuerySet[Event]:
        target = OuterRef("target_id")
        receipts = visible_receipts(actor).filter(card=target).values("id")
        certificates = erasures_seen_by(actor).exclude(state=Erasure.State.DRY_RUN)
        return events.with_whom_they_concern(actor).annotate(
            card=Subquery(visible_cards(actor).filter(id=target).values("id")),
            entry=Subquery(readable_entries(actor).filter(id=target).values("id")),
            # The card's latest receipt at that time, or for an event before its publication, the first.
            receipt=Coalesce(
                Subquery(receipts.filter(created_at__lte=OuterRef("at")).order_by("-created_at")[:1]),
                Subquery(receipts.order_by("created_at")[:1]),
            ),
            certificate=Subquery(certificates.filter(id=target).values("id")),
            ref=Subquery(_named_subjects(actor).filter(id=OuterRef("subject")).values("ref")),
        )

    def get_search_results(self, request: Request, queryset: QuerySet[Event], search_term: str) -> tuple[Any, bool]:
        return queryset.filter(*(_matching(word, request.actor) for word in words_of(search_term))), False
