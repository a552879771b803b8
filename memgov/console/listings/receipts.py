from typing import Any

from django.db.models import Exists, Func, OuterRef, Q, QuerySet, TextField
from django.db.models.functions import Cast

from corrections.models import Receipt
from corrections.queries import visible_receipts
from corrections.queries.subjects import about_a_subject
from memgov.console.listings.base import (
    Listing,
    ScopeFilter,
    column,
    day_filters,
    link,
    principals_called,
    scopes_matching,
    words_of,
)
from memgov.console.pages import Request
from memgov.console.templatetags.console import when
from memgov.console.wording import headline_of
from memgov.privacy.mentions import loose_pattern
from memgov.store.models import GOVERNED
from memgov.tenancy.actor import Actor


def _receipt_title(receipt: Any) -> str:
    # An auditor's list includes personal scopes, whose text they may not read.
    what = headline_of(receipt.revision) if receipt.scope.is_governed else "a change to personal memory"
    what = "a change about a subject" if receipt.has_subject and not receipt.revision.is_erased else what
    return f"Rolled back: {what}" if receipt.undoes_id else f"Published: {what}"


def _matching(word: str) -> Q:
    people, pattern = principals_called(word), loose_pattern([word])
    says = Q(texts__iregex=pattern) | Q(revision__source__iregex=pattern) | Q(revision__correction__iregex=pattern)
    is_shown = Q(scope__level__in=GOVERNED, has_subject=False)  # or a search would tell what the list hides
    named = Q(writer__in=people) | Q(approvers__overlap=people.values("handle"))
    return named | Q(scope__in=scopes_matching(word)) | (is_shown & says)


class Receipts(Listing):
    route = "receipts/"
    title = "Receipts"
    intro = "A receipt is the permanent record of a published change or a rollback."
    when_empty = "Each publication and rollback leaves a receipt here. Approve a card to get the first."
    ordering = ["-created_at"]
    search_fields = ["approvers"]  # so that the box is shown; `get_search_results` does the search
    search_help_text = "Text, source, name or scope"
    list_filter = [ScopeFilter, *day_filters("created_at")]
    list_display = [
        column("Receipt", lambda receipt: link("receipt", receipt.id, _receipt_title(receipt))),
        column("Scope", lambda receipt: receipt.scope),
        column("Approved by", lambda receipt: ", ".join(receipt.approvers) or "Needs no approval"),
        column("Written by", lambda receipt: receipt.writer),
        column("When", lambda receipt: when(receipt.created_at), "created_at"),
    ]

    def rows(self, actor: Actor) -> QuerySet[Receipt]:
        return visible_receipts(actor).annotate(has_subject=Exists(about_a_subject().filter(card=OuterRef("card"))))

    def get_search_results(self, request: Request, queryset: QuerySet[Receipt], search_term: str) -> tuple[Any, bool]:
        texts = Func("revision__changes", template="jsonb_path_query_array(%(expressions)s, '$[*].text')::text")
        searched = queryset.alias(texts=Cast(texts, TextField()))
        return searched.filter(*map(_matching, words_of(search_term))), False
