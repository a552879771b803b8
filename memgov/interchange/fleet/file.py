"""Reads a fleet file. Whatever is wrong with one is reported with its line."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from pydantic import ValidationError, model_validator
from ruamel.yaml import YAML
from ruamel.yaml.error import MarkedYAMLError, YAMLError
from ruamel.yaml.nodes import MappingNode, Node, SequenceNode

from memgov.core.errors import Invalid, TooLarge
from memgov.core.inputs import Input, Location, explain, path, unstorable
from memgov.interchange import aliases
from memgov.store.actions.boards import BoardSpec
from memgov.store.policy import AllowedContacts, ScopeSpec
from memgov.store.setup import SetupSpec
from memgov.tenancy.contracts import ContractSpec
from memgov.tenancy.models import Contacts
from memgov.tenancy.specs import AgentSpec, Handle, PersonSpec, TeamSpec

MAX_BYTES = 2 * 1024 * 1024


class FleetAgent(AgentSpec):
    contract: ContractSpec | None = None  # left out, the console's stays


class Outline(SetupSpec):
    """Holds a fleet file's settings. Scopes are checked apart, since a board's settings differ from the others'."""

    tenant: Handle
    contacts: Contacts = Contacts.REFUSE
    allowed_contacts: AllowedContacts = []
    people: list[PersonSpec] = []
    teams: list[TeamSpec] = []
    agents: list[FleetAgent] = []
    scopes: list[Any] = []

    @model_validator(mode="before")
    @classmethod
    def _empty_sections(cls, data: Any) -> Any:
        """Drops empty sections, since `teams:` with nothing under it is null in YAML and means no teams."""
        if not isinstance(data, dict):
            return data
        if data.get("outbound_hosts", []) is None:  # which could mean none or any
            raise ValueError("outbound_hosts is empty; write [] to allow no host, or leave it out to allow any")
        return {name: value for name, value in data.items() if value is not None or name not in cls.model_fields}


@dataclass(frozen=True)
class Fleet:
    outline: Outline
    scopes: list[ScopeSpec | BoardSpec]
    root: Node

    def fault(self, at: Location, message: str) -> Invalid:
        return _faults(self.root, [(at, message)])


def read_fleet(source: bytes) -> Fleet:
    if len(source) > MAX_BYTES:
        raise TooLarge("too_large", f"A fleet file holds at most {MAX_BYTES // 2**20} MB.")
    root, data = _load(source)
    problems: list[tuple[Location, str]] = []

    def checked(shape: type[Input], value: Any, at: Location) -> Any:
        try:
            return shape.model_validate(value)
        except ValidationError as error:
            problems.extend(((*at, *each["loc"]), _explain(each)) for each in error.errors())

    outline = checked(Outline, data, ())
    listed = data.get("scopes") if isinstance(data, dict) else None
    scopes = [
        checked(BoardSpec if _is_board(scope) else ScopeSpec, scope, ("scopes", number))
        for number, scope in enumerate(listed if isinstance(listed, list) else [])
    ]
    if not problems:
        problems = [*unstorable(data), *_repeats(outline, scopes), *_undeclared(outline, scopes)]
    if problems:
        raise _faults(root, problems)
    return Fleet(outline, scopes, root)


def _load(source: bytes) -> tuple[Node, Any]:
    try:
        root = YAML(typ="safe", pure=True).compose(source)
        if node := aliases.overgrown(root):
            raise Invalid("bad_fleet_file", f"line {node.start_mark.line + 1}: {aliases.TOO_MANY}")
        data = YAML(typ="safe", pure=True).load(source)
    except MarkedYAMLError as error:
        mark = error.problem_mark or error.context_mark
        hint = " Indent with spaces, not tabs." if "\\t" in str(error.problem) else ""
        if (at := source.find("\N{NO-BREAK SPACE}".encode())) >= 0:
            hint += f" Line {len(source[: at + 1].splitlines())} has a no-break space; type a plain one."
        raise Invalid(
            "bad_fleet_file", f"line {mark.line + 1}: This is not valid YAML: {error.problem}.{hint}"
        ) from None
    except YAMLError as error:  # the reader's: a control character, or bytes that are not UTF-8
        line = source[: getattr(error, "position", 0)].count(b"\n") + 1
        raise Invalid(
            "bad_fleet_file",
            f"line {line}: This is not UTF-8 text, or holds a control character. Save the file as UTF-8.",
        ) from None
    except (RecursionError, ValueError, TypeError):
        raise Invalid(
            "bad_fleet_file", "A value is nested too deeply, or is not the date or number that it looks like."
        ) from None
    if root is None:
        raise Invalid("bad_fleet_file", "line 1: The file is empty. It starts with `tenant: NAME`.")
    return root, data


def _is_board(scope: Any) -> bool:
    return isinstance(scope, dict) and isinstance(scope.get("address"), str) and scope["address"].startswith("board/")


def _explain(error: Any) -> str:
    if error["type"] == "string_type" and not isinstance(error["input"], dict | list | None):
        return "Must be text; put it in quotes."
    if error["type"] == "list_type":
        return "Must be a list, such as [one, two]."
    return explain(error)


def _repeats(outline: Outline, scopes: Sequence[ScopeSpec | BoardSpec]) -> Iterator[tuple[Location, str]]:
    names: list[tuple[Location, str]] = [
        ((section, number, "handle"), spec.handle)
        for section in ("people", "teams", "agents")
        for number, spec in enumerate(getattr(outline, section))
    ]
    names += [(("purposes", number), f"The purpose {each.name}") for number, each in enumerate(outline.purposes)]
    names += [(("scopes", number, "address"), scope.address) for number, scope in enumerate(scopes)]
    seen = set()
    for at, name in names:
        if name in seen:
            yield at, f"{name} is listed twice; keep one."
        seen.add(name)


def _undeclared(outline: Outline, scopes: Sequence[ScopeSpec | BoardSpec]) -> Iterator[tuple[Location, str]]:
    declared, addresses = {each.name for each in outline.purposes}, {scope.address for scope in scopes}
    for handle in sorted(outline.sign_in.teams.keys() - {team.handle for team in outline.teams}):
        yield ("sign_in", "teams", handle), f"{handle} is not among the file's teams; add it there."
    for number, agent in enumerate(outline.agents):
        for name in (each for each in agent.purposes or () if each not in declared):
            yield ("agents", number, "purposes"), f"{name} is not among the file's purposes; add it there."
    for number, purpose in enumerate(outline.purposes):
        listed = (each for each in purpose.scopes if "/" in each and not each.startswith(("user/", "agent/")))
        for address in (each for each in listed if each not in addresses):
            yield ("purposes", number, "scopes"), f"{address} is not among the file's scopes; check the spelling."


def _faults(root: Node, problems: Sequence[tuple[Location, str]]) -> Invalid:
    found = sorted((_line(root, at), path(at) if at else "the file", message) for at, message in problems)
    return Invalid(
        "bad_fleet_file", "\n".join(f"line {line}, {field}: {message}" for line, field, message in found[:20])
    )


def _line(node: Node, at: Location) -> int:
    """Returns the line of the value at `at`, or of the nearest thing around it that exists."""
    line = node.start_mark.line
    for part in at:
        if isinstance(node, MappingNode):
            marker, node = next((pair for pair in node.value if pair[0].value == str(part)), (None, node))
        elif isinstance(node, SequenceNode) and isinstance(part, int):
            marker = node = node.value[part]
        else:
            marker = None
        if marker is None:
            break
        line = marker.start_mark.line
    return int(line) + 1
