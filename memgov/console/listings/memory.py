from collections.abc import Iterator
from typing import Any

from django.contrib import admin
from django.db.models import F, Func, Q, QuerySet, TextField
from django.http import HttpRequest
from django.utils import timezone
from django.utils.html import format_html

from corrections.models import Card
from corrections.queries import visible_cards
from memgov.console.links import url
from memgov.console.listings.base import Listing, ScopeFilter, column, link
from memgov.console.listings.entry_search import search_entries
from memgov.console.templatetags.console import state_badge, verdict_badge, when
from memgov.console.wording import badge, headline, shorten
from memgov.gateway.oversight import usual_agent
from memgov.store.kinds import Kind
from memgov.store.models import Entry
from memgov.store.models.entry import unexpired
from memgov.store.queries import overseen_notes, readable_entries
from memgov.tenancy.actor import Actor


def _texts_in(field: str, *paths: str) -> Func:
    """The values at these paths of a JSON column are joined as plain text, without the JSON's own words."""
    found = " || ".join(f"jsonb_path_query_array(%(expressions)s, '{path}')" for path in paths)
    joined = f"(SELECT string_agg(value, ' ') FROM jsonb_array_elements_text({found}))"
    return Func(field, template=joined, output_field=TextField())


_TEXTS_CHANGED = Func(
    "current__changes",
    template=f"""(SELECT string_agg(h.text, ' ') FROM jsonb_array_elements(%(expressions)s) c
        JOIN {Entry.history.model._meta.db_table} h
        ON h.id = (c ->> 'entry')::uuid AND h.version = (c ->> 'version')::bigint)""",
    output_field=TextField(),
)


class Cards(Listing):
    route = "cards/"
    title = "All cards"
    intro = "A card is a proposed change to what agents remember, with its evidence."
    when_empty = "Cards that you propose or decide on appear here. Write one, or have an agent post one."
    ordering = ["-created_at"]
    search_fields = ["proposed", "changed", "tested", "current__correction", "current__source"]
    search_help_text = "Search the text, cases and source"
    list_filter = ["state", "verdict", ScopeFilter]
    list_display = [
        column("Proposal", lambda card: link("card", card.id, headline(card))),
        column("Verdict", lambda card: verdict_badge(card.verdict, card.state), "verdict"),
        column("State", state_badge, "state"),
        column("Scope", lambda card: card.scope),
        column("Proposed by", lambda card: card.proposer),
        column("Proposed", lambda card: when(card.created_at), "created_at"),
    ]

    def rows(self, actor: Actor) -> QuerySet[Card]:
        cards = visible_cards(actor).select_related(None).prefetch_related("current", "scope", "proposer")
        return cards.alias(
            proposed=_texts_in("current__changes", "$[*].text", "$[*].key", "$[*].section", "$[*].tags[*]"),
            changed=_TEXTS_CHANGED,
            tested=_texts_in("current__cases", "$[*].question", "$[*].assert[*].value[*]"),
        )

    def buttons(self, actor: Actor) -> list[tuple[str, str]]:
        return [("Write a card", url("card_write"))]


class StatusFilter(admin.SimpleListFilter):
    title = "status"
    parameter_name = "status"

    def lookups(self, request: HttpRequest, model_admin: Any) -> list[tuple[str, str]]:
        return [(name, name.capitalize()) for name in ("flagged", "stale", "retired", "expired", "quarantined")]

    def choices(self, changelist: Any) -> Iterator[Any]:
        default, *others = super().choices(changelist)
        yield from ({**default, "display": "Any" if changelist.query.strip() else "Current"}, *others)

    def queryset(self, request: HttpRequest, queryset: QuerySet[Entry]) -> QuerySet[Entry]:
        if self.value() == "quarantined":
            return queryset.filter(quarantined_at__isnull=False)
        if self.value() == "flagged":
            queryset = queryset.filter(flagged_at__isnull=False)
        if self.value() == "stale":
            queryset = queryset.filter(review_at__lte=timezone.now()).exclude(kind=Kind.EPISODE)
        if self.value() == "retired":
            return queryset.filter(retired=True)
        if self.value() == "expired":  # a worker retires each of them within minutes
            return queryset.filter(~unexpired(), Q(retired=False) | Q(updated_at__gte=F("expires_at")))
        if not self.value() and request.GET.get("q", "").strip():  # what an agent once said may be gone by now
            return queryset
        return queryset.filter(unexpired(), retired=False)


def _entry_title(entry: Entry) -> str:
    title = link("entry", entry.id, entry.key if entry.kind == Kind.FILE else shorten(entry.text, 160))
    matched = getattr(entry, "matched", entry.version)
    return (
        format_html("{} {}", title, badge("earlier", f"Found in version {matched}"))
        if matched < entry.version
        else title
    )


def _kind_or_status(entry: Entry) -> str:
    if entry.quarantined_at:
        return badge("quarantined", "Quarantined")
    if entry.expires_at and entry.expires_at <= (entry.updated_at if entry.retired else timezone.now()):
        return badge("expired", "Expired")
    if entry.retired:
        return badge("retired", "Retired")
    if entry.cold_at:
        return badge("cold", "Cold episode")
    return badge("conflict", "Flagged wrong") if entry.flagged_at else entry.get_kind_display()


class Entries(Listing):
    route = "entries/"
    title = "Entries"
    intro = "An entry is one piece of memory, such as a fact or a rule. Its scope decides who can read it."
    when_empty = "Entries of the scopes that you read appear here. Write a card to propose the first."
    ordering = ["-updated_at", "created_at"]
    search_fields = ["text"]  # it makes Django show the box; get_search_results does the search
    search_help_text = "Words, now or earlier; a tag, a writer or an id"
    list_filter = [StatusFilter, ScopeFilter, "kind"]
    list_display = [
        column("Entry", _entry_title),
        column("Scope", lambda entry: entry.scope),
        column("Kind", _kind_or_status, "kind"),
        column("Version", lambda entry: entry.version, "version"),
        column("Updated", lambda entry: when(entry.dated_at), "updated_at"),
    ]

    def rows(self, actor: Actor) -> QuerySet[Entry]:
        return (readable_entries(actor) | overseen_notes(actor)).select_related("scope")

    def get_search_results(
        self, request: HttpRequest, rows: QuerySet[Entry], query: str
    ) -> tuple[QuerySet[Entry], bool]:
        return search_entries(rows, query) if query.strip() else rows, False

    def buttons(self, actor: Actor) -> list[tuple[str, str]]:
        return [("Propose an entry", url("card_write"))]

    def more_context(self, actor: Actor) -> dict[str, Any]:
        return {"usual_agent": usual_agent(actor)}
