"""Describes where an imported entry stands in the file that it came from."""

from datetime import datetime
from typing import Annotated, Any, Literal, NotRequired, cast

from pydantic import AfterValidator, ConfigDict, Field, TypeAdapter, with_config
from typing_extensions import TypedDict

from memgov.core.inputs import Id, Time

_times: TypeAdapter[datetime] = TypeAdapter(Time)


def _in_iso_form(text: str) -> str:
    try:
        return _times.validate_python(text).isoformat()
    except ValueError:
        raise ValueError("Must be a time with an offset, such as 2026-12-01T09:30:00Z") from None


Form = Literal["item", "paragraph", "row", "raw", "piece", "record", "file"]
Digest = Annotated[str, Field(pattern="^[0-9a-f]{16}$")]
Stamp = Annotated[str, AfterValidator(_in_iso_form)]
Short = Annotated[str, Field(max_length=200)]


@with_config(ConfigDict(extra="forbid"))
class Earlier(TypedDict):
    """Holds what another system said of the entry. It is only a claim, and gives nobody any right here."""

    id: NotRequired[Id]
    version: NotRequired[int]
    writer: NotRequired[Short]
    created_at: Stamp
    updated_at: Stamp


@with_config(ConfigDict(extra="forbid"))
class Difference(TypedDict):
    start: int
    end: int
    digests: list[Digest]


@with_config(ConfigDict(extra="forbid"))
class Origin(TypedDict):
    path: Short
    digest: Digest  # of what the file said, which a later edit leaves alone
    form: Form
    position: NotRequired[float]
    synced: NotRequired[int]  # the version that a sync wrote, which no person has vouched for
    number: NotRequired[int]  # of a step in a numbered list
    export: NotRequired[Digest]  # the mark of the export that the file was a copy of
    differs: NotRequired[list[Difference]]  # where a merged file's lines were others on disk
    was: NotRequired[Earlier]
    dated: NotRequired[int]  # the version that `was` gives the date of


def date_of(version: Any) -> datetime:
    """Returns the date that readers see on an entry or a version: when it was written, here or before its import."""
    if version.origin and version.origin.get("dated") == version.version and "was" in version.origin:
        return min(datetime.fromisoformat(version.origin["was"]["updated_at"]), cast(datetime, version.updated_at))
    return cast(datetime, version.updated_at)


def claims_in(origin: Any) -> dict[str, Any]:
    """Returns what another system said of an entry with this origin, which is usually nothing."""
    return dict((origin or {}).get("was", {}))
