"""Says where an entry applies, such as in a region or for a product, and compares that with where a read is."""

from collections.abc import Mapping, Sequence
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, Field

from memgov.core.inputs import NotBlank, described_as
from memgov.tenancy.specs import HANDLE_RULE

Condition = Mapping[str, Sequence[str]] | None  # None applies everywhere


def _folded(text: Any) -> Any:
    return text.strip().lower() if isinstance(text, str) else text


_Name = Annotated[str, Field(pattern=r"^[a-z0-9_.-]{1,64}$"), described_as(HANDLE_RULE), BeforeValidator(_folded)]
_Value = Annotated[str, Field(max_length=100), NotBlank, BeforeValidator(_folded)]
_Values = Annotated[
    list[_Value], Field(min_length=1, max_length=250), AfterValidator(lambda each: list(dict.fromkeys(each)))
]
Applies = Annotated[dict[_Name, _Values], Field(max_length=10), AfterValidator(lambda each: each or None)]
Where = Annotated[dict[_Name, _Value], Field(max_length=20)]


def rules_out(where: Mapping[str, str] | None, applies: Condition) -> bool:
    """Says whether `where` gives another value for one of the condition's names."""
    return any(name in (where or {}) and (where or {})[name] not in values for name, values in (applies or {}).items())


def matches(where: Mapping[str, str], applies: Condition) -> bool:
    return all(where.get(name) in values for name, values in (applies or {}).items())


def is_narrower(one: Condition, other: Condition) -> bool:
    """Says whether `one` applies in only some of the places where `other` does."""
    ours, theirs = ({name: set(values) for name, values in (each or {}).items()} for each in (one, other))
    return ours != theirs and all(name in ours and ours[name] <= values for name, values in theirs.items())


def can_meet(one: Condition, other: Condition) -> bool:
    """Says whether there is a place where both apply."""
    return all(set(values) & set((other or {}).get(name, values)) for name, values in (one or {}).items())


def compete(ours: Mapping[str, Any], entry: Any) -> bool:
    """Says whether some read gets both an entry and a change, given as its fields. Only then can the two conflict."""
    is_exception = ours.get("overrides") == str(entry.id) and is_narrower(ours.get("applies"), entry.applies)
    has_exception = entry.overrides == ours.get("entry", "") and is_narrower(entry.applies, ours.get("applies"))
    return can_meet(ours.get("applies"), entry.applies) and not (is_exception or has_exception)


def as_change(entry: Any) -> dict[str, Any]:
    return {"entry": str(entry.id), "applies": entry.applies, "overrides": entry.overrides}


def in_words(condition: Mapping[str, Sequence[str] | str] | None) -> str:
    """Returns a condition, or a `where`, as people type it: "region: eu, uk; product: pro"."""
    listed = {name: [each] if isinstance(each, str) else each for name, each in (condition or {}).items()}
    return "; ".join(f"{name}: {', '.join(values)}" for name, values in sorted(listed.items()))


def from_words(text: str) -> dict[str, list[str]]:
    parts = [part.partition(":") for part in text.split(";") if part.strip()]
    found = {name.strip(): [each.strip() for each in values.split(",") if each.strip()] for name, _, values in parts}
    if not all(found.values()) or len(found) < len(parts):
        raise ValueError("Write each name once, with its values, such as “region: eu, uk; product: pro”.")
    return found
