"""Works out what one person's message about a card says, and whether it may hold memory text."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from typing import Any

from django.utils import formats, timezone
from slack_sdk.models.blocks import Block, ButtonElement

from audit.models import Event
from corrections.cards.notifications import concerned
from corrections.cards.permissions import CardPermissions, refusal_of
from corrections.checks import conflicts
from corrections.checks.verdict import check_run_of, checks_of, statements_by_weakness
from corrections.models import UNDECIDED, Card, State
from corrections.queries import visible_cards
from corrections.queries.quorum import Quorum
from corrections.queries.sources import readable_passages
from memgov.slack.blocks import LONGEST, buttons, cut, heading, length_of, plain
from memgov.slack.models import Click, Workspace
from memgov.slack.people import needs_console
from memgov.store.conditions import in_words
from memgov.store.content import DEFAULTS, Add, Retire, content_of, edits_in
from memgov.store.models import Entry, Level, Scope
from memgov.store.queries import versions_at
from memgov.tenancy.actor import Actor
from memgov.tenancy.models import Principal
from memgov.tenancy.queries import tenant_zone

# Slack takes 50 blocks in a message, and is reported to refuse one of more than about 13,000 characters.
MOST_CHANGES, ROOM_FOR_CHANGES, ROOM_FOR_PASSAGE = 5, 6000, 1500
WAITING, ENDED = "A card is waiting for you in memgov.", "A card in memgov no longer waits for you."
_RESULTS = {"pass": "passed", "warn": "needs a look", "fail": "failed", "not_run": "did not run"}


@dataclass(frozen=True)
class Content:
    text: str  # for notifications. Slack parses it, so it is always one of our own sentences.
    blocks: list[Block]
    is_waiting: bool = False


def link_to(card: Card, *, is_waiting: bool = False) -> Content:
    text = WAITING if is_waiting else ENDED
    return Content(text, [plain(text), buttons(path=card.path)], is_waiting)


def is_pending(card: Card) -> bool:
    return card.state in UNDECIDED or card.confirm_by is not None


@dataclass
class CardMessage:
    card: Card
    workspace: Workspace

    @cached_property
    def waits_for(self) -> list[Principal]:
        card = self.card
        if not self.workspace.is_on or card.erased_at:
            return []
        if card.confirm_by:
            return Quorum(card).waits_for
        is_for_approvers = card.state == State.OPEN or (card.state == State.INCOMPLETE and not card.sent_back)
        return concerned(card) if is_for_approvers else []

    def content_for(self, person: Principal) -> Content:
        card, actor = self.card, Actor(person)
        if not (self.workspace.is_on and person.is_active and visible_cards(actor).filter(id=card.id).exists()):
            return link_to(card)
        is_waiting, permissions = person in self.waits_for, CardPermissions(card, actor)
        blocks, offered = [plain(self._status)], list[ButtonElement]()
        if is_pending(card):
            blocks.append(heading(f"Verdict: {card.get_verdict_display()}" if card.verdict else "Checks are running"))
        if self._may_send_text and permissions.is_approver and not needs_console(person, self.workspace):
            blocks += [*self._changes[0], *self._passage(actor), heading("Checks"), plain(self._checks)]
            if is_waiting:
                if why_not := self._why_not_approve(permissions):
                    blocks.append(plain(why_not))
                else:
                    offered.append(self._button(Click.Verb.APPROVE, "primary"))
                if not refusal_of(permissions.check_reject):
                    offered.append(self._button(Click.Verb.REJECT, "danger"))
        elif is_waiting:
            blocks.append(plain("Its text is not sent to Slack. Open the card to read it and decide."))
        return Content(WAITING if is_waiting else ENDED, [*blocks, buttons(*offered, path=card.path)], is_waiting)

    def _button(self, verb: Click.Verb, style: str) -> ButtonElement:
        value = f"{self.card.id}:{self.card.revision}"
        return ButtonElement(text=str(verb.label), action_id=verb.value, value=value, style=style)

    def _why_not_approve(self, permissions: CardPermissions) -> str:
        if refusal := refusal_of(permissions.check_approve):
            return refusal.detail
        if not self._changes[1]:
            return "Not all of this card is shown here. Open it to approve it."
        if not self.card.confirm_by and conflicts.unresolved(self.card):
            return "It conflicts with a live entry. Open it to settle that and approve it."
        return ""

    @cached_property
    def _status(self) -> str:
        card = self.card
        status = f"A card in {card.scope}, revision {card.revision}: {card.get_state_display()}."
        if card.erased_at:
            return f"{status} It has been erased."
        if card.confirm_by:
            due = formats.date_format(timezone.localtime(card.confirm_by, tenant_zone()), "j M Y, H:i T")
            status += f" It was urgent, and is rolled back unless its approvers confirm it by {due}."
        if is_pending(card):
            status += f" It has {len(Quorum(card).counted)} of {card.scope.quorum} approvals."
        return status

    @cached_property
    def _may_send_text(self) -> bool:
        """Text stays only while the card is pending, so that a settled message never needs another visit."""
        card = self.card
        if card.erased_at or not is_pending(card) or card.scope_id not in self.workspace.text_scopes:
            return False
        revision, personal = card.current, Scope.objects.filter(level=Level.USER)
        origins = [each for change in revision.changes for each in change.get("derived_from") or ()]
        named = Entry.history.filter(id__in=[*revision.entries, *origins, *card.moves.values_list("entry", flat=True)])
        return not (
            card.scope.level == Level.USER
            or card.subjects.exists()
            or any(change.get("subject") for change in revision.changes)
            or named.filter(subject__isnull=False).exists()
            or named.filter(scope__in=personal).exists()
            # The log has the scopes that a card has moved out of.
            or Event.objects.filter(target_id=card.id, scope_id__in=personal.values("id")).exists()
        )

    @cached_property
    def _changes(self) -> tuple[list[Block], bool]:
        """Returns the blocks of the changes, and whether they show all that an approval would let through."""
        revision, room = self.card.current, ROOM_FOR_CHANGES
        is_whole = len(revision.changes) <= MOST_CHANGES and not revision.retire_cases
        blocks = []
        for label, text in self._parts():
            is_whole = is_whole and text is not None and length_of(text) <= min(room, LONGEST)
            if text and text.strip() and room > 1:
                blocks += [heading(label), plain(shown := cut(text, min(room, LONGEST)))]
                room -= length_of(shown)
        if revision.publish_at:
            start = formats.date_format(timezone.localtime(revision.publish_at, tenant_zone()), "j M Y, H:i T")
            blocks.append(plain(f"It is not served before {start}."))
        return blocks, is_whole

    def _parts(self) -> Iterator[tuple[str, str | None]]:
        """Yields each heading with its text, or with None if that is kept back."""
        changes = list(islice(self.card.current.load_changes(), MOST_CHANGES))
        history = versions_at((each.entry, each.version) for each in changes if not isinstance(each, Add))
        for change in changes:
            version = None if isinstance(change, Add) else history[change.entry, change.version]
            before = content_of(version) if version else DEFAULTS
            if isinstance(change, Retire):
                yield "Retire", before["text"]
                continue
            after = before | edits_in(change)
            if version and not version.retired and after["text"] != before["text"]:
                yield "Replace", before["text"]
                yield "With", after["text"]
            else:
                yield ("Add" if not version else "Bring back" if version.retired else "Keep the text"), after["text"]
            differing = [name for name in after if name not in ("text", "origin") and after[name] != before[name]]
            if "data" in differing and self.card.scope.restricted:
                differing.remove("data")
                yield "Data", None
            if after["applies"] and "applies" not in differing:
                differing.append("applies")
            yield "Details", "\n".join(_detail(name, after[name]) for name in differing)

    def _passage(self, actor: Actor) -> list[Block]:
        """Returns the passage that the card's weakest statement was judged against."""
        judged = next((each for each in statements_by_weakness(check_run_of(self.card)) if each["citations"]), None)
        cited = judged["citations"][:2] if judged else []
        passages, blocks = readable_passages((each["passage"] for each in cited), actor), []
        for passage in filter(None, (passages.get(each["passage"]) for each in cited)):
            place = cut(" > ".join(filter(None, [passage.edition.source.name, passage.heading])), 200)
            label = "The nearest passage" if judged and judged["result"] == "not_found" else "The source says"
            blocks += [heading(label), plain(f"{cut(passage.text, ROOM_FOR_PASSAGE // len(cited))}\n({place})")]
        return blocks

    @cached_property
    def _checks(self) -> str:
        checks = checks_of(self.card)
        return "\n".join(f"{each.name.title()}: {_RESULTS[each.result]}. {cut(each.reason, 300)}" for each in checks)


def _detail(name: str, value: Any) -> str:
    if name == "applies":
        return f"applies: only for {in_words(value)}" if value else "applies: everywhere"
    shown = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, default=str)
    return f"{name.replace('_', ' ')}: {shown}"
