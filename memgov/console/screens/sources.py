"""These screens list and add sources, and show one source with its findings and its document."""

from dataclasses import dataclass
from typing import Any
from uuid import UUID

from django.contrib import messages
from django.core.paginator import Paginator
from django.db.models import Count
from django.http import HttpResponse
from django.utils.safestring import SafeString
from django.views.decorators.http import require_GET, require_POST

from corrections.actions import sources as actions
from corrections.actions.findings import draft_mending_card
from corrections.checks.conflicts import readable_scope_ids
from corrections.comparison.sentences import statements_of
from corrections.models import UNDECIDED, Finding, Passage, Source
from corrections.queries import visible_cards
from corrections.queries.sources import (
    access_source,
    findings_of,
    listed_sources,
    may_change,
    open_findings,
    readable_passages,
    readable_sources,
    scopes_sourced_by,
)
from memgov.console.claims import Quote, Spans, differences, marked, marked_passage
from memgov.console.forms.sources import ACCEPTED, SourceForm, as_source_file
from memgov.console.links import go
from memgov.console.pages import Request, attempt, go_to_card, page
from memgov.core.errors import Invalid, NotFound
from memgov.core.inputs import parse
from memgov.notify.inbox import seen
from memgov.tenancy.actor import Actor

SOURCES_PER_PAGE, FINDINGS_PER_PAGE, PASSAGES_PER_PAGE = 50, 20, 100
SHORT_LIST = 20


@dataclass(frozen=True)
class FindingRow:
    finding: Finding
    statement: SafeString | None  # None if the viewer does not read the entry's scope
    quotes: list[Quote]
    has_card: bool


def show_list(request: Request) -> HttpResponse:
    actor, is_sent = request.actor, request.method == "POST"
    addresses = [each.address for each in sorted(scopes_sourced_by(actor), key=lambda each: (-each.reach, each.name))]
    form = SourceForm(request.POST if is_sent else None, request.FILES or None, addresses, request.GET.get("scope", ""))
    if form.is_valid():
        with attempt(request, form):
            return go("source", actions.add_source(parse(actions.NewSource, form.new_source()), actor=actor).id)
    shown = Paginator(listed_sources(actor).order_by("name", "id"), SOURCES_PER_PAGE).get_page(request.GET.get("page"))
    found = open_findings().filter(entry__scope__in=scopes_sourced_by(actor))
    retired = readable_sources(actor).exclude(retired_at=None).order_by("-retired_at", "id")
    counts = dict(found.order_by().values_list("edition__source").annotate(Count("id")))
    return page(
        request,
        "sources",
        "Sources",
        page=shown,
        rows=[(source, counts.get(source.id, 0)) for source in shown],
        retired=Paginator(retired, SHORT_LIST).get_page(request.GET.get("retired")),
        form=form if addresses else None,
    )


def _finding_rows(findings: list[Finding], actor: Actor) -> list[FindingRow]:
    passages = readable_passages((one for each in findings for one in (each.passage_id, each.old_passage_id)), actor)
    drafted = visible_cards(actor).filter(id__in=[each.card_id for each in findings], state__in=UNDECIDED)
    card_ids, readable = set(drafted.values_list("id", flat=True)), readable_scope_ids(actor)

    def row(finding: Finding) -> FindingRow:
        old, new = passages.get(str(finding.old_passage_id)), passages.get(str(finding.passage_id))
        reads = str(finding.entry.scope_id) in readable
        statement = statements_of(finding.entry.text)[finding.statement] if reads else ""
        ours: Spans = ()
        quotes = []
        if old:
            quotes.append(Quote(old, marked_passage(old, (), statement), "The source said"))
        if new and (finding.marks or finding.result == Finding.Result.CONTRADICTED):
            ours, theirs = differences(statement, new, finding.marks) if reads else ((), ())
            quotes.append(Quote(new, marked_passage(new, theirs), "The source now says"))
        elif new:
            quotes.append(Quote(new, marked_passage(new, (), statement), "The nearest passage now"))
        return FindingRow(finding, marked(statement, ours) if reads else None, quotes, finding.card_id in card_ids)

    return [row(each) for each in findings]


def _source_page(request: Request, source: Source, passage: Passage | None = None) -> HttpResponse:
    actor, is_working = request.actor, source.state == Source.State.PROCESSING and not source.retired_at
    if "poll" in request.GET:
        return HttpResponse(status=204, headers={} if is_working else {"HX-Refresh": "true"})
    seen(source.path, actor=actor)
    editions = list(source.editions.select_related("supplier").defer("content").order_by("-number"))
    asked = next((each for each in editions if str(each.number) == request.GET.get("edition")), source.current)
    edition = passage.edition if passage else asked
    passages = Passage.objects.filter(edition=edition).defer("vectors").order_by("position")
    holding = passages.filter(position__lt=passage.position).count() // PASSAGES_PER_PAGE + 1 if passage else 1
    found = findings_of(source, actor).select_related("entry__scope").order_by("result", "id")
    findings = Paginator(found, FINDINGS_PER_PAGE).get_page(request.GET.get("findings"))
    context: dict[str, Any] = {
        "source": source,
        "is_working": is_working,
        "may_change": not source.retired_at and may_change(source, actor),
        "accepted": ACCEPTED,
        "editions": editions,
        "edition": edition,
        "page": Paginator(passages, PASSAGES_PER_PAGE).get_page(request.GET.get("page", holding)),
        "highlighted": passage,
        "findings": findings,
        "rows": _finding_rows(list(findings), actor),
    }
    return page(request, "source", source.name, **context)


@require_GET
def show(request: Request, id: UUID) -> HttpResponse:
    return _source_page(request, access_source(id, actor=request.actor))


@require_GET
def show_passage(request: Request, id: UUID) -> HttpResponse:
    if (passage := readable_passages([id], request.actor).get(str(id))) is None:
        raise NotFound("passage")
    return _source_page(request, access_source(passage.edition.source_id, actor=request.actor), passage)


@require_POST
def add_edition(request: Request, id: UUID) -> HttpResponse:
    access_source(id, actor=request.actor)
    with attempt(request):
        if "file" not in request.FILES:
            raise Invalid("invalid", "Choose the file of the new edition.")
        file = parse(actions.SourceFile, as_source_file(request.FILES.getlist("file")[0]))
        if not actions.add_edition(id, file, actor=request.actor)[1]:
            messages.warning(request, "That file is the same as the newest edition, so nothing has changed.")
    return go("source", id)


@require_POST
def retire(request: Request, id: UUID) -> HttpResponse:
    access_source(id, actor=request.actor)
    with attempt(request):
        actions.retire_source(id, actor=request.actor)
    return go("source", id)


@require_POST
def draft_card(request: Request, id: UUID) -> HttpResponse:
    access_source(id, actor=request.actor)
    with attempt(request):
        return go_to_card(request, draft_mending_card(id, request.POST.get("finding", ""), actor=request.actor))
    return go("source", id)
