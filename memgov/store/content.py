"""What an entry says, and the three ways to change it."""

import json
from collections.abc import Sequence
from typing import Annotated, Any, Literal

from django.conf import settings
from pydantic import AfterValidator, Field, StrictBool, TypeAdapter

from memgov.core.inputs import Input, NotBlank, Number, Time
from memgov.store.kinds import Kind


def _within_limit(text: str) -> str:
    if len(text) > settings.MEMGOV_MAX_ENTRY_CHARS:
        raise ValueError(f"Has {len(text):,} characters, and the limit is {settings.MEMGOV_MAX_ENTRY_CHARS:,}")
    return text


def _no_subject(value: str | None) -> None:
    if value is not None:
        raise ValueError("Entries about a subject need consent checks, which this version does not have; leave it out")


Text = Annotated[str, NotBlank, AfterValidator(_within_limit)]
Key = Annotated[str, Field(max_length=200), NotBlank]
Tag = Annotated[str, Field(max_length=100), NotBlank]
NoSubject = Annotated[str | None, AfterValidator(_no_subject), Field(exclude=True)]


class Content(Input):
    text: Text
    key: Key | None = None
    kind: Kind = Kind.FACT
    section: str | None = Field(None, max_length=500)
    tags: list[Tag] = Field([], max_length=50)
    data: Any = None
    pinned: StrictBool = False
    uncertain: StrictBool = False
    expires_at: Time | None = None
    subject: NoSubject = None
    purpose: NoSubject = None


CONTENT_FIELDS = tuple(name for name in Content.model_fields if name not in ("subject", "purpose"))


class ContentEdit(Content):
    """Only the fields that are given change. Null clears an optional one."""

    text: Text = ""


class Add(Content):
    action: Literal["add"]


class Replace(ContentEdit):
    action: Literal["replace"]
    entry: str
    version: Number
    revive: StrictBool = False  # brings a retired entry back


class Retire(Input):
    action: Literal["retire"]
    entry: str
    version: Number


Change = Annotated[Add | Replace | Retire, Field(discriminator="action")]


def content_of(entry: Any) -> dict[str, Any]:
    """The content of an entry, one of its versions or an `Add`."""
    return {name: getattr(entry, name) for name in CONTENT_FIELDS}


def same_content(one: dict[str, Any], other: dict[str, Any]) -> bool:
    # Python holds that true equals 1, and JSON does not.
    return one == other and json.dumps(one["data"], sort_keys=True) == json.dumps(other["data"], sort_keys=True)


def edits_in(change: Content | Retire) -> dict[str, Any]:
    return {name: value for name, value in change.given().items() if name in CONTENT_FIELDS}


def dump_changes(changes: Sequence[Change]) -> list[dict[str, Any]]:
    return [change.model_dump(mode="json", exclude_unset=True) for change in changes]


def load_changes(stored: list[dict[str, Any]]) -> list[Change]:
    """Reads back what `dump_changes` wrote. It was checked then, and a limit may have been lowered since."""
    shapes: dict[str, type[Add | Replace | Retire]] = {"add": Add, "replace": Replace, "retire": Retire}
    changes = []
    for fields in stored:
        if fields.get("expires_at"):
            fields = {**fields, "expires_at": _times.validate_python(fields["expires_at"])}
        if "kind" in fields:
            fields = {**fields, "kind": Kind(fields["kind"])}
        changes.append(shapes[fields["action"]].model_construct(**fields))
    return changes


_times: TypeAdapter[Any] = TypeAdapter(Time)
