"""`CardPage` works out what the card page shows to one person."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from django.core.paginator import Paginator

from corrections import queries
from corrections.actions.revise import origins_of
from corrections.actions.rollback import plan_rollback, standing_entries
from corrections.cards.permissions import CardPermissions, needs, refusal_of
from corrections.checks.impact import refresh_impact
from corrections.checks.verdict import Check, still_served
from corrections.models import UNDECIDED, Card, Comment, Repeat, Replay, ReplayVerdict, State, Trial
from corrections.outcomes.preview import changed_answers
from corrections.outcomes.results import Outcome, feedback_after, outcome_of
from corrections.queries.corrections import visible_corrections
from corrections.queries.quorum import Quorum
from corrections.queries.subjects import lacking_basis
from corrections.replay.coverage import drafts_for
from corrections.replay.trials import running_trials
from memgov.console.card_checks import CardChecks
from memgov.console.card_history import Edits, closed_by, latest_edits
from memgov.console.diffs import Diff, diff, live_content
from memgov.console.replay_table import ReplayTable, replay_table
from memgov.console.rollback_advice import rollback_advice
from memgov.console.wording import shorten
from memgov.core.errors import Refusal
from memgov.store.content import Add, Change, Retire, content_of, edits_in
from memgov.store.models import GOVERNED, Entry, Scope
from memgov.store.policy import runner_of
from memgov.store.queries import hidden_fields, ids_of, readable_scopes, versions_at
from memgov.tenancy.actor import Actor
from memgov.tenancy.models import Principal
from memgov.tenancy.queries import expand_teams

CHANGES_PER_PAGE = 50
CORRECTIONS_SHOWN = 10
OVERLAPPING_SHOWN = 10
_CLOSED = (State.REJECTED, State.WITHDRAWN)
_VALIDATED = {
    "pass": "Agrees with the sources",
    "warn": "Needs a look",
    "fail": "A source contradicts it",
    "not_run": "Not checked against a source",
}


@dataclass(frozen=True)
class Stage:
    name: str
    status: str  # done, now, blocked or later; or warn, fail or not_run for a step that was passed without a tick
    note: str


def stages_of(card: Card, *, approvals: int, source: Check) -> list[Stage]:
    state, quorum = card.state, card.receipt.policy["quorum"] if card.receipt else card.scope.quorum
    replay = card.replay if card.replay and card.replay.deciding else None
    notes = {
        "Candidate": "Proposed",
        "Validate": f"Needs {needs(card.missing)}" if card.missing else _VALIDATED[source.result],
        "Scope": card.scope.address,
        "Approve": f"{approvals} of {quorum} approved",
        "Replay": "Running" if state == State.APPROVED else _replay_note(replay),
        "Publish": {State.PUBLISHED: "Live", State.ROLLED_BACK: "Rolled back"}.get(State(state), ""),
    }
    at, status = {
        State.INCOMPLETE: ("Validate", "blocked"),
        State.STALE: ("Validate", "blocked"),
        State.OPEN: ("Approve", "now"),
        State.APPROVED: ("Replay", "now"),
        State.FAILED: ("Replay", "blocked"),
        State.READY: ("Publish", "now"),
        State.PUBLISHED: ("Publish", "done"),
        State.ROLLED_BACK: ("Publish", "blocked"),
    }.get(State(state), ("Validate" if card.missing else "Approve", "blocked"))
    if state in (*_CLOSED, State.STALE):
        notes[at] = "An entry has changed" if state == State.STALE else card.get_state_display()
    if state == State.READY:
        notes[at] = "Scheduled" if card.publish_asked_by_id else f"Waiting for {card.scope.named_writer}"
    position = list(notes).index(at)
    passed = {"Validate": "done" if source.result == "pass" else source.result}
    if card.confirm_by:
        passed["Approve"], notes["Approve"] = "warn", f"Urgent; {approvals} of {quorum} confirmed"
    passed["Replay"] = "done" if replay and replay.results else "not_run"
    return [
        Stage(name, passed.get(name, "done") if number < position else status if number == position else "later", note)
        for number, (name, note) in enumerate(notes.items())
    ]


def _replay_note(replay: Replay | None) -> str:
    if replay is None:
        return ""
    if replay.verdict == ReplayVerdict.PASS:
        return "Passed" if replay.results else "Not replayed"
    return "Failed" if replay.verdict == ReplayVerdict.FAIL else "Could not run"


@dataclass(frozen=True)
class Button:
    offered: bool
    why_not: str = ""
    code: str = ""
    advice: str = ""


class CardPage:
    def __init__(self, card: Card, actor: Actor, page_number: str | None = None) -> None:
        self.card, self.actor = card, actor
        self.permissions = CardPermissions(card, actor)
        self.checks = CardChecks(card, actor)
        self.changes = Paginator(card.current.load_changes(), CHANGES_PER_PAGE).get_page(page_number)

    @property
    def stamp(self) -> str:
        return change_stamp(self.card)

    @property
    def is_undecided(self) -> bool:
        return self.card.state in UNDECIDED

    @property
    def is_replaying(self) -> bool:
        card = self.card
        return card.state == State.APPROVED or (card.replay is None and card.state in (State.OPEN, State.INCOMPLETE))

    @property
    def closed_by(self) -> Principal | None:
        return closed_by(self.card)

    @property
    def edits(self) -> Edits | None:
        return latest_edits(self.card, self.actor)

    @property
    def overlap(self) -> dict[str, Any]:
        """The other cards on the same entry are all counted, and listed where this person may open them."""
        others = queries.overlapping(self.card)
        if not (count := others.count() if self.is_undecided else 0):
            return {}
        visible = queries.visible_cards(self.actor).filter(id__in=others.values("id")).order_by("created_at")
        shown = list(visible[:OVERLAPPING_SHOWN])
        return {"count": count, "shown": shown, "unshown": count - len(shown), "hidden": len(shown) < OVERLAPPING_SHOWN}

    @property
    def other_scopes(self) -> list[str]:
        """A card that only adds entries can move to these scopes, which are listed narrowest first."""
        card = self.card
        if card.current.entries or card.current.retire_cases or not self.buttons["revise"].offered:
            return []
        readable = Scope.objects.filter(id__in=ids_of(readable_scopes, self.actor))
        governed = readable.filter(level__in=GOVERNED).exclude(id=card.scope_id).order_by("-level", "name")
        return [*(origins_of(card) if card.scope.is_governed else ()), *(scope.address for scope in governed)]

    @property
    def suggested_cases(self) -> list[tuple[dict[str, Any], str]]:
        """Each suggested case is paired with the JSON that its button sends."""
        offered = (
            self.card.state in (State.INCOMPLETE, State.OPEN)
            and self.card.scope.is_governed
            and self.buttons["revise"].offered
        )
        drafts = drafts_for(self.card, with_real_questions=self.permissions.is_approver) if offered else []
        return [(draft, json.dumps(draft)) for draft in drafts]

    @cached_property
    def diffs(self) -> list[Diff]:
        return list(self._diffs(self.changes))

    @property
    def droppable_changes(self) -> list[tuple[int, Diff]]:
        """The card of an import or a sync lets a reviewer drop changes, which are named by their positions."""
        offered = self.card.arrival and self.buttons["revise"].offered and self.changes.paginator.count > 1
        return list(enumerate(self.diffs, self.changes.start_index() - 1)) if offered else []

    @property
    def flagged_lines(self) -> list[int]:
        doubtful = {flag["change"] for flag in self.card.current.flags if flag["change"] is not None}
        return sorted(doubtful)

    def _diffs(self, changes: Sequence[Change]) -> Iterator[Diff]:
        named = [change for change in changes if not isinstance(change, Add)]
        history = versions_at((change.entry, change.version) for change in named)
        stale, hidden = self.card.state == State.STALE, hidden_fields(self.card.scope, self.actor)
        now = {str(each.id): each for each in Entry.objects.filter(id__in=[c.entry for c in named])} if stale else {}
        for change in changes:
            if isinstance(change, Add):
                yield diff(None, content_of(change), hidden=hidden)
                continue
            entry, note = now.get(change.entry), ""
            if entry and entry.version != change.version:
                note = "It has since " + ("been retired." if entry.retired else f"become: {shorten(entry.text, 1000)}")
            version = history[change.entry, change.version]
            after = None if isinstance(change, Retire) else content_of(version) | edits_in(change)
            yield diff(live_content(version), after, entry_id=change.entry, note=note, hidden=hidden)

    @cached_property
    def replay(self) -> ReplayTable | None:
        card = self.card
        return replay_table(card.replay, actor=self.actor, opposed=still_served(card)) if card.replay else None

    @cached_property
    def impact(self) -> Any:
        """Approvers see the kept questions that the card changes, each with the JSON that adds it as a case."""
        if not self.permissions.is_approver:
            return None
        refresh_impact(self.card)
        answers = changed_answers(self.card, actor=self.actor)
        return [(each, each.case and json.dumps(each.case)) for each in answers]

    @cached_property
    def outcome(self) -> Outcome | None:
        return outcome_of(self.card) if self.card.receipt_id else None

    @property
    def complaints(self) -> Any:
        """Approvers see the latest comments on bad answers, except those that may be about a customer."""
        said = feedback_after(self.card).filter(is_good=False, subjects=[]).exclude(comment="").order_by("-created_at")
        return Paginator(said, CORRECTIONS_SHOWN).page(1) if self.permissions.is_approver else None

    @property
    def parts_to_roll_back(self) -> list[Entry]:
        """Where several of the card's changes stand, any of them can be rolled back alone."""
        if refusal_of(self.permissions.check_rollback) or len(standing := standing_entries(self.card)) < 2:
            return []
        shown = (
            self.card.receipt.versions[self.changes.start_index() - 1 : self.changes.end_index()]
            if self.card.receipt
            else []
        )
        entries = Entry.objects.in_bulk([each["entry"] for each in shown if each["entry"] in standing])
        return sorted(entries.values(), key=lambda entry: entry.created_at)

    @property
    def runner(self) -> str:
        return runner_of(self.card.scope).runner

    @property
    def repeats(self) -> list[Repeat]:
        return list(self.card.repeats.exclude(evidence={}).select_related("proposer"))

    @property
    def corrections(self) -> Any:
        """A speaker sees their own words here, and an approver sees everybody's."""
        said = visible_corrections(self.actor).filter(card=self.card).order_by("created_at")
        return Paginator(said, CORRECTIONS_SHOWN).page(1) if self.card.voices else None

    @property
    def earlier_closings(self) -> Any:
        earlier = self.card.revisions.filter(number__lt=self.card.revision).exclude(closed_because="")
        return earlier.order_by("number").values("number", "closed_because")

    @property
    def comments(self) -> list[Comment]:
        return list(self.card.comments.select_related("author"))

    @property
    def cases_to_retire(self) -> Any:
        return self.card.scope.cases.filter(id__in=self.card.current.retire_cases, erased_at=None).exclude(
            receipt__card__in=lacking_basis()
        )

    @cached_property
    def approved_by(self) -> list[Principal]:
        if self.is_undecided or self.card.confirm_by:
            return self.quorum.counted
        return [approval.approver for approval in self.card.current.approvals.select_related("approver")]

    @cached_property
    def added_later(self) -> list[Principal]:
        own = (each.approver for each in self.quorum.approvals if not (each.stood_for or each.urgent))
        return self.card.added_later(self.quorum.eligible if self.is_undecided else own)

    @cached_property
    def quorum(self) -> Quorum:
        return Quorum(self.card)

    @property
    def trials(self) -> list[Trial]:
        return list(running_trials().filter(revision=self.card.current_id).select_related("agent"))

    @property
    def agents(self) -> list[Principal]:
        return list(expand_teams(each.id for each in self.card.scope.readers).filter(is_staging=True))

    @property
    def can_narrow(self) -> bool:
        changes = self.card.current.changes
        is_offered = self.buttons["revise"].offered and self.card.scope.is_governed
        return is_offered and bool(changes) and all(each["action"] != "retire" for each in changes)

    @property
    def urgency(self) -> str:
        return queries.urgency_of(self.card.receipt) if self.card.receipt else ""

    @property
    def shortage(self) -> str | None:
        return self.quorum.shortage if self.is_undecided else None

    @cached_property
    def buttons(self) -> dict[str, Button]:
        """A button is offered where its step is next, and says why if this person cannot press it."""
        state, permissions = self.card.state, self.permissions

        def shown_when(relevant: bool, refusal: Refusal | None, otherwise: str = "") -> Button:
            return Button(relevant, refusal.detail if refusal else otherwise)

        buttons = {
            name: Button(refusal_of(getattr(permissions, f"check_{name}")) is None)
            for name in ("revise", "reject", "withdraw", "replay", "reopen", "send_back", "claim", "urgent", "trial")
        }
        waits = state == State.OPEN or self.card.confirm_by is not None
        buttons["approve"] = shown_when(waits or state == State.INCOMPLETE, refusal_of(permissions.check_approve))
        if waits and self.actor.principal in self.approved_by:
            buttons["approve"] = Button(True, "You have approved it. It is waiting for another approver.")
        elif not (buttons["approve"].why_not or self.card.current.comparison.complete):
            buttons["approve"] = shown_when(
                state == State.OPEN, None, "It is still being compared with the scope's entries."
            )
        elif (
            state == State.OPEN
            and not buttons["approve"].why_not
            and any(each.same_key for each in self.checks.blocking)
        ):
            buttons["approve"] = Button(True, "A live entry has the same key. Replace that entry, or edit the key.")
        buttons["publish"] = shown_when(
            state == State.READY and not self.card.publish_asked_by_id, refusal_of(permissions.check_publish)
        )
        buttons["keep"] = Button(bool(self.card.alarm) and refusal_of(permissions.check_rollback) is None)
        buttons["rollback"] = rollback_button(permissions)
        return buttons

    @property
    def stages(self) -> list[Stage]:
        return stages_of(self.card, approvals=len(self.approved_by), source=self.checks.results[0])


def change_stamp(card: Card) -> str:
    """The stamp changes whenever the card's page would look different."""
    return f"{card.updated_at.timestamp():.6f}"


def rollback_button(permissions: CardPermissions) -> Button:
    receipt = permissions.card.receipt
    if permissions.card.state != State.PUBLISHED or receipt is None:
        return Button(False)
    try:
        steps, _ = plan_rollback(receipt, standing_entries(permissions.card))
        permissions.check_rollback()
    except Refusal as refusal:
        return Button(True, refusal.detail, refusal.code)
    return Button(True, advice=rollback_advice(receipt, steps, permissions.actor))
