"""These screens import files, after a preview, and export a scope."""

import base64
import tempfile
import zipfile
from typing import Any

from django import forms
from django.contrib import messages
from django.http import FileResponse, HttpResponse
from django.views.decorators.http import require_GET

from memgov.console.forms.base import Form
from memgov.console.forms.tiers import scope_field
from memgov.console.links import go
from memgov.console.pages import Request, attempt, go_to_card, page
from memgov.core.errors import Invalid
from memgov.core.inputs import parse, unstorable
from memgov.gateway.visibility import access_scopes, scope_or_own
from memgov.interchange.exports import LAYOUTS, Layout, export_scope
from memgov.interchange.imports import Import, Imported, import_files
from memgov.interchange.outgoing import count_effects

PREVIEWED = 200  # changes
MODES = [
    ("auto", "By each file’s name: lists and daily notes as entries, and documents whole"),
    ("entries", "Entries: one for each bullet, paragraph and table row"),
    ("files", "Files: each whole, byte for byte"),
]


class ImportForm(Form):
    mode = forms.ChoiceField(label="Read them as", choices=MODES)
    source = forms.CharField(label="Source, for approvers (optional)", required=False, empty_value=None)


def _posted_files(request: Request) -> list[dict[str, str]]:
    """Newly chosen files win over those that the preview carried. Nothing is stored until it is imported."""
    chosen = [*request.FILES.getlist("files"), *request.FILES.getlist("folder")]
    paths = request.POST.getlist("chosen_path")  # a browser leaves a file's folders out of its name
    if chosen:
        names = paths if len(paths) == len(chosen) else [each.name or "" for each in chosen]
        pairs = [(name, base64.b64encode(each.read()).decode()) for name, each in zip(names, chosen, strict=True)]
    else:
        pairs = list(zip(request.POST.getlist("path"), request.POST.getlist("content"), strict=False))
    if not pairs or any(unstorable([path for path, _ in pairs])):
        raise Invalid("invalid", "Choose some files, or a folder.")
    return [{"path": path, "content_base64": content} for path, content in pairs]


def _summary(done: Imported) -> dict[str, Any]:
    return {
        "done": done,
        "counts": count_effects(done.items) | {"unchanged": done.unchanged.total(), "cases": len(done.cases)},
        "pending": sum(item.by_card for item in done.items) + len(done.cases),
        "changes": done.items[:PREVIEWED],
        "refused": [each for reading in done.readings for each in reading.refused],
        "notes": [*done.flagged, *(each for reading in done.readings for each in reading.notes)],
    }


def upload(request: Request) -> HttpResponse:
    actor, own = request.actor, scope_or_own(None, actor=request.actor)
    scopes = sorted(access_scopes(None, actor=actor), key=str)
    form = ImportForm(request.POST or None, initial={"scope": own.address})
    form.fields = {"scope": scope_field(scopes), **form.fields}
    context: dict[str, Any] = {}
    if form.is_valid():
        with attempt(request, form):
            fields, is_preview = dict(form.cleaned_data), "confirm" not in request.POST or bool(request.FILES)
            files = _posted_files(request)
            done = import_files(
                parse(Import, {"as": fields.pop("mode"), **fields, "files": files, "dry_run": is_preview}), actor=actor
            )
            context = _summary(done) | {"files": files}
            if not is_preview:
                told = ", ".join(f"{count} {name}" for name, count in context["counts"].items() if count)
                notice = done.proposed and done.proposed.notice
                messages.success(request, f"Imported into {done.scope}: {told or 'nothing'}. {notice or ''}")
                return go_to_card(request, done.proposed.card) if done.proposed else go("store_entry_changelist")
    return page(request, "transfer", "Import and export", form=form, scopes=scopes, **context)


@require_GET
def download(request: Request) -> FileResponse:
    layout: Layout = next((each for each in LAYOUTS if each == request.GET.get("layout")), "markdown")
    address = request.GET.get("scope", "")
    archive, notes = tempfile.TemporaryFile(), list[str]()  # noqa: SIM115 (the response closes it)
    with zipfile.ZipFile(archive, "w", zipfile.ZIP_DEFLATED) as zipped:
        for path, pieces in export_scope(address, layout, notes, actor=request.actor):
            with zipped.open(path, "w") as opened:
                opened.writelines(piece.encode() for piece in pieces)
        if notes:
            zipped.writestr(".memgov-export-notes.txt", "\n".join(notes) + "\n")
    archive.seek(0)
    return FileResponse(archive, as_attachment=True, filename=f"{address.replace('/', '-')}-{layout}.zip")
