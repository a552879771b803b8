"""My memory shows a person's own scope, or that of one of their agents, on one page."""

from dataclasses import dataclass
from typing import Any
from urllib.parse import urlsplit
from uuid import UUID

from django.contrib import messages
from django.core.paginator import Paginator
from django.db.models import Case, FloatField, QuerySet, When
from django.db.models.fields.json import KT
from django.db.models.functions import Cast
from django.http import HttpResponse, HttpResponseRedirect, QueryDict
from django.utils import timezone
from django.views.decorators.http import require_POST

from corrections.actions.approve import approve_card
from corrections.actions.entries import restore_version, rewrite_entry
from corrections.actions.review import reject_card
from corrections.actions.suggestions import confirm_instead_of
from corrections.actions.tend import edit_own_entry
from corrections.actions.write import Written, write_entry
from corrections.cards.proposals import Evidence, Reason
from corrections.checks import conflicts
from corrections.checks.verdict import contradictions
from corrections.models import UNDECIDED, Card, State
from corrections.queries import access_card, visible_cards
from corrections.tasks.upkeep import SUGGESTIONS_LAST
from corrections.upkeep.edits import require_owner
from corrections.upkeep.journal import episodes
from corrections.upkeep.progress import Progress, reviewable_entries
from memgov.console.card_page import CardPage
from memgov.console.entry_rows import PER_PAGE, attempt_on_row, entries_to_redraw, owner_edit_from, rows_context
from memgov.console.forms.memory import NoteForm, ReviewScheduleForm
from memgov.console.links import go, memory_url
from memgov.console.pages import Request, attempt, fragment, go_after_write, is_htmx, page, posted_number
from memgov.core.errors import NotFound
from memgov.core.inputs import parse
from memgov.gateway.visibility import access_entry, access_scope
from memgov.store.actions.scopes import lock_scope, set_own_review_schedule
from memgov.store.content import Add, Replace, Retire
from memgov.store.kinds import RECORDS
from memgov.store.models import Entry, Level, Scope
from memgov.store.policy import ReviewSchedule
from memgov.store.subjects import has_basis
from memgov.store.words import unaccented
from memgov.tenancy.models import Role

SUGGESTIONS_SHOWN = 20
RETIRED_SHOWN = 20
DOCUMENTS_SHOWN = 100
_SWITCHES = {
    "pin": {"pinned": True},
    "unpin": {"pinned": False},
    "doubt": {"uncertain": True},
    "trust": {"uncertain": False},
}


@dataclass(frozen=True)
class Suggestion:
    card: Card
    view: CardPage

    @property
    def lapses_at(self) -> Any:
        return self.card.current.created_at + SUGGESTIONS_LAST if self.card.scope.level == Level.USER else None

    @property
    def is_past(self) -> bool:
        ends = [getattr(change, "expires_at", None) for change in self.view.changes]
        return bool(ends) and all(end and end <= timezone.now() for end in ends)

    @property
    def fits_on_a_row(self) -> bool:
        """One click may confirm only what the row shows whole."""
        revision = self.card.current
        return 0 < len(revision.changes) <= 3 and not (revision.cases or revision.retire_cases)


def _requested_scope(request: Request, *, browsing: bool = False) -> Scope:
    handle = request.GET.get("person", "").strip().lower() or request.actor.principal.handle
    scope = access_scope(request.GET.get("scope") or f"user/{handle}", actor=request.actor, browsing=browsing)
    if scope.holder is None:
        raise NotFound("page")
    return scope


def _notes(scope: Scope, words: str) -> QuerySet[Entry]:
    notes = reviewable_entries().filter(scope=scope).exclude(kind__in=RECORDS)
    if not words:
        return notes
    wanted = unaccented(words)
    return notes.filter(id__in=[each for each, text in notes.values_list("id", "text") if wanted in unaccented(text)])


