from dataclasses import dataclass, field
from typing import Annotated
from uuid import UUID

from pydantic import Field, StrictBool

from corrections.cards.proposals import Evidence
from memgov.core.inputs import Id, Input, Number
from memgov.interchange.blocks import Reading, Remark
from memgov.interchange.matching import Link, Side
from memgov.interchange.merging import Clash
from memgov.interchange.uploads import MAX_FILES, Base64, Path

Digest = Annotated[str, Field(max_length=16)]


class FileState(Input):
    """Records how a file stood after the last sync. It holds ids and digests, and no text."""

    entry: Id | None = None  # of one that is kept whole, with the version that it was last merged with
    version: Number | None = None
    links: dict[Id, Link] = {}
    seen: list[Digest] = []  # its blocks, and those that it has sent and that still wait
    sent: list[Digest] = []
    gone: list[Id] = []  # entries whose lines have left it, so that the same words typed again are new


class SyncedFile(Input):
    path: Path
    content_base64: Base64 | None = Field(description="Null if the file has been deleted.")
    state: FileState | None = None


class Sync(Evidence):
    scope: str
    files: list[SyncedFile] = Field(max_length=MAX_FILES)
    prefer: Side | None = Field(None, description="Whose side settles each conflict.")
    dry_run: StrictBool = False


@dataclass
class Merged:
    """Holds one file's text and state, before and after the merge."""

    reading: Reading
    old: str | None
    old_state: FileState | None
    new: str | None = None
    state: FileState | None = None
    came_down: list[Remark] = field(default_factory=list)
    clashes: list[Clash] = field(default_factory=list)
    export: tuple[str, dict[UUID, int]] | None = None  # before its first sync: the mark and versions of its export

    def __post_init__(self) -> None:
        self.leave()

    def leave(self) -> None:
        self.new, self.state, self.came_down = self.old, self.old_state, []

    def down(self, line: int | None, what: str) -> None:
        self.came_down.append(Remark(self.reading.path, line, what))
