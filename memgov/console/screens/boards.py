from typing import Any
from uuid import UUID

from django.contrib import messages
from django.core.paginator import Paginator
from django.db.models import Q, QuerySet
from django.http import HttpResponse
from django.views.decorators.http import require_GET

from corrections.actions.boards import Note, write_note
from memgov.console.forms.tiers import BoardForm, BoardNoteForm
from memgov.console.links import go, url
from memgov.console.pages import Request, attempt, first_or_not_found, go_after_write, page
from memgov.core.errors import Conflict
from memgov.core.inputs import parse
from memgov.gateway.reads import entries_in
from memgov.gateway.visibility import access_scope, may_read
from memgov.store.actions.boards import BoardSpec, save_board
from memgov.store.kinds import Merge
from memgov.store.models import Entry, Level, Scope
from memgov.store.models.entry import unexpired
from memgov.store.queries import overseen_notes, readable_entries, readable_scopes
from memgov.tenancy.actor import Actor

PAGE = 100


def _boards_open_to(actor: Actor) -> QuerySet[Scope]:
    """An agent's owner may look at its boards, and sees there what it is served."""
    watched = Q(id__in=readable_scopes(actor)) | Q(id__in=overseen_notes(actor).values("scope"))
    return Scope.objects.filter(watched, level=Level.BOARD).order_by("name")


@require_GET
def show_list(request: Request) -> HttpResponse:
    return page(request, "boards", "Boards", boards=_boards_open_to(request.actor))


def _notes_listed(board: Scope, actor: Actor) -> QuerySet[Entry]:
    """A quarantined note stays on the page, since it still holds its key and somebody has to release or retire it."""
    seen = Q(id__in=readable_entries(actor)) | Q(id__in=overseen_notes(actor))
    return Entry.objects.filter(seen, unexpired(), scope=board, subject=None, retired=False, cold_at=None)


def _parse_note(typed: dict[str, Any], existing: Entry | None) -> Note:
    rule = (existing.merge or Merge.CAS) if existing else typed["merge"]
    lines = [line.strip() for line in typed["text"].splitlines() if line.strip()]
    content = {"values": lines} if rule == Merge.UNION else {"text": typed["text"]}
    is_seen = existing and typed["replaces"] == str(existing.id)  # the key may have been typed over since
    version = typed["version"] if rule == Merge.CAS and is_seen else None
    return parse(
        Note, {"key": typed["key"], "merge": rule, "audience": typed["audience"] or None, "version": version, **content}
    )


def show(request: Request, id: UUID) -> HttpResponse:
    actor = request.actor
    board = first_or_not_found(_boards_open_to(actor).filter(id=id), "board")
    is_member, listed = may_read(board, actor=actor), _notes_listed(board, actor)
    notes = entries_in(board, actor=actor) if is_member else Entry.objects.none()
    chosen = notes.filter(live_key=request.GET["key"]).first() if "key" in request.GET else None
    initial: dict[str, Any] = {}
    if chosen:
        initial = {"key": chosen.key, "merge": chosen.merge, "version": chosen.version, "replaces": chosen.id}
        initial |= {"text": chosen.text} if chosen.merge in (None, Merge.CAS) else {}
    form, unseen = BoardNoteForm(request.POST.copy() or None, initial=initial), None
    if form.is_valid():
        with attempt(request, form):
            board, same_key = access_scope(board.address, actor=actor), notes.filter(live_key=form.cleaned_data["key"])
            try:
                written = write_note(board, _parse_note(form.cleaned_data, same_key.first()), actor=actor)
            except Conflict as conflict:
                if conflict.code == "version_conflict":
                    conflict.detail = "Nothing is written: that key holds text that you have not seen."
                    if unseen := same_key.first():
                        form.data.update({"version": unseen.version, "replaces": unseen.id})  # type: ignore[attr-defined]
                elif listed.filter(live_key=form.cleaned_data["key"], quarantined_at__isnull=False).exists():
                    conflict.detail = "The note with that key is quarantined. Have it released, or choose another key."
                raise
            return go_after_write(request, written, url("board", id))
    shown = Paginator(listed.select_related("writer").order_by("-updated_at"), PAGE).get_page(request.GET.get("page"))
    context: dict[str, Any] = {"form": form, "chosen": chosen, "unseen": unseen, "is_member": is_member}
    context["writable"] = set(notes.filter(id__in=[each.id for each in shown]).values_list("id", flat=True))
    return page(request, "board", board.address, board=board, page=shown, **context)


def edit_settings(request: Request, board: Scope | None) -> HttpResponse:
    """Admins reach this form from the list of scopes."""
    initial: dict[str, Any] = {}
    if board:
        initial = {
            "name": board.name,
            "members": [each.handle for each in board.readers],
            "lifetime_days": board.lifetime_days,
        }
    form = BoardForm(request.POST or None, initial=initial)
    if form.is_valid():
        with attempt(request, form):
            spec = parse(BoardSpec, {"address": f"board/{form.cleaned_data.pop('name')}", **form.cleaned_data})
            save_board(spec, actor=request.actor, must_be_new=board is None)
            messages.success(request, f"{spec.address} is saved.")
            return go("store_scope_changelist")
    return page(request, "form", board.address if board else "Add a board", form=form, submit="Save")
