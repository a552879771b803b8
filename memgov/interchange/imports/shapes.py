from dataclasses import dataclass, field
from enum import Enum, auto
from typing import Literal
from uuid import UUID

from pydantic import Field, StrictBool

from corrections.actions.propose import Proposed
from corrections.cards.proposals import CaseDraft, Evidence
from memgov.core.flags import flags_in
from memgov.core.inputs import Id, Input
from memgov.interchange.blocks import Reading, Remark, digest_of
from memgov.interchange.matching import Side
from memgov.interchange.outgoing import Item
from memgov.interchange.uploads import MAX_FILES, Base64, Path
from memgov.store.content import dump_changes
from memgov.store.kinds import Kind
from memgov.store.models import Scope
from memgov.store.statefiles import UNREADABLE, is_unreadable

Mode = Literal["entries", "files", "auto"]
STAYS = "It has changed in memgov and not in this file, so that change stays."
STAYS_REMOVED = "It has been removed in memgov, and is not added again. To bring it back, restore it there."


class ImportedFile(Input):
    path: Path
    content_base64: Base64


class Import(Evidence):
    scope: str
    mode: Mode = Field("auto", alias="as")
    files: list[ImportedFile] = Field(min_length=1, max_length=MAX_FILES)
    dry_run: StrictBool = False
    prefer: Side | None = Field(None, description="Whose side settles each conflict.")
    same_name: Literal["keep_both", "replace"] | None = Field(
        None, description="What to do with a file that has the name of an earlier one, and little else of it."
    )
    previewed: str | None = Field(
        None, max_length=16, description="A dry run's `digest`. Other changes than its get 409."
    )
    part_of: Id | None = Field(None, description="The `id` of an import that this continues, to be undone with it.")


class Check(Enum):
    """Says how much a file must have of the one of its name, to be taken for a version of it."""

    NONE = auto()
    USUAL = auto()  # a file of a line or two may be rewritten altogether
    STRICT = auto()  # several files have the name, or are about to, so the shortest too must have something in common


class OtherFile(Exception):
    """The file has the name of one that the scope holds, and little of its content."""

    def __init__(self, shared: int, held: int) -> None:
        lines = "1 line" if held == 1 else f"{held} lines"
        self.reason = f"This looks like another file of that name: it has {shared} of the {lines} held."


@dataclass
class Imported:
    scope: Scope
    readings: list[Reading] = field(default_factory=list)
    modes: dict[str, str] = field(default_factory=dict)  # how each path was read
    items: list[Item] = field(default_factory=list)
    seen: dict[str, list[str]] = field(default_factory=dict)  # by path: what a first sync needs to know was there
    proposed: Proposed | None = None
    id: UUID | None = None  # by which it is undone

    @property
    def cases(self) -> list[CaseDraft]:
        return [case for reading in self.readings for case in reading.cases]

    @property
    def unchanged(self) -> int:
        return sum(reading.unchanged for reading in self.readings)

    @property
    def pending(self) -> int:
        return sum(item.by_card for item in self.items) + len(self.cases)

    @property
    def refused(self) -> list[Remark]:
        return [each for reading in self.readings for each in reading.refused]

    @property
    def digest(self) -> str:
        """Returns a digest of all that the import does, and where."""
        changes, cases = dump_changes([item.change for item in self.items]), [case.model_dump() for case in self.cases]
        return digest_of(self.scope.id, changes, cases, self.pending)

    @property
    def flagged(self) -> list[Remark]:
        """Returns remarks on what was imported but is worth a second look."""
        found = []
        for item in (each for each in self.items if not each.step.retire):
            text, is_file = item.step.content["text"], item.step.content["kind"] == Kind.FILE
            reasons = [flag.message for flag in flags_in(text) if not (is_file and flag.type in ("junk", "derivable"))]
            reasons += [UNREADABLE] * (is_file and is_unreadable(text))
            found += [Remark(item.reading.path, item.line, reason) for reason in reasons]
        return found
