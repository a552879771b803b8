"""The findings of a card's checks are shown with only the texts that the viewer may read."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

from corrections.checks import conflicts
from corrections.models import UNDECIDED, Card, State
from memgov.console.diffs import Diff, diff
from memgov.gateway.manifests import versions_shown
from memgov.gateway.models import Manifest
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
    same_key: bool


@dataclass(frozen=True)
class CardChecks:
    card: Card
    actor: Actor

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
        related = []
        for each in sorted(shown.values(), key=lambda each: -each["strength"]):
            version, change = history[each["entry"], each["version"]], card.current.changes[each["change"]]
            if version.erased_at or (version.subject and not may_see(version, self.actor, Subjects.ANY)):
                continue
            content = content_of(version)
            related.append(
                RelatedEntry(
                    version,
                    each["relation"],
                    each["reason"],
                    diff(content, content | {"text": change.get("text", "")}),
                    in_scope=each["scope"] == str(card.scope_id),
                    blocks=each in blocking,
                    is_add=change["action"] == "add",
                    same_key=each["reason"] == conflicts.SAME_KEY,
                )
            )
        return related

    @property
    def blocking(self) -> list[RelatedEntry]:
        return [each for each in self._related if each.blocks]

    @property
    def conflicts_and_duplicates(self) -> list[RelatedEntry]:
        return [each for each in self._related if each.relation != "similar"]

    @property
    def similar(self) -> list[RelatedEntry]:
        return [each for each in self._related if each.relation == "similar"]

    @property
    def summary(self) -> str:
        if not self.card.current.comparison.complete:
            return "Still being compared."
        kinds = [each.relation for each in self.conflicts_and_duplicates]
        counts = [f"{n} {kind}{'s' * (n > 1)}" for kind in ("conflict", "duplicate") if (n := kinds.count(kind))]
        return f"{' and '.join(counts) or 'No conflict or duplicate'} found."

    @cached_property
    def original_read(self) -> tuple[Manifest, list[tuple[Any, bool]], int] | None:
        """The result is the manifest, each version with whether the card changes it, and how many are hidden."""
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
        return manifest, [(each, str(each.id) in touched) for each in served[:MAX_SHOWN]], len(items) - len(served)

    @cached_property
    def may_name_a_subject(self) -> bool:
        """A card may name a subject if it came from their session or memory and has text that everybody would get."""
        is_general = any(each["action"] == "add" and not each.get("subject") for each in self.card.current.changes)
        is_general = is_general or Entry.objects.filter(id__in=self.card.current.entries, subject=None).exists()
        return self.card.state in UNDECIDED and self.card.subjects.filter(purpose="").exists() and is_general

    @property
    def touches_quarantine(self) -> bool:
        return Entry.objects.filter(id__in=self.card.current.entries, quarantined_at__isnull=False).exists()
