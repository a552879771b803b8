from typing import Any
from uuid import UUID

from django.contrib import messages
from django.core.paginator import Paginator
from django.http import HttpResponse
from django.views.decorators.http import require_GET

from corrections.actions.boards import Note, write_note
from memgov.console.forms.tiers import BoardForm, BoardNoteForm
from memgov.console.links import go, url
from memgov.console.pages import Request, attempt, first_or_not_found, go_after_write, page
from memgov.core.inputs import parse
from memgov.gateway.reads import entries_in
from memgov.store.actions.boards import BoardSpec, save_board
from memgov.store.kinds import Merge
from memgov.store.models import Entry, Level, Scope
from memgov.store.queries import readable_scopes

PAGE = 100


@require_GET
def show_list(request: Request) -> HttpResponse:
    boards = readable_scopes(request.actor).filter(level=Level.BOARD).order_by("name")
    return page(request, "boards", "Boards", boards=boards)


def _parse_note(typed: dict[str, Any], existing: Entry | None) -> Note:
    rule = (existing.merge or Merge.CAS) if existing else typed["merge"]
    lines = [line.strip() for line in typed["text"].splitlines() if line.strip()]
    content = {"values": lines} if rule == Merge.UNION else {"text": typed["text"]}
    version = typed["version"] if rule == Merge.CAS else None
    return parse(
        Note, {"key": typed["key"], "merge": rule, "audience": typed["audience"] or None, "version": version, **content}
    )


def show(request: Request, id: UUID) -> HttpResponse:
    actor = request.actor
    board = first_or_not_found(readable_scopes(actor).filter(id=id, level=Level.BOARD), "board")
    notes = entries_in(board.address, actor=actor)
    chosen = notes.filter(live_key=request.GET["key"]).first() if "key" in request.GET else None
    is_replaced = chosen and chosen.merge in (None, Merge.CAS)
    initial = {"key": chosen.key, "merge": chosen.merge, "version": chosen.version} if chosen else {}
    form = BoardNoteForm(
        request.POST or None, initial=initial | ({"text": chosen.text} if chosen and is_replaced else {})
    )
    if form.is_valid():
        with attempt(request, form):
            note = _parse_note(form.cleaned_data, notes.filter(live_key=form.cleaned_data["key"]).first())
            return go_after_write(request, write_note(board, note, actor=actor), url("board", id))
    shown = Paginator(notes.order_by("-updated_at"), PAGE).get_page(request.GET.get("page"))
    return page(request, "board", board.address, board=board, page=shown, form=form, chosen=chosen)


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
