"""Describes where an imported entry stands in the file that it came from."""

from typing import Annotated, Literal, NotRequired

from pydantic import ConfigDict, Field, with_config
from typing_extensions import TypedDict

from memgov.core.inputs import Id

Form = Literal["item", "paragraph", "row", "raw", "piece", "record", "file"]
Stamp = Annotated[str, Field(pattern=r"^\d{4}-\d\d-\d\dT[\d:.]{8,15}(Z|[+-]\d\d:\d\d)$")]
Short = Annotated[str, Field(max_length=200)]


@with_config(ConfigDict(extra="forbid"))
class Earlier(TypedDict):
    """Holds what another memgov said of the entry. It is only a claim, and gives nobody any right here."""

    id: Id
    version: int
    writer: Short
    created_at: Stamp
    updated_at: Stamp


@with_config(ConfigDict(extra="forbid"))
class Origin(TypedDict):
    path: Short
    digest: Annotated[str, Field(pattern="^[0-9a-f]{16}$")]  # of what the file said, which a later edit leaves alone
    form: Form
    position: NotRequired[float]
    synced: NotRequired[int]  # the version that a sync wrote, which no person has vouched for
    was: NotRequired[Earlier]
