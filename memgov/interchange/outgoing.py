"""Collects the changes that an import or a sync makes, and sends them to `write_entries`."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal
from uuid import UUID

from django.conf import settings
from django.db.models import Q

from audit.actions import record
from corrections.actions.write_many import Batch, needing_a_card, write_entries
from corrections.cards.proposals import Evidence
from corrections.models import Arrival, Offer, State
from memgov.core.errors import Invalid, TooLarge
from memgov.core.inputs import parse
from memgov.interchange.blocks import Reading, digest_of
from memgov.interchange.matching import Pair
from memgov.interchange.merging import differences
from memgov.store import embedder
from memgov.store.content import Add, Change, Replace, Retire, content_of
from memgov.store.kinds import Kind
from memgov.store.models import Entry, Scope
from memgov.store.origins import Form, claims_in
from memgov.store.plans import Step, step_for
from memgov.store.queries import visible_to
from memgov.store.rules import faults_by_step
from memgov.store.screening import contacts_rule
from memgov.store.vectors import is_large, searched_texts, vectors_for
from memgov.tenancy.actor import Actor

Effect = Literal["added", "changed", "removed"]
COPIES = "copy-"  # with a number, the folder of a file that is kept beside another of its name
_DECLINED = {
    State.REJECTED: "A reviewer rejected this, so it was not sent again.",
    State.ROLLED_BACK: "This was rolled back, so it was not sent again.",
    State.PUBLISHED: "A reviewer left this out of its card, so it was not sent again.",
}


@dataclass(eq=False)
class Item:
    reading: Reading
    line: int | None
    effect: Effect
    change: Change
    step: Step
    source: str
    earlier: Sequence[dict[str, Any]] = ()  # its versions in another memgov
    by_card: bool = False

    @property
    def key(self) -> str:
        return key_of(self.change.model_dump(mode="json", exclude_unset=True))


def key_of(change: dict[str, Any]) -> str:
    """Returns a key that is the same however often a change is offered, even if a reviewer has reworded it."""
    origin = change.get("origin")
    return (
        digest_of(origin["path"], origin["digest"]) if origin else digest_of(change.get("entry"), change.get("version"))
    )


@dataclass
class Outgoing:
    scope: Scope
    arrival: Arrival
    actor: Actor
    paths: list[str] | None = None  # if given, lines that came from other Markdown files are not loaded
    items: list[Item] = field(default_factory=list)
    waiting: list[Item] = field(default_factory=list)  # those that a card already holds
    declined: list[Item] = field(default_factory=list)
    quoted: list[Entry] = field(default_factory=list)  # those whose text a conflict shows
    touched: set[UUID] = field(default_factory=set)  # the entries that the items change

    @cached_property
    def contacts(self) -> str:
        return contacts_rule(self.scope)

    @cached_property
    def entries(self) -> list[Entry]:
        """Returns the entries that are unretired or have an origin. Removal from the file takes the origin away."""
        entries = self.scope.entries.filter(visible_to(self.actor))
        if self.paths is not None:
            unplaced = Q(origin__isnull=True) | Q(origin__form="record") | Q(kind=Kind.FILE)
            elsewhere = Q(origin__has_key="export") | Q(origin__path__startswith=COPIES)
            entries = entries.filter(unplaced | elsewhere | Q(origin__path__in=self.paths))
        return list(entries.filter(retired=False) | entries.filter(origin__isnull=False))

    @cached_property
    def files(self) -> dict[str, Entry]:
        return {each.key or "": each for each in self.entries if each.kind == Kind.FILE and not each.retired}

    @cached_property
    def by_path(self) -> dict[str, list[Entry]]:
        found = defaultdict(list)
        for entry in self.entries:
            if entry.origin and entry.kind != Kind.FILE:
                found[entry.origin["path"]].append(entry)
        return found

    @cached_property
    def by_export(self) -> dict[str, list[Entry]]:
        found = defaultdict(list)
        for entry in self.entries:
            if entry.origin and "export" in entry.origin:
                found[entry.origin["export"]].append(entry)
        return found

    @cached_property
    def by_id(self) -> dict[UUID, Entry]:
        return {entry.id: entry for entry in self.entries}

    def by_ids(self, ids: Collection[UUID]) -> dict[UUID, Entry]:
        """Returns those of the scope's entries that the actor may see, retired or not."""
        rest = self.scope.entries.filter(visible_to(self.actor)).in_bulk([e for e in ids if e not in self.by_id])
        return {each: self.by_id[each] for each in ids if each in self.by_id} | rest

    def origin(self, path: str, digest: str, form: Form, entry: Entry | None, **more: Any) -> dict[str, Any]:
        synced = {"synced": entry.version + 1 if entry else 1} if self.arrival == Arrival.SYNC else {}
        more["was"] = more.get("was") or claims_in(entry and entry.origin) or None
        given = {name: value for name, value in more.items() if value is not None}
        return {"path": path, "digest": digest, "form": form, **given, **synced}

    def put_block(
        self, reading: Reading, pair: Pair, position: float, usual: dict[str, Any], mark: str | None = None
    ) -> None:
        """Adds or edits a block's entry, or corrects its episode. `usual` has the fields that a new entry gets."""
        block, entry = pair.block, pair.held.entry if pair.held and not pair.held.is_gone else None
        assert block
        section = entry.section if entry and not pair.has_moved else block.section
        content = {"text": block.text, "section": section, **block.content}
        place: dict[str, Any] = {
            "path": reading.stored_as,
            "form": block.form,
            "position": position,
            "number": block.number,
        }
        if entry and mark:  # an export may have put it in another file or form than its own
            own = entry.origin or {"position": None}
            place |= {name: own[name] for name in place if name in own and (name != "number" or block.key)}
        corrected = entry if entry and entry.kind == Kind.EPISODE else None
        if corrected:
            entry, usual = None, {"kind": Kind.EPISODE, "day": corrected.day, "corrects": str(corrected.id)}
        content["origin"] = self.origin(digest=block.digest, entry=entry, export=mark, was=block.was, **place)
        self.put(reading, block.start + 1, content if entry else usual | content, entry, is_edit=bool(corrected))

    def put_file(self, reading: Reading, text: str, entry: Entry | None, on_disk: str | None = None) -> None:
        """Stores a whole file. `on_disk` is what the file itself said, where `text` is a merge."""
        path, said = (entry and entry.key) or reading.stored_as, text if on_disk is None else on_disk
        origin = self.origin(
            path, file_digest(said), "file", entry, differs=differences(text, said) if said != text else None
        )
        self.put(reading, None, {"kind": Kind.FILE, "key": path, "text": text, "origin": origin}, entry)

    def put(
        self,
        reading: Reading,
        line: int | None,
        content: dict[str, Any],
        entry: Entry | None,
        *,
        is_edit: bool = False,
        source: str = "",
        earlier: Sequence[dict[str, Any]] = (),
    ) -> None:
        change: Add | Replace
        try:
            if entry:
                target = {"action": "replace", "entry": str(entry.id), "version": entry.version}
                change = parse(Replace, target | content)
            else:
                change = parse(Add, {"action": "add", **content})
        except Invalid as refusal:
            reading.refuse(line, refusal.detail)
            return
        step = step_for(entry, change) if entry else Step(None, content_of(change))
        effect: Effect = "changed" if entry or is_edit else "added"
        self._add(Item(reading, line, effect, change, step, source or reading.path, earlier))

    def remove(self, reading: Reading, entry: Entry, *, from_file: bool = True) -> None:
        change = Retire(action="retire", entry=str(entry.id), version=entry.version, from_file=from_file)
        self._add(Item(reading, None, "removed", change, Step(entry, content_of(entry), retire=True), entry.source))

    def _add(self, item: Item) -> None:
        if (entry := item.step.entry) and entry.id in self.touched:
            item.reading.refuse(
                item.line, "Another file or line changes the same entry. Import one, and then the other."
            )
            return
        self.touched.update([entry.id] if entry else [])
        self.items.append(item)
        if len(self.items) > (limit := settings.MEMGOV_MAX_CARD_CHANGES):
            raise TooLarge(
                "too_large", f"One request makes at most {limit:,} changes. Send fewer files, or split this one."
            )

    def sift(self) -> None:
        """Drops what the scope's rules refuse, and what a card has already been asked for."""
        faults = faults_by_step(self.scope, [item.step for item in self.items], actor=self.actor)
        for number, reason in faults.items():
            self.items[number].reading.refuse(self.items[number].line, reason)
        self.items = [item for number, item in enumerate(self.items) if number not in faults]
        for number in needing_a_card(self.scope, [item.step for item in self.items], self.arrival, self.actor):
            self.items[number].by_card = True

        answers = self._earlier_outcomes({item.key for item in self.items if item.by_card})
        asked = [(item, answers.get(item.key) if item.by_card and answers else None) for item in self.items]
        self.items = [item for item, state in asked if state is None]
        self.waiting = [item for item, state in asked if state and state not in _DECLINED]
        self.declined = [item for item, state in asked if state in _DECLINED]
        for item, state in asked:
            if state in _DECLINED:
                item.reading.note(item.line, _DECLINED[state])

    def _earlier_outcomes(self, keys: set[str]) -> dict[str, State]:
        """Returns the state of each key's earlier card. An import is held back only if a reviewer dropped the line."""
        offers = Offer.objects.filter(card__scope=self.scope, keys__overlap=list(keys)).select_related("card__current")
        offers = offers.exclude(card__state__in=[State.STALE, State.WITHDRAWN]).order_by("created_at")
        answers: dict[str, State | None] = {}
        for offer in offers if self.arrival == Arrival.SYNC else offers.filter(card__state=State.PUBLISHED):
            state = State(offer.card.state)
            taken = set(map(key_of, offer.card.current.changes)) if state == State.PUBLISHED else set()
            answers |= {key: None if key in taken else state for key in offer.keys}
        return {key: state for key, state in answers.items() if state}

    def embed(self) -> None:
        """Embeds the new texts, before any lock is taken. A card's texts are embedded when it is compared."""
        model = embedder.current()
        steps = [item.step for item in self.items if not (item.step.retire or self.scope.is_governed)]
        contents = [step.content for step in steps if not is_large(step.content["text"])]
        if model and (texts := [text for each in contents for text in searched_texts(each["text"], each["kind"])]):
            vectors_for(texts, scope_id=self.scope.id, embedder=model)

    def send(self, evidence: Evidence) -> Batch:
        if not (self.items or evidence.cases):
            return Batch([])
        changes, sources = [item.change for item in self.items], [item.source for item in self.items]
        earlier = {number: item.earlier for number, item in enumerate(self.items) if item.earlier}
        batch = write_entries(
            self.scope, changes, evidence, sources=sources, arrival=self.arrival, earlier=earlier, actor=self.actor
        )
        card = batch.proposed and batch.proposed.card
        if card:
            Offer.objects.get_or_create(card=card, defaults={"keys": [self.items[n].key for n in batch.pending]})
        counts = count_effects(self.items)
        record(
            f"scope.{self.arrival}ed",
            self.scope,
            actor=self.actor,
            scope_id=self.scope.id,
            card=card and card.id,
            **counts,
        )
        return batch


def file_digest(text: str) -> str:
    return digest_of(text.encode(errors="surrogateescape").hex())  # a file is its bytes, with no normalising


def count_effects(items: Iterable[Item]) -> dict[str, int]:
    effects = Counter[str](item.effect for item in items)
    return {effect: effects[effect] for effect in ("added", "changed", "removed")}
