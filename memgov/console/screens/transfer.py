"""These screens import files, after a preview, and export a scope."""

import base64
import tempfile
import zipfile
from typing import Any
from uuid import UUID

from django import forms
from django.contrib import messages
from django.core.paginator import Paginator
from django.http import FileResponse, HttpResponse, HttpResponseBase
from django.template.defaultfilters import pluralize
from django.views.decorators.http import require_GET, require_POST

from corrections.models import ImportRecord
from memgov.console.diffs import diff
from memgov.console.forms.base import Form
from memgov.console.forms.tiers import scope_field
from memgov.console.links import go
from memgov.console.pages import Request, attempt, first_or_not_found, go_to_card, page, posted_fields
from memgov.core.errors import Conflict, Invalid
from memgov.core.inputs import parse, unstorable
from memgov.gateway.visibility import access_scopes, scope_or_own
from memgov.interchange.exports import LAYOUTS, NOTHING, Layout, export_scope
from memgov.interchange.imports.actions import import_files, undo_import
from memgov.interchange.imports.archives import EXPORT_NOTES
from memgov.interchange.imports.shapes import Import, Imported
from memgov.interchange.outgoing import count_effects
from memgov.store.content import content_of

PREVIEWED, RECENT = 200, 5  # changes, and imports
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


def _preview(done: Imported) -> dict[str, Any]:
    changes = done.items[:PREVIEWED]
    edits = {
        item: diff(content_of(item.step.entry), item.step.content)
        for item in changes
        if item.effect == "changed" and item.step.entry
    }
    return {
        "done": done,
        "counts": count_effects(done.items),
        "changes": [(item, edits.get(item)) for item in changes],
        "conflicts": [each for each in done.refused if each.settled_by],
        "choices": {each.settled_by for each in done.refused},
        "refused": [each for each in done.refused if not each.settled_by],
        "notes": [*done.flagged, *(each for reading in done.readings for each in reading.notes)],
    }


def _what_happened(done: Imported) -> str:
    live = count_effects(item for item in done.items if not item.by_card)
    told = ", ".join(f"{count} {effect}" for effect, count in live.items() if count)
    said = [f"Imported into {done.scope}: {told}." if told else f"Nothing has changed in {done.scope}."]
    if done.pending:
        said.append(f"{done.pending} change{pluralize(done.pending, ' waits,s wait')} for approval, in this card.")
    if done.refused:
        said.append(f"Left out: {len(done.refused)}, as the preview listed.")
    return " ".join([*said, (done.proposed and done.proposed.notice) or ""])


def upload(request: Request) -> HttpResponse:
    actor, own = request.actor, scope_or_own(None, actor=request.actor)
    scopes = sorted(access_scopes(None, actor=actor), key=str)
    form = ImportForm(request.POST or None, initial={"scope": request.GET.get("scope", own.address)})
    form.fields = {"scope": scope_field(scopes), **form.fields}
    context: dict[str, Any] = {}
    if form.is_valid():
        with attempt(request, form):
            fields, files = dict(form.cleaned_data), _posted_files(request)
            choices = {name: request.POST.get(name) or None for name in ("prefer", "same_name")}
            asked = parse(Import, {"as": fields.pop("mode"), **fields, **choices, "files": files, "dry_run": True})
            context = {"files": files, **choices, **posted_fields(request, "skipped", "skipped_count")}
            if "confirm" in request.POST and not request.FILES and (went := _confirm(request, asked)):
                return went
            context |= _preview(import_files(asked, actor=actor))
    recent = ImportRecord.objects.filter(by=actor.id, scope__in=scopes).select_related("scope").order_by("-created_at")
    context["recent"] = Paginator(recent, RECENT).get_page(request.GET.get("page"))
    return page(request, "transfer", "Import and export", form=form, scopes=scopes, **context)


def _confirm(request: Request, asked: Import) -> HttpResponse | None:
    """Imports what was previewed. If that is no longer what would happen, the caller previews again."""
    previewed = posted_fields(request, "previewed")["previewed"]
    try:
        done = import_files(asked.model_copy(update={"dry_run": False, "previewed": previewed}), actor=request.actor)
    except Conflict as refusal:
        if refusal.code != "changed_since_preview":
            raise
        messages.warning(
            request,
            "Nothing was imported: something changed after the preview. Here is a new one.",
        )
        return None
    messages.success(request, _what_happened(done))
    return go_to_card(request, done.proposed.card) if done.proposed else go("import")


@require_POST
def undo(request: Request, id: UUID) -> HttpResponse:
    first_or_not_found(ImportRecord.objects.filter(id=id, by=request.actor.id), "import")
    with attempt(request):
        done = undo_import(id, actor=request.actor)
        said = [f"Undone in {done.scope}: {done.undone} entr{pluralize(done.undone, 'y,ies')}."]
        said += [f"Left, as changed since: {len(done.changed_since)}."] * bool(done.changed_since)
        said += ["Its card is withdrawn."] * bool(done.withdrawn)
        if done.published:
            said.append("This card of it is published. An approver or the rollback owner can roll it back.")
        messages.success(request, " ".join(said))
        if done.published:
            return go_to_card(request, done.published[0])
    return go("import")


@require_GET
def download(request: Request) -> HttpResponseBase:
    layout: Layout = next((each for each in LAYOUTS if each == request.GET.get("layout")), "markdown")
    address = request.GET.get("scope", "")
    archive, notes = tempfile.TemporaryFile(), list[str]()  # noqa: SIM115 (the response closes it)
    with zipfile.ZipFile(archive, "w", zipfile.ZIP_DEFLATED) as zipped:
        for path, pieces in export_scope(address, layout, notes, actor=request.actor):
            with zipped.open(path, "w") as opened:
                opened.writelines(piece.encode() for piece in pieces)
        if NOTHING in notes or not zipped.namelist():
            messages.warning(request, " ".join(dict.fromkeys([NOTHING, *notes])))
            return go("import")
        if notes:
            zipped.writestr(EXPORT_NOTES, "\n".join(notes) + "\n")
    archive.seek(0)
    return FileResponse(archive, as_attachment=True, filename=f"{address.replace('/', '-')}-{layout}.zip")
