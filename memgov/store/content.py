"""Defines an entry's content and the three changes to it: add, replace and retire."""

import json
from collections.abc import Collection, Sequence
from datetime import date
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, Field, StrictBool, TypeAdapter, ValidationInfo, field_validator

from memgov.core.inputs import Day, Id, Input, NotBlank, Number, Time, described_as
from memgov.store.conditions import Applies
from memgov.store.kinds import Kind, Merge, fault_in_text
from memgov.store.origins import Origin
from memgov.store.triples import Triple
from memgov.tenancy.specs import Handle


def _checked(text: str, kind: str = Kind.FACT) -> str:
    if fault := fault_in_text(text, kind):
        raise ValueError(fault.removesuffix("."))
    return text


Text = Annotated[str, AfterValidator(lambda text: _checked(text))]
Key = Annotated[str, Field(max_length=200), NotBlank]
Tag = Annotated[str, Field(max_length=100), NotBlank]
SubjectRef = Annotated[
    str,
    Field(pattern=r"^[A-Za-z0-9_.:-]{1,128}$"),
    described_as("Must be 1 to 128 letters, digits, '_', '.', ':' or '-', with no spaces"),
]


class Naming(Input):
    """A read is served entries about a subject only if it gives both the subject and a purpose."""

    subject: SubjectRef | None = None
    purpose: Handle | None = None


class Content(Input):
    kind: Kind = Kind.FACT
    text: str
    key: Key | None = None
    section: str | None = Field(None, max_length=500)
    tags: list[Tag] = Field([], max_length=50)
    data: Any = None
    pinned: StrictBool = False
    uncertain: StrictBool = False
    expires_at: Time | None = None
    subject: SubjectRef | None = None
    purpose: Handle | None = None
    main_only: StrictBool = False  # hidden from scheduled and subagent tokens
    applies: Applies | None = None  # where it holds; by default, everywhere
    overrides: Id | None = None  # the more general entry whose place it takes there
    origin: Origin | None = None  # set by an import
    triple: Triple | None = None  # of a typed fact
    derived_from: list[Id] = Field([], max_length=500)
    day: Day | None = None  # of an episode; by default, today
    corrects: Id | None = None  # of an episode
    merge: Merge | None = None  # on a board
    audience: Annotated[list[Handle], Field(max_length=100), AfterValidator(lambda each: sorted(set(each)))] = []

    @field_validator("text")
    @classmethod
    def _suits_its_kind(cls, text: str, info: ValidationInfo) -> str:
        return _checked(text, info.data.get("kind", Kind.FACT))


CONTENT_FIELDS = tuple(Content.model_fields)


class ContentEdit(Content):
    """Only the fields that are given change. Null clears an optional one."""

    text: str = ""

    @field_validator("text")
    @classmethod
    def _suits_its_kind(cls, text: str, info: ValidationInfo) -> str:
        """Applies only a file's limits, as the entry may be one. `rules` checks again once its kind is known."""
        return _checked(text, Kind.FILE)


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
    from_file: StrictBool = False  # its line has gone from the file, so the same line may come again


Change = Annotated[Add | Replace | Retire, Field(discriminator="action")]


def content_of(entry: Any) -> dict[str, Any]:
    """Returns the content fields of an entry, one of its versions or an `Add`."""
    return {name: getattr(entry, name) for name in CONTENT_FIELDS}


DEFAULTS = content_of(Content.model_construct(text=""))


def without_fields(data: Any, hidden: Collection[str]) -> Any:
    return (
        {name: each for name, each in data.items() if name not in hidden} if hidden and isinstance(data, dict) else data
    )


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
        if fields.get("day"):
            fields = {**fields, "day": date.fromisoformat(fields["day"])}
        if fields.get("merge"):
            fields = {**fields, "merge": Merge(fields["merge"])}
        if "kind" in fields:
            fields = {**fields, "kind": Kind(fields["kind"])}
        changes.append(shapes[fields["action"]].model_construct(**fields))
    return changes


_times: TypeAdapter[Any] = TypeAdapter(Time)
