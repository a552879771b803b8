"""My memory and reviews show each entry as a row, with its use, its warnings and its buttons."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from typing import Any
from uuid import UUID

from django.db import transaction
from django.utils import timezone

from corrections.actions.write import Written
from corrections.models import UNDECIDED, Decision, Move
from corrections.queries import visible_cards
from corrections.queries.sources import readable_sources
from corrections.upkeep.edits import OwnerEdit
from corrections.upkeep.progress import Progress
from corrections.upkeep.signals import Signal, Signals
from memgov.console.forms.base import as_typed
from memgov.console.pages import Request, audit_refusal, posted_fields, posted_number
from memgov.console.wording import refusal_in_words
from memgov.core.errors import NotFound, Refusal
from memgov.core.inputs import parse, parse_id
from memgov.core.scanning import masked
from memgov.gateway.usage import Usage
from memgov.store.models import Entry, Scope
from memgov.store.queries import Subjects, visible_to
from memgov.tenancy.actor import Actor

PER_PAGE = 200


@dataclass
class RowResult:
    """A row shows this result after one of its buttons is pressed."""

    problem: str = ""
    notice: str | None = None
    written: Written | None = None
    typed: dict[str, str] = field(default_factory=dict)  # kept for another try


@dataclass
class EntryRow:
    entry: Entry
    usage: Usage
    signals: list[Signal]
    decision: Decision | None
    overtaken: Decision | None
    moves: list[Move]  # whose cards are waiting
    outcome: RowResult | None = None

    @property
    def waiting_copy(self) -> dict[str, Any]:
        """A second move starts from the choices that were made for the first."""
        return next((change for move in self.moves for change in move.card.current.changes), {})


def rows_context(
    scope: Scope, entries: Sequence[Entry], progress: Progress | None = None, *, actor: Actor
) -> dict[str, Any]:
    """The result is the context that `parts/entry_row.html` needs."""
    now, signals = timezone.now(), Signals(scope, entries, actor=actor)
    decisions, overtaken = (progress.decisions, progress.overtaken) if progress else ({}, {})
    going = {entry_id for entry_id, decision in decisions.items() if decision.is_staged_to_go}
    moves = defaultdict(list)
    waiting = Move.objects.filter(entry__in=[each.id for each in entries], card__state__in=UNDECIDED)
    for move in waiting.filter(card__in=visible_cards(actor).values("id")).select_related(
        "entry", "card__scope", "card__current"
    ):
        moves[move.entry_id].append(move)

    def row(entry: Entry) -> EntryRow:
        entry.scope = scope
        found = () if entry.retired or entry.id in decisions else signals.of(entry)
        current = [each for each in found if not (each.other and each.other.id in going)]
        return EntryRow(
            entry, signals.usage[entry.id], current, decisions.get(entry.id), overtaken.get(entry.id), moves[entry.id]
        )

    return {
        "scope": scope,
        "rows": [row(entry) for entry in entries],
        "destinations": signals.destinations,
        "readable_editions": readable_sources(actor).values_list("current", flat=True),
        "seen_at": now,
    }


def entries_to_redraw(request: Request, entry: Entry, also: Sequence[UUID] = ()) -> list[Entry]:
    """The pressed entry comes first, then any entry paired with it, whose warning or text may have changed."""
    entries = entry.scope.entries.filter(visible_to(request.actor, Subjects.ANSWERED_FOR)).select_related("writer")
    paired = list(also)
    with suppress(NotFound):
        paired.append(parse_id(request.POST.get("into", ""), "entry"))
    return [entries.get(id=entry.id), *entries.filter(id__in=paired).exclude(id=entry.id)]


def owner_edit_from(request: Request, entry: Entry) -> OwnerEdit:
    """A row is one form, so the button says which of its fields count."""
    sent = posted_fields(request, "verb", "text", "merged", "into", "scope", "kind", "seen_at")
    verb = sent["verb"]
    fields: dict[str, Any] = {"verb": verb, "entry": str(entry.id), "version": posted_number(request, "version")}
    if verb == "keep":
        fields["seen_at"] = sent["seen_at"] or None
    elif verb == "edit":
        fields["text"] = entry.text if sent["text"] == as_typed(entry.text) else sent["text"]
    elif verb == "move":
        fields |= {"scope": sent["scope"], "kind": sent["kind"] or None}
        fields |= {name: name in request.POST for name in ("with_section", "with_main_only")}
    elif verb in ("merge", "reword"):
        fields |= {"verb": "merge", "into": sent["into"], "into_version": posted_number(request, "into_version")}
        fields["text"] = sent["merged"] if verb == "reword" else None
    return parse(OwnerEdit, fields)


@contextmanager
def attempt_on_row(request: Request) -> Iterator[RowResult]:
    """This works like `attempt`, but a refusal is shown on the row, with what was typed."""
    outcome = RowResult()
    try:
        with transaction.atomic():
            yield outcome
    except Refusal as refusal:
        audit_refusal(request, refusal)
        outcome.problem = refusal_in_words(refusal)
        if box := {"edit": "text", "reword": "merged"}.get(request.POST.get("verb", "")):
            outcome.typed = {box: masked(request.POST.get(box, "").replace("\0", "")), "open": box}
