"""These views show who read an entry."""

import csv
from collections import Counter
from uuid import UUID

from django.conf import settings
from django.core.paginator import Paginator
from django.http import HttpResponse
from django.views.decorators.http import require_GET

from corrections.actions.entries import may_stop
from memgov.console.card_page import Button
from memgov.console.pages import Request, page
from memgov.core.errors import Invalid
from memgov.gateway.readers import access_traced_entry, all_reads_of, reads_of
from memgov.gateway.usage import readers_of
from memgov.gateway.visibility import may_open

PAGE = 100
_FORMULA = ("=", "+", "-", "@", "\t", "\r")


def _requested_version(request: Request) -> int | None:
    version = request.GET.get("version", "")
    if version and not (version.isascii() and version.isdigit() and len(version) < 10):
        raise Invalid.field("version", "Must be a version's number.")
    return int(version) if version else None


@require_GET
def show(request: Request, id: UUID) -> HttpResponse:
    entry, version = access_traced_entry(id, actor=request.actor), _requested_version(request)
    reads, cursor = reads_of(entry, version=version, limit=PAGE, cursor=request.GET.get("cursor"))
    readers, agents = Counter[tuple[str | None, str | None]](), Counter[str | None]()
    for each in readers_of(entry.id, version):
        readers[each.agent, each.user] += each.reads
        agents[each.agent] += each.reads
    is_shown = may_open(entry, actor=request.actor)
    text = entry.history.filter(version=version or entry.version).values_list("text", flat=True).first()
    return page(
        request,
        "readers",
        f"Who read version {version}" if version else "Who read this entry",
        entry=entry,
        version=version or "",
        text=text if is_shown else None,
        page=Paginator(readers.most_common(), PAGE).get_page(request.GET.get("page")),
        agents=agents.most_common(),
        total=readers.total(),
        reads=reads,
        cursor=cursor,
        days=settings.MEMGOV_MANIFEST_DAYS,
        may={"stop": Button(may_stop(entry, actor=request.actor))},
    )


@require_GET
def as_csv(request: Request, id: UUID) -> HttpResponse:
    entry = access_traced_entry(id, actor=request.actor)
    response = HttpResponse(content_type="text/csv; charset=utf-8")
    response["Content-Disposition"] = f'attachment; filename="reads-{entry.id}.csv"'
    writer = csv.writer(response)
    writer.writerow(["at", "version", "agent", "user", "manifest"])
    for read in all_reads_of(entry, version=_requested_version(request)):
        # A handle may start with a hyphen, which a spreadsheet would take for a formula.
        names = [f"'{name}" if name and name.startswith(_FORMULA) else name for name in (read.agent, read.user)]
        writer.writerow([read.at.isoformat(), read.version, *names, read.manifest])
    return response
