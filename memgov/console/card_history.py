"""A card's history, as its page tells it: who closed it, and what changed between two revisions."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from django.utils import formats, timezone

from audit.models import Event
from corrections.cards.revisions import fingerprint
from corrections.models import Card, CaseKind, Revision, State
from memgov.console.diffs import Diff, diff
from memgov.console.merging import Row, cases_of, counterparts
from memgov.console.wording import assertions_in_words
from memgov.store.conditions import in_words
from memgov.store.content import DEFAULTS, Retire, content_of, edits_in, load_changes
from memgov.store.queries import hidden_fields, versions_at
from memgov.tenancy.actor import Actor
from memgov.tenancy.models import Principal

SHOWN = 20  # differences
_ACTIONS = {"add": "adds an entry", "replace": "changes an entry", "retire": "retires an entry"}


def closed_by(card: Card) -> Principal | None:
    """Returns who rejected, withdrew, rolled back or sent back the card, for as long as the log holds that."""
    if not (card.awaits_reply or card.state in (State.REJECTED, State.WITHDRAWN, State.ROLLED_BACK)):
        return None
    events = Event.objects.filter(target_id=card.id, action=f"card.{'sent_back' if card.awaits_reply else card.state}")
    return Principal.objects.filter(id__in=events.order_by("-id").values("actor_id")[:1]).first()


@dataclass(frozen=True)
class Edits:
    since: int  # the earlier revision's number
    authors: list[Principal]
    differences: list[tuple[str, Diff]]
    unshown: int


def latest_edits(card: Card, actor: Actor) -> Edits | None:
    """Compares the card with the last revision that this person acted on, or else with the one before."""
    if card.revision == 1:
        return None
    acted = Event.objects.filter(target_id=card.id, actor_id=actor.id, details__revision__lt=card.revision)
    number = acted.order_by("-id").values_list("details__revision", flat=True).first() or card.revision - 1
    old = card.revisions.get(number=number)
    return edits_since(old, card, actor) if was_in_scope(old, card) else None


def was_in_scope(old: Revision, card: Card) -> bool:
    """What a card said before it was moved is not for its new scope's people. A fingerprint covers the scope."""
    return old.fingerprint == fingerprint(card.scope, old.changes, old.cases, old.retire_cases, old.publish_at)


def edits_since(old: Revision, card: Card, actor: Actor) -> Edits:
    new = card.current
    later = card.revisions.filter(number__gt=old.number).select_related("author").order_by("number")
    found = [] if old.is_erased or new.is_erased else [*_of_changes(old, new), *_of_evidence(old, new)]
    hidden = hidden_fields(card.scope, actor)
    shown = [(label, diff(before, after, hidden=hidden)) for label, before, after in found[:SHOWN]]
    return Edits(old.number, list(dict.fromkeys(each.author for each in later)), shown, len(found) - len(shown))


_Difference = tuple[str, dict[str, Any] | None, dict[str, Any] | None]


def _of_changes(old: Revision, new: Revision) -> Iterator[_Difference]:
    pairs = [(was, now) for was, now in counterparts(old.changes, new.changes) if was != now]
    history = versions_at((row["entry"], row["version"]) for pair in pairs for row in pair if row and "entry" in row)

    def content(row: Row | None) -> dict[str, Any] | None:
        if row is None:
            return None
        (change,) = load_changes([row])
        stored = history.get((row.get("entry", ""), row.get("version", 0)))
        return (content_of(stored) if stored else DEFAULTS) | ({} if isinstance(change, Retire) else edits_in(change))

    for was, now in pairs:
        did, does = (_ACTIONS[row["action"]] if row else "" for row in (was, now))
        if not (did and does):
            yield f"It {'also' if does else 'no longer'} {does or did}", content(was), content(now)
        elif did != does:
            yield f"It now {does}, and no longer {did}", content(was), content(now)
        elif (before := content(was)) != (after := content(now)):
            yield "The proposed text", before, after


def _of_evidence(old: Revision, new: Revision) -> Iterator[_Difference]:
    was, now = _evidence_in_words(old), _evidence_in_words(new)
    texts = [(label, was[label], now[label]) for label in was]
    cases = counterparts(cases_of(old), cases_of(new))
    texts += [("Case", _case_in_words(earlier), _case_in_words(later)) for earlier, later in cases]
    for label, before, after in texts:
        if before != after:
            yield label, DEFAULTS | {"text": before} if before else None, DEFAULTS | {"text": after} if after else None
    if set(old.retire_cases) != set(new.retire_cases):
        gone, added = (len({*a.retire_cases} - {*b.retire_cases}) for a, b in ((old, new), (new, old)))
        yield f"Golden cases to retire: {added} added and {gone} taken off", None, None


def _evidence_in_words(revision: Revision) -> dict[str, str]:
    def shown(time: datetime | None, form: str) -> str:
        return formats.date_format(timezone.localtime(time), form) if time else ""

    checked = shown(revision.checked_at, "j M Y")
    return {
        "Source": revision.source,
        "Source checked": checked and f"{checked} by {revision.checked_by}",
        "What went wrong": revision.correction,
        "Starts on": shown(revision.publish_at, "j M Y, H:i T"),
    }


def _case_in_words(case: Row | None) -> str:
    if case is None:
        return ""
    where = f" for {in_words(case['where'])}" if case.get("where") else ""
    asked = f"when asked “{case['question']}”{where}{' at session start' * bool(case.get('context'))}"
    return f"{CaseKind(case['kind']).label}: {asked} {assertions_in_words(case['assert'])}"
