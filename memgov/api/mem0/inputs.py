"""Defines what mem0's client may send. Whatever else it sends is refused by name."""

import re
from collections.abc import Iterator
from typing import Annotated, Any, Literal, TypeVar

from pydantic import AfterValidator, AliasChoices, BaseModel, BeforeValidator, Field, StrictBool, StrictInt

from memgov.core.errors import Invalid
from memgov.core.inputs import Day, Input, NotBlank, parse, path
from memgov.tenancy.specs import handle_for

NOT_SUPPORTED = "not_supported"
MAX_MESSAGES = 200
METADATA = "metadata."  # each field of metadata is a top-level field of `data`, since recall filters only on those
_OPERATORS = ("eq", "ne", "gt", "gte", "lt", "lte")
_DIGEST = re.compile(r"id-[0-9a-f]{24}")
_ONLY = {
    "infer": (False, "memgov runs no extraction model, and stores each user message as it is. Leave it out."),
    "show_expired": (False, "Expired memories are never served."),
    "latest_only": (True, "Only the latest version is served. `history` has the others."),
    "keyword_search": (True, "Every search matches keywords as well as meaning."),
    "output_format": ("v1.1", "Replies have only the form of v1.1."),
}
_WITHOUT_EFFECT = ("async_mode", "version")  # a write is done when it is answered, and the route gives the version

T = TypeVar("T", bound=Input)


def unsupported(name: str, why: str = "memgov does not support this.") -> Invalid:
    return Invalid.field(name, why, NOT_SUPPORTED)


def read(shape: type[T], given: Any) -> T:
    if isinstance(given, dict):
        known = {*shape.model_fields, *_ONLY, *_WITHOUT_EFFECT, *(["limit"] if shape is Search else [])}
        for name, value in given.items():
            if name not in known:
                raise unsupported(path([name]))
            if name in _ONLY and value != _ONLY[name][0]:
                raise unsupported(name, _ONLY[name][1])
        given = {name: value for name, value in given.items() if name not in (*_ONLY, *_WITHOUT_EFFECT)}
    return parse(shape, given)


def _one_id(value: Any) -> Any:
    if value == "*" or isinstance(value, dict | list):
        raise ValueError("Must be one id. Wildcards, lists and operators are not supported")
    return str(value) if type(value) is int else value


def _not_a_digest(name: str) -> str:
    if _DIGEST.fullmatch(name):  # or someone who chooses their own id could take another's memory
        raise ValueError("Has the form of the digest that stands for another id. Give the id itself")
    return name


Name = Annotated[str, Field(max_length=500), NotBlank, BeforeValidator(_one_id)]


class Ids(Input):
    user_id: Annotated[Name, AfterValidator(_not_a_digest)] | None = None
    agent_id: Name | None = None
    run_id: Name | None = None
    app_id: Name | None = None

    @property
    def user(self) -> str:
        return handle_for(self.user_id) if self.user_id else ""

    @property
    def scope(self) -> str:
        """A user's scope comes first, since an agent's is served to all of its users."""
        if self.user_id:
            return f"user/{self.user}"
        if self.agent_id:
            return f"agent/{handle_for(self.agent_id)}"
        raise Invalid.field("user_id", "Give user_id or agent_id. run_id and app_id only label their memories.")

    @property
    def named(self) -> dict[str, str]:
        return self.model_dump(include=set(Ids.model_fields), exclude_none=True)


class Message(BaseModel):
    role: Literal["user", "assistant", "system", "developer", "tool", "function"]
    content: Any = None

    def text(self, field: str) -> str:
        if isinstance(self.content, str):
            return self.content
        parts = self.content if isinstance(self.content, list) else [self.content]
        if not all(isinstance(each, dict) and isinstance(each.get("text"), str) for each in parts):
            raise unsupported(f"{field}.content", "Must be text. Images and documents are not supported.")
        return "\n".join(each["text"] for each in parts)


class Add(Ids):
    messages: list[Message] = Field(max_length=MAX_MESSAGES)
    filters: dict[str, Any] = {}
    metadata: dict[str, Any] = {}
    expiration_date: Day | None = None


class GetAll(Input):
    filters: dict[str, Any] = {}


class Paging(Input):
    page: int = Field(1, ge=1, le=1_000_000)
    page_size: int = Field(100, ge=1, le=1000)


class Search(GetAll):
    query: str
    metadata: dict[str, Any] = {}
    top_k: StrictInt = Field(10, ge=1, le=200, validation_alias=AliasChoices("top_k", "limit"))
    threshold: Annotated[float, Field(strict=True)] | None = None
    rerank: StrictBool | None = None


class Update(Input):
    text: str | None = None
    metadata: dict[str, Any] | None = None
    expiration_date: Day | None = None


def read_filters(*filters: dict[str, Any]) -> tuple[Ids, dict[str, dict[str, Any]]]:
    """Returns the ids that the filters name, and their conditions on metadata in the form that recall takes."""
    ids: dict[str, Any] = {}
    conditions: dict[str, dict[str, Any]] = {}

    def note(found: dict[str, Any], key: str, value: Any, field: str) -> None:
        if found.setdefault(key, value) != value:
            raise Invalid.field(field, "Is given twice, with different values.")

    for name, value in (term for each in filters for term in _terms(each)):
        if name in Ids.model_fields:
            note(ids, name, value, name)
        elif name == "metadata" and isinstance(value, dict):
            for key, condition in value.items():
                field = path(["metadata", key])
                for operator, operand in (condition if isinstance(condition, dict) else {"eq": condition}).items():
                    if operator not in _OPERATORS or operand == "*":
                        why = f"A field takes a value or {', '.join(_OPERATORS)}, and no wildcard."
                        raise unsupported(path(["metadata", key, operator]), why)
                    note(conditions.setdefault(METADATA + key, {}), f"${operator}", operand, field)
        else:
            raise unsupported(path(["filters", name]), "Filters take only ids and metadata, joined by AND.")
    return parse(Ids, ids), conditions


def _terms(filters: dict[str, Any]) -> Iterator[tuple[str, Any]]:
    for name, value in filters.items():
        is_group = isinstance(value, list) and all(isinstance(each, dict) for each in value)
        if is_group and (name == "AND" or (name == "OR" and len(value) == 1)):
            yield from (term for each in value for term in _terms(each))
        else:
            yield name, value
