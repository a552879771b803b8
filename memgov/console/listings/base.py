from collections.abc import Callable
from functools import cached_property
from typing import Any

from django import forms
from django.contrib import admin
from django.contrib.admin.views.main import PAGE_VAR
from django.core.paginator import Paginator
from django.db.models import Q, QuerySet, Value
from django.db.models.functions import Concat
from django.http import HttpRequest, HttpResponse
from django.utils.html import format_html
from django.utils.safestring import SafeString
from unfold.admin import ModelAdmin

from memgov.console.links import url
from memgov.console.pages import Request
from memgov.core.errors import Invalid
from memgov.privacy.mentions import loose_pattern
from memgov.store.models import Scope
from memgov.tenancy.actor import Actor
from memgov.tenancy.models import Principal

MAX_COUNTED = 10_000  # rows
MAX_SEARCH = 200  # characters


class CappedPaginator(Paginator):
    """This paginator stops counting early, since counting a long list takes longer than all the rest of the page."""

    object_list: Any

    @cached_property
    def count(self) -> int:
        return int(self.object_list.order_by().values("pk")[: MAX_COUNTED + 1].count())

    @property
    def more_than(self) -> int | None:
        return MAX_COUNTED if self.count > MAX_COUNTED else None


class Listing(ModelAdmin):
    """A listing is a read-only table with search and filters. It has no edit view, since changes go through actions."""

    route: str
    title: str
    intro = ""
    when_empty: str
    actions = None
    empty_value_display = " "
    list_display_links = None
    list_per_page = 50
    show_facets = admin.ShowFacets.NEVER
    show_full_result_count = False
    change_list_template = "console/listing.html"

    def rows(self, actor: Actor) -> QuerySet[Any]:
        raise NotImplementedError

    def buttons(self, actor: Actor) -> list[tuple[str, str]]:
        return []

    def more_context(self, actor: Actor) -> dict[str, Any]:
        return {}

    def get_queryset(self, request: Request) -> QuerySet[Any]:
        return self.rows(request.actor)

    def get_paginator(self, request: HttpRequest, queryset: QuerySet[Any], per_page: int) -> Paginator:
        return (Paginator if PAGE_VAR in request.GET else CappedPaginator)(queryset, per_page)

    def changelist_view(self, request: Request) -> HttpResponse:
        context = {"title": self.title, "buttons": self.buttons(request.actor), **self.more_context(request.actor)}
        response: HttpResponse = super().changelist_view(request, context)
        return response

    def lookup_allowed(self, lookup: str, value: str, request: HttpRequest | None = None) -> bool:
        # Django would otherwise take any local field from the URL, such as ?password__startswith=.
        fields = [each for each in self.list_filter if isinstance(each, str)]
        return lookup.removesuffix("__exact") in fields or any(
            lookup == getattr(each, "parameter_name", None) for each in self.list_filter
        )

    def has_view_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return True

    def has_add_permission(self, request: HttpRequest) -> bool:
        return False

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False


class ScopeFilter(admin.SimpleListFilter):
    """This filter offers only the scopes of rows that the person may see. Django's own would list every scope."""

    title = "scope"
    parameter_name = "scope"

    def lookups(self, request: Any, model_admin: Any) -> list[tuple[str, str]]:
        scopes = Scope.objects.filter(id__in=model_admin.get_queryset(request).values("scope"))
        return [(scope.address, scope.address) for scope in scopes.order_by("level", "name")]

    def queryset(self, request: HttpRequest, queryset: QuerySet[Any]) -> QuerySet[Any]:
        level, _, name = (self.value() or "").partition("/")
        return queryset.filter(scope__level=level, scope__name=name) if self.value() else queryset


class DayFilter(admin.SimpleListFilter):
    """This filter is a date box beside the search box. Days are the tenant's, and both ends are included."""

    is_day = True
    lookup: str

    def lookups(self, request: HttpRequest, model_admin: Any) -> list[tuple[str, str]]:
        return [("", "")]  # Django drops a filter that offers no choice

    def queryset(self, request: HttpRequest, queryset: QuerySet[Any]) -> QuerySet[Any]:
        try:
            day = forms.DateField(required=False).clean(self.value())
        except forms.ValidationError:
            raise Invalid("invalid", "Give the date as year, month and day, such as 2026-12-01.") from None
        return queryset.filter(**{self.lookup: day}) if day else queryset


def day_filters(field: str) -> list[type[DayFilter]]:
    ends = (("From", "since", "gte"), ("To", "until", "lte"))
    return [
        type(title, (DayFilter,), {"title": title, "parameter_name": name, "lookup": f"{field}__date__{end}"})
        for title, name, end in ends
    ]


def words_of(search: str) -> list[str]:
    if len(search) > MAX_SEARCH:
        raise Invalid("invalid", f"A search takes up to {MAX_SEARCH} characters.")
    return search.split()


def principals_called(word: str) -> QuerySet[Any]:
    """Returns the ids of those whose name or handle holds the word, whatever its capitals and accents."""
    return Principal.objects.filter(Q(name__iregex=loose_pattern([word])) | Q(handle__icontains=word)).values("id")


def scopes_matching(word: str) -> QuerySet[Any]:
    scopes = Scope.objects.alias(path=Concat("level", Value("/"), "name"))
    return scopes.filter(path__icontains=word).values("id")


def link(name: str, target: Any, words: object) -> SafeString:
    return format_html('<a class="mg-link" href="{}" dir="auto">{}</a>', url(name, target), words)


def column(title: str, show: Callable[[Any], Any], ordering: str | None = None) -> Callable[[Any], Any]:
    def cell(row: Any) -> Any:
        return show(row)

    cell.__name__ = title.lower().replace(" ", "_")  # Django names the column's CSS class after it
    return admin.display(cell, description=title, ordering=ordering)
