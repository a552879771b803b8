"""The findings of a card's checks are shown with only the texts that the viewer may read."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

from django.db.models import prefetch_related_objects

from corrections.actions.revise import carried_change
from corrections.checks import conflicts
from corrections.checks.run import has_newest_editions
from corrections.checks.verdict import NO_SOURCE, NOT_YET, Check, check_run_of, checks_of, contradictions, verdict_of
from corrections.comparison.neighbours import STATES_OLD_VALUE
from corrections.models import UNDECIDED, Card, State
from corrections.queries import visible_cards
from corrections.queries.sources import scopes_sourced_by
from memgov.console.claims import Claim, claims_of
from memgov.console.diffs import Diff, diff
from memgov.gateway.manifests import versions_shown
from memgov.gateway.models import Manifest
from memgov.store.conditions import is_narrower
from memgov.store.content import content_of
from memgov.store.models import Entry
from memgov.store.queries import Subjects, may_see, versions_at
from memgov.tenancy.actor import Actor

MAX_SHOWN = 50


@dataclass(frozen=True)
class RelatedEntry:
    entry: Any  # the version that was compared
    relation: str
    reason: str
    diff: Diff
    in_scope: bool
    blocks: bool
    is_add: bool
    can_override: bool  # the card's change applies in only some of the entry's places
    same_key: bool
    is_sure: bool
    states_old_value: bool
    carried: Diff | None  # the entry with the card's new value in it


@dataclass(frozen=True)
class ShownClash:
    reason: str
    ours: str
    theirs: str  # blank if the viewer may not see the other card
    other: Card | None
    is_own: bool


@dataclass(frozen=True)
class CardChecks:
    card: Card
    actor: Actor

    @cached_property
    def verdict(self) -> str:
        """The stored verdict is blank while checks run. Otherwise it is worked out again, as the scope now is."""
        return self.card.verdict and (verdict_of(self.card) or "")

    @property
    def is_running(self) -> bool:
        return self.card.state in UNDECIDED and not self.verdict

    @cached_property
    def results(self) -> list[Check]:
        source, *others = checks_of(self.card)
        if self.is_running and not has_newest_editions(check_run_of(self.card), self.card.scope_id):
            source = Check("source", "not_run", NOT_YET)
        return [source, *others]

    @cached_property
    def claims(self) -> list[Claim]:
        return [] if self.results[0].result == "not_run" else claims_of(self.card.current, self.actor)

    @cached_property
    def is_contradicted(self) -> bool:
        return bool(contradictions(self.card))

    @property
    def lacks_source(self) -> bool:
        return self.card.state in UNDECIDED and self.results[0].reason == NO_SOURCE

    @cached_property
    def reads_sources(self) -> bool:
        return scopes_sourced_by(self.actor).filter(id=self.card.scope_id).exists()

    @cached_property
    def clashes(self) -> list[ShownClash]:
        card, run = self.card, check_run_of(self.card)
        if not (run and run.clashes and card.state in UNDECIDED):
            return []
        named = visible_cards(self.actor).filter(id__in=[each["card"] for each in run.clashes], state__in=UNDECIDED)
        visible = {str(each.id): each for each in named}

        def text_of(holder: Card | None, number: int) -> str:
            changes = holder.current.changes if holder else []
            return str(changes[number].get("text", "")) if number < len(changes) else ""

        return [
            ShownClash(
                each["reason"],
                text_of(card, each["change"]),
                text_of(visible.get(each["card"]), each["other_change"]),
                visible.get(each["card"]),
                is_own=each["card"] == str(card.id),
            )
            for each in run.clashes
        ]

    @cached_property
    def _readable(self) -> set[str]:
        return conflicts.readable_scope_ids(self.actor)

    @cached_property
    def _related(self) -> list[RelatedEntry]:
        card = self.card
        blocking = conflicts.unresolved(card) if card.state in (State.INCOMPLETE, State.OPEN) else []
        found = [each for each in card.current.comparison.related if each["scope"] in self._readable]
        # Every conflict that blocks is shown, since each needs an answer. An entry is shown once, at its strongest.
        shown = {each["entry"]: each for each in reversed(blocking + found[:MAX_SHOWN])}
        history = versions_at((each["entry"], each["version"]) for each in shown.values())
        prefetch_related_objects(list(history.values()), "scope")
        related, blocks = [], {(each["change"], each["entry"]) for each in blocking}
        for each in sorted(shown.values(), key=lambda each: -each["strength"]):
            version, change = history[each["entry"], each["version"]], card.current.changes[each["change"]]
            if version.erased_at or (version.subject and not may_see(version, self.actor, Subjects.ANY)):
                continue
            content = content_of(version)
            carried = carried_change(card.current, each) if card.state in UNDECIDED else None
            related.append(
                RelatedEntry(
                    version,
                    each["relation"],
                    each["reason"],
                    diff(content, content | {"text": change.get("text", "")}),
                    in_scope=each["scope"] == str(card.scope_id),
                    blocks=(each["change"], each["entry"]) in blocks,
                    is_add=change["action"] == "add",
                    can_override=is_narrower(change.get("applies"), version.applies),
                    same_key=each["reason"] == conflicts.SAME_KEY,
                    is_sure=each.get("is_sure", True),
                    states_old_value=each["reason"] == STATES_OLD_VALUE,
                    carried=diff(content, content | {"text": carried["text"]}) if carried else None,
                )
            )
        return related

    @property
    def has_more_related(self) -> bool:
        return sum(each["scope"] in self._readable for each in self.card.current.comparison.related) > MAX_SHOWN

    @property
    def blocking(self) -> list[RelatedEntry]:
        return [each for each in self._related if each.blocks]

    @cached_property
    def prominent(self) -> list[RelatedEntry]:
        """A conflict that is only possible is left among the similar entries, unless it has marked the card."""
        is_marked = self.results[1].result != "pass"
        return [
            each
            for each in self._related
            if each.states_old_value or (each.relation != "similar" and (each.is_sure or is_marked))
        ]

    @property
    def similar(self) -> list[RelatedEntry]:
        prominent = {each.entry.id for each in self.prominent}
        return [each for each in self._related if each.entry.id not in prominent]

    @cached_property
    def original_read(self) -> tuple[Manifest, list[tuple[Any, bool]], int, int] | None:
        """The result is the manifest, each version with whether the card changes it, and the numbers hidden and cut."""
        manifest = (
            Manifest.objects.select_related("reader").filter(id=self.card.manifest_id).first()
            if self.card.manifest_id
            else None
        )
        if manifest is None:
            return None
        items = list(zip(manifest.entries, manifest.versions, strict=True))
        served = versions_shown(items, actor=self.actor)
        touched = self.card.current.touched
        shown = [(each, str(each.id) in touched) for each in served[:MAX_SHOWN]]
        return manifest, shown, len(items) - len(served), len(served) - len(shown)

    @cached_property
    def may_name_a_subject(self) -> bool:
        """A card may name a subject if it came from their session or memory and has text that everybody would get."""
        is_general = any(each["action"] == "add" and not each.get("subject") for each in self.card.current.changes)
        is_general = is_general or Entry.objects.filter(id__in=self.card.current.entries, subject=None).exists()
        return self.card.state in UNDECIDED and self.card.subjects.filter(purpose="").exists() and is_general

    @property
    def touches_quarantine(self) -> bool:
        return Entry.objects.filter(id__in=self.card.current.entries, quarantined_at__isnull=False).exists()
