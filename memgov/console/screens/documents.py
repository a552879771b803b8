"""These screens show files and handoffs."""

from typing import Any
from uuid import UUID

from django.core.paginator import Paginator
from django.db.models.functions import Length
from django.http import HttpResponse
from django.views.decorators.http import require_GET

from corrections.actions.entries import rewrite_entry
from corrections.actions.keyed import handoff_markdown, put_file
from corrections.cards.proposals import Evidence
from memgov.console.agent_filter import chosen_agent, written_out_of_sight
from memgov.console.diffs import diff
from memgov.console.forms.tiers import FileForm, scope_field
from memgov.console.links import url
from memgov.console.pages import Request, attempt, go_after_write, page
from memgov.core.errors import Conflict, NotFound
from memgov.core.scanning import masked
from memgov.gateway.reads import entries_in
from memgov.gateway.visibility import access_entry, access_scope, access_scopes, may_read, scope_or_own
from memgov.store.content import content_of
from memgov.store.kinds import Kind
from memgov.store.models import Entry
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
    """A path that is taken shows the file that has it, and a second button that replaces that version of it."""
    actor, saved = request.actor, None
    form = FileForm(request.POST or None, initial={"scope": scope_or_own(None, actor=actor).address})
    form.fields = {"scope": scope_field(sorted(access_scopes(None, actor=actor), key=str)), **form.fields}
    if form.is_valid():
        with attempt(request, form):
            scope, path = access_scope(form.cleaned_data["scope"], actor=actor), form.cleaned_data["path"]
            saved = entries_in(scope, actor=actor).filter(kind=Kind.FILE, live_key=path).first()
            text = form.text_like(saved.text if saved else "")
            if saved and saved.text != text and request.POST.get("replaces") != f"{saved.id}:{saved.version}":
                raise Conflict(
                    "version_conflict", "There is already a file at that path. Replace it, or choose another."
                )
            version = saved.version if saved else None
            written = put_file(scope, path, text, version=version, evidence=Evidence(), actor=actor)
            return go_after_write(request, written, url("files"))
    return page(request, "file", "Add a file", form=form, acts=True, **_beside_typed(saved, form))


def edit_file(request: Request, id: UUID) -> HttpResponse:
    """A save from an old version shows what has been saved since, and the form then stands on that version."""
    actor, entry = request.actor, access_entry(id, actor=request.actor, browsing=not request.POST)
    if entry.kind != Kind.FILE:
        raise NotFound("file")
    form = FileForm(request.POST or None, initial={"text": entry.text, "version": entry.version})
    del form.fields["path"]
    context: dict[str, Any] = {}
    if form.is_valid():
        version = form.cleaned_data["version"]
        with attempt(request, form):
            if version != entry.version:
                done = "retired" if entry.retired else "saved"
                detail = f"Your text is not saved yet: {entry.writer} {done} this file while you were editing."
                raise Conflict("version_conflict", f"{detail} The two are compared below.")
            written = rewrite_entry(entry, form.text_like(entry.text), version=version, actor=actor)
            return go_after_write(request, written, url("file", id))
        if version != entry.version:
            form.data = request.POST.copy()
            form.data["version"] = str(entry.version)
            context = _beside_typed(entry, form)
    unreadable, acts = is_unreadable(entry.text) and UNREADABLE, may_read(entry.scope, actor=actor)
    return page(request, "file", entry.key or "", entry=entry, form=form, unreadable=unreadable, acts=acts, **context)


def _beside_typed(saved: Entry | None, form: FileForm) -> dict[str, Any]:
    if saved is None:
        return {}
    typed = masked(form.data.get("text", "").replace("\r\n", "\n"))
    before = content_of(saved) | {"text": saved.text.replace("\r\n", "\n")}
    return {"saved": saved, "diff": diff(before, before | {"text": typed})}
