from collections.abc import Callable
from functools import cached_property
from typing import Any

from django.contrib import admin
from django.contrib.admin.views.main import PAGE_VAR
from django.core.paginator import Paginator
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.utils.html import format_html
from django.utils.safestring import SafeString
from unfold.admin import ModelAdmin

from memgov.console.links import url
from memgov.console.pages import Request
from memgov.store.models import Scope
from memgov.tenancy.actor import Actor

MAX_COUNTED = 10_000  # rows


class CappedPaginator(Paginator):
    """This paginator stops counting early, since counting a long list takes longer than all the rest of the page."""

    object_list: Any

    @cached_property
    def count(self) -> int:
        return int(self.object_list.order_by()[: MAX_COUNTED + 1].count())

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

    def get_queryset(self, request: Request) -> QuerySet[Any]:
        return self.rows(request.actor)

    def get_paginator(self, request: HttpRequest, queryset: QuerySet[Any], per_page: int) -> Paginator:
        return (Paginator if PAGE_VAR in request.GET else CappedPaginator)(queryset, per_page)

    def changelist_view(self, request: Request) -> HttpResponse:
        context = {"title": self.title, "buttons": self.buttons(request.actor)}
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


def link(name: str, target: Any, words: object) -> SafeString:
    return format_html('<a class="mg-link" href="{}" dir="auto">{}</a>', url(name, target), words)


def column(title: str, show: Callable[[Any], Any], ordering: str | None = None) -> Callable[[Any], Any]:
    def cell(row: Any) -> Any:
        return show(row)

    cell.__name__ = title.lower().replace(" ", "_")  # Django names the column's CSS class after it
    return admin.display(cell, description=title, ordering=ordering)
