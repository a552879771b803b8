"""The card page shows the six steps of a card's life, and which of them the card has reached."""

from dataclasses import dataclass

from corrections.cards.permissions import needs
from corrections.models import Card, Replay, ReplayVerdict, State

_CLOSED = (State.REJECTED, State.WITHDRAWN)


@dataclass(frozen=True)
class Stage:
    name: str
    status: str  # done, now, blocked or later
    note: str


def stages_of(card: Card, *, approvals: int) -> list[Stage]:
    state, quorum = card.state, card.receipt.policy["quorum"] if card.receipt else card.scope.quorum
    replay = card.replay if card.replay and card.replay.deciding else None
    notes = {
        "Candidate": "Proposed",
        "Validate": f"Needs {needs(card.missing)}" if card.missing else "Evidence is complete",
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
        notes[at] = f"Waiting for {card.scope.named_writer}"
    position = list(notes).index(at)
    return [
        Stage(name, "done" if number < position else status if number == position else "later", note)
        for number, (name, note) in enumerate(notes.items())
    ]


def _replay_note(replay: Replay | None) -> str:
    if replay is None:
        return ""
    if replay.verdict == ReplayVerdict.PASS:
        return "Passed" if replay.results else "Not replayed"
    return "Failed" if replay.verdict == ReplayVerdict.FAIL else "Could not run"
