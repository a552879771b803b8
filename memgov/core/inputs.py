"""Defines the base class and field types for what callers send, and words their validation errors."""

import math
import re
from collections.abc import Iterator, Mapping, Sequence
from datetime import UTC, date, datetime
from functools import cache
from typing import Annotated, Any, TypeVar
from uuid import UUID
from zoneinfo import available_timezones

from django.conf import settings
from pydantic import (
    AfterValidator,
    AwareDatetime,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    StrictInt,
    ValidationError,
    ValidatorFunctionWrapHandler,
    WrapValidator,
)

from memgov.core.errors import Invalid, NotFound

Location = tuple[str | int, ...]
_UNSTORABLE = re.compile("[\x00\ud800-\udfff]")


class Input(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, hide_input_in_errors=True, serialize_by_alias=True)

    def given(self, *, exclude: set[str] | None = None) -> dict[str, Any]:
        """Returns the fields that the caller set, which for an edit are those that change."""
        return {name: getattr(self, name) for name in self.model_fields_set - (exclude or set())}


def _not_blank(text: str) -> str:
    if not text.strip():
        raise ValueError("Must not be blank")
    return text


def described_as(rule: str) -> WrapValidator:
    """Follows a field's pattern, and gives this rule in words to whoever breaks it."""

    def check(value: Any, handler: ValidatorFunctionWrapHandler) -> Any:
        try:
            return handler(value)
        except ValidationError as error:
            if error.errors()[0]["type"] == "string_pattern_mismatch":
                raise ValueError(rule) from None
            raise

    return WrapValidator(check)


def _require_iso_time(value: Any) -> Any:
    if isinstance(value, datetime) or (isinstance(value, str) and value[4:5] == "-"):
        return value
    raise ValueError("Must be a time with an offset, such as 2026-12-01T09:30:00Z")


def _in_utc(time: datetime) -> datetime:
    if not 1 < time.year < 9999:  # the first and last years overflow in some time zones
        raise ValueError("Must be a time between the years 2 and 9998")
    return time.astimezone(UTC)


def _require_iso_day(value: Any) -> Any:
    if isinstance(value, date) or (isinstance(value, str) and re.fullmatch(r"\d{4}-\d\d-\d\d", value)):
        return value
    raise ValueError("Must be a date, such as 2026-12-01")


def _id(text: str) -> str:
    try:
        return str(UUID(text))
    except ValueError:
        raise ValueError("Must be an id") from None


def _zone(name: str) -> str:
    if name not in _zones():
        raise ValueError("Must be the name of a time zone, such as Asia/Kolkata")
    return name


_zones = cache(available_timezones)

Zone = Annotated[str, AfterValidator(_zone)]
NotBlank = AfterValidator(_not_blank)
Time = Annotated[AwareDatetime, BeforeValidator(_require_iso_time), AfterValidator(_in_utc)]
Day = Annotated[date, BeforeValidator(_require_iso_day), Field(gt=date.min, lt=date.max)]
Id = Annotated[str, AfterValidator(_id)]
Number = Annotated[StrictInt, Field(ge=0, lt=2**31)]

T = TypeVar("T", bound=BaseModel)


def parse(shape: type[T], data: Any) -> T:
    try:
        return shape.model_validate(data)
    except ValidationError as error:
        raise Invalid.fields([(path(each["loc"]), explain(each)) for each in error.errors()]) from None


def parse_id(value: str | UUID, what: str) -> UUID:
    """Parses an id. Ids are opaque, so a malformed one raises NotFound like a missing one."""
    try:
        return UUID(str(value))
    except ValueError:
        raise NotFound(what) from None


def path(location: Sequence[str | int]) -> str:
    parts = (f"[{part}]" if isinstance(part, int) else f".{_UNSTORABLE.sub('?', part[:60])}" for part in location)
    return "".join(parts).removeprefix(".") or "body"


def explain(error: Mapping[str, Any]) -> str:
    """Rewords a Pydantic error as a sentence that does not quote the value."""
    match error["type"]:
        case "extra_forbidden":
            return "Unknown field; remove it or check its spelling."
        case "missing":
            return "This is required."
        case "model_type" | "model_attributes_type" | "dict_type":
            return "Must be an object with named fields."
        case "union_tag_invalid":
            return f"{error['ctx']['discriminator']} must be one of {error['ctx']['expected_tags']}."
        case "union_tag_not_found":
            return f"{error['ctx']['discriminator']} is required."
    return f"{error['msg'].removeprefix('Value error, ').replace('Input should', 'Must')}."


def unstorable(value: Any, at: Location = ()) -> Iterator[tuple[Location, str]]:
    """Yields the location of each value in a parsed document that PostgreSQL cannot store, with the reason."""
    if isinstance(value, str):
        if _UNSTORABLE.search(value):
            yield at, "Holds a NUL character or half of a surrogate pair; remove it."
    elif isinstance(value, float):
        if not math.isfinite(value):
            yield at, "Must be a finite number."
    elif isinstance(value, dict | list):
        if len(at) >= settings.MEMGOV_MAX_JSON_DEPTH:
            yield at[:3], f"Is nested too deeply; the limit is a depth of {settings.MEMGOV_MAX_JSON_DEPTH}."
            return
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from unstorable(key, (*at, key))
            yield from unstorable(item, (*at, key))