def show(request: Request) -> HttpResponse:
    actor, scope = request.actor, _requested_scope(request, browsing=not request.POST)
    is_keeper = scope.keeper.id == actor.id
    form = NoteForm(request.POST or None, for_agent=scope.level == Level.AGENT)
    if form.is_valid():
        with attempt(request, form):
            written = write_entry(scope, parse(Add, {"action": "add", **form.content()}), Evidence(), actor=actor)
            messages.success(request, f"Remembered. {written.notice or ''}")
            return HttpResponseRedirect(memory_url(scope))

    words = request.GET.get("q", "").strip()
    entries = _notes(scope, words).select_related("writer")
    # Notes come newest first, and then each imported file's lines in the file's own order.
    in_file = Case(When(origin__form="record", then=None), default=KT("origin__path"))
    place = Case(When(origin__form="record", then=None), default=Cast(KT("origin__position"), FloatField()))
    entries = entries.order_by("-pinned", in_file.asc(nulls_first=True), place.asc(nulls_first=True), "-created_at")
    current = Paginator(entries, PER_PAGE).get_page(request.GET.get("page"))
    documents = reviewable_entries().filter(scope=scope, kind__in=RECORDS).defer("text").order_by("kind", "key", "id")
    retired = scope.entries.filter(has_basis(), retired=True).order_by("-updated_at", "id")
    context = rows_context(scope, list(current), actor=actor) | {
        "page": current,
        "words": words,
        "documents": Paginator(documents, DOCUMENTS_SHOWN).get_page(request.GET.get("documents")),
        "count": current.paginator.count,
        "has_journal": episodes().filter(scope=scope).exists(),
        "acts": is_keeper,
        "form": form,
        "agents": actor.principal.agents.filter(is_active=True).order_by("handle"),
        "projects": Scope.objects.filter(holder=scope.holder_id, name__contains=":").order_by("name"),
        "browses": actor.has_role(Role.COMPLIANCE),
        "retired": Paginator(retired, RETIRED_SHOWN).get_page(request.GET.get("retired")),
    }
    if is_keeper:
        waiting = visible_cards(actor).filter(scope=scope, state__in=UNDECIDED).order_by("created_at")
        cards = [conflicts.refresh_comparison(card) for card in waiting[:SUGGESTIONS_SHOWN]]
        context |= {
            "suggestions": [Suggestion(card, CardPage(card, actor)) for card in cards],
            "more_suggestions": waiting.count() - len(cards),
            "is_saving": any(card.state == State.APPROVED for card in cards),
            "progress": Progress(scope),
            "review_schedule": _schedule_form(scope),
        }
    title = "My memory" if scope.holder_id == actor.id else f"Memory of {scope.holder}"
    return page(request, "memory", f"{title}, for {scope.project}" if scope.project else title, **context)


def _schedule_form(scope: Scope, data: Any = None) -> ReviewScheduleForm:
    return ReviewScheduleForm(data, initial={name: getattr(scope, name) for name in ReviewSchedule.model_fields})


@require_POST
def save_review_schedule(request: Request) -> HttpResponse:
    scope = lock_scope(_requested_scope(request).id)
    if (form := _schedule_form(scope, request.POST)).is_valid():
        with attempt(request, form):
            set_own_review_schedule(scope, parse(ReviewSchedule, form.cleaned_data), actor=request.actor)
            messages.success(request, "Saved.")
            return HttpResponseRedirect(memory_url(scope))
    return page(request, "form", f"Review schedule of {scope}", form=form, submit="Save")


def _apply_button(request: Request, entry: Entry) -> Written:
    verb, actor = request.POST.get("verb", ""), request.actor
    if entry.scope.level == Level.BOARD and verb == "retire":  # any member may
        change = Retire(action="retire", entry=str(entry.id), version=posted_number(request, "version"))
        return write_entry(entry.scope, change, Evidence(), actor=actor)
    require_owner(entry.scope, actor)
    if verb in _SWITCHES:
        named = {"action": "replace", "entry": str(entry.id), "version": posted_number(request, "version")}
        return write_entry(entry.scope, parse(Replace, named | _SWITCHES[verb]), Evidence(), actor=actor)
    if verb == "undo":
        version = posted_number(request, "version")
        return restore_version(entry.id, version=version, to=version - 1, evidence=Evidence(), actor=actor)
    edit = owner_edit_from(request, entry)
    if entry.retired and edit.version == entry.version and verb == "edit" and edit.text:
        return rewrite_entry(entry, edit.text, version=edit.version, actor=actor)
    return edit_own_entry(edit, actor=actor)[-1]


@require_POST
def change_entry(request: Request, id: UUID) -> HttpResponse:
    """A button on a row redraws that row in place, and one on the entry's own page reloads the page."""
    entry = access_entry(id, actor=request.actor)
    if not is_htmx(request):
        with attempt(request):
            return go_after_write(request, _apply_button(request, entry), entry.path)
        return go("entry", id)
    with attempt_on_row(request) as outcome:
        outcome.written = _apply_button(request, entry)
        outcome.notice = outcome.written.notice
    context = rows_context(entry.scope, entries_to_redraw(request, entry), actor=request.actor)
    context["rows"][0].outcome = outcome
    if entry.scope.holder_id:
        words = QueryDict(urlsplit(request.headers.get("HX-Current-URL", "")).query).get("q", "").strip()
        context |= {"words": words, "count": _notes(entry.scope, words).count()}
    return fragment(request, "parts/redrawn_rows", acts=True, **context)


@require_POST
def answer_suggestion(request: Request, id: UUID) -> HttpResponse:
    card, actor = access_card(id, actor=request.actor), request.actor
    if card.scope.is_governed:
        raise NotFound("suggestion")
    verb, conflicting = request.POST.get("verb"), request.POST.getlist("rival")
    with attempt(request):
        if verb == "decline":
            seen = posted_number(request, "revision") if "revision" in request.POST else None
            reject_card(id, Reason(reason="Declined."), revision=seen, actor=actor)
        elif verb == "instead":
            confirm_instead_of(id, conflicting, revision=posted_number(request, "revision"), actor=actor)
        else:
            approve_card(id, revision=posted_number(request, "revision"), compatible=conflicting, actor=actor)
        messages.success(request, "Declined. It will not be suggested again." if verb == "decline" else "Confirmed.")
        return HttpResponseRedirect(memory_url(card.scope))
    needs_reason = contradictions(access_card(id, actor=actor))
    return HttpResponseRedirect(f"{card.path}#override" if needs_reason else memory_url(card.scope))
