"""These screens show files and handoffs."""

from uuid import UUID

from django.core.paginator import Paginator
from django.db.models.functions import Length
from django.http import HttpResponse
from django.views.decorators.http import require_GET

from corrections.actions.keyed import handoff_markdown, put_file
from corrections.cards.proposals import Evidence
from memgov.console.agent_filter import chosen_agent, written_out_of_sight
from memgov.console.forms.tiers import FileForm, scope_field
from memgov.console.links import url
from memgov.console.pages import Request, attempt, go_after_write, page
from memgov.core.errors import NotFound
from memgov.gateway.reads import entries_in
from memgov.gateway.visibility import access_entry, access_scope, access_scopes, may_read, scope_or_own
from memgov.store.kinds import Kind
from memgov.store.statefiles import UNREADABLE, is_unreadable


@require_GET
def list_handoffs(request: Request) -> HttpResponse:
    found = entries_in(None, actor=request.actor).filter(kind=Kind.HANDOFF).order_by("-updated_at")
    agent = chosen_agent(request)
    shown = Paginator(found.filter(writer=agent) if agent else found, 20).get_page(request.GET.get("page"))
    rows, unseen = (
        [(each, handoff_markdown(each)) for each in shown],
        written_out_of_sight(request, agent, Kind.HANDOFF),
    )
    return page(request, "handoffs", "Handoffs", page=shown, rows=rows, **unseen)


@require_GET
def list_files(request: Request) -> HttpResponse:
    found = entries_in(None, actor=request.actor).filter(kind=Kind.FILE).defer("text").annotate(length=Length("text"))
    shown = Paginator(found.order_by("scope__level", "scope__name", "key"), 200).get_page(request.GET.get("page"))
    return page(request, "files", "Files", page=shown)


def add_file(request: Request) -> HttpResponse:
    actor = request.actor
    form = FileForm(request.POST or None, initial={"scope": scope_or_own(None, actor=actor).address})
    form.fields = {"scope": scope_field(sorted(access_scopes(None, actor=actor), key=str)), **form.fields}
    if form.is_valid():
        with attempt(request, form):
            scope, path = access_scope(form.cleaned_data["scope"], actor=actor), form.cleaned_data["path"]
            written = put_file(scope, path, form.text_like(""), version=None, evidence=Evidence(), actor=actor)
            return go_after_write(request, written, url("files"))
    return page(request, "form", "Add a file", form=form, submit="Save")


def edit_file(request: Request, id: UUID) -> HttpResponse:
    actor, entry = request.actor, access_entry(id, actor=request.actor, browsing=not request.POST)
    if entry.kind != Kind.FILE or entry.retired:
        raise NotFound("file")
    form = FileForm(request.POST or None, initial={"path": entry.key, "text": entry.text, "version": entry.version})
    del form.fields["path"]
    if form.is_valid():
        with attempt(request, form):
            text, version = form.text_like(entry.text), form.cleaned_data["version"]
            written = put_file(entry.scope, entry.key or "", text, version=version, evidence=Evidence(), actor=actor)
            return go_after_write(request, written, url("file", id))
    unreadable, acts = is_unreadable(entry.text) and UNREADABLE, may_read(entry.scope, actor=actor)
    return page(request, "file", entry.key or "", entry=entry, form=form, unreadable=unreadable, acts=acts)
