"""Works out the tests that a promptfoo configuration stands for: its defaults, scenarios, references and files."""

import posixpath
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from itertools import islice
from typing import Any

from memgov.interchange.blocks import Unreadable
from memgov.interchange.formats.parsing import line_of

MAX_TESTS, MAX_DEPTH = 5000, 10


@dataclass(frozen=True)
class Test:
    path: str
    line: int
    fields: dict[str, Any] | Unreadable  # with the defaults applied; or why it makes no case


Rows = list[tuple[int, dict[str, Any] | Unreadable]]


@dataclass(frozen=True)
class Table:
    rows: Rows


class _Endless(Exception):
    pass


def is_promptfoo(document: Any) -> bool:
    if isinstance(document, dict):
        names = document.keys()
        is_config = bool(names & {"prompts", "providers", "targets"}) and bool(names & {"tests", "scenarios"})
        listed = [document.get("tests"), document.get("scenarios")]
        return is_config or "defaultTest" in names or any(map(is_promptfoo, filter(None, listed)))
    if isinstance(document, str):
        return document.startswith("file://")
    return isinstance(document, Table) or (isinstance(document, list) and any(map(_is_test, document)))


def _is_test(value: Any) -> bool:
    if isinstance(value, dict):
        is_misspelt = "vars" in value and any(str(name).lower().startswith(("assert", "expect")) for name in value)
        return (is_misspelt or "assert" in value or value.keys() >= {"config", "tests"}) or value.keys() in (
            {"vars"},
            {"vars", "description"},
        )
    return isinstance(value, str) and value.startswith("file://")


@dataclass
class Suite:
    path: str
    document: Any
    paths: Collection[str]  # of the files that came with it
    load: Callable[[str], Any]
    used: set[str] = field(default_factory=set)  # those that it refers to
    _steps: int = 0

    def tests(self) -> list[Test]:
        try:
            found = list(islice(self._tests(), MAX_TESTS + 1))
        except _Endless:
            raise Unreadable("Its references go round in a circle, or too deep. Write the tests out.") from None
        if len(found) > MAX_TESTS:
            raise Unreadable(f"It stands for more than {MAX_TESTS:,} tests. Split it.")
        return found

    def _tests(self) -> Iterator[Test]:
        config = self.document if isinstance(self.document, dict) else {"tests": self.document}
        providers = config.get("providers", config.get("targets"))
        if any(
            isinstance(each, dict) and "transform" in each
            for each in (providers if isinstance(providers, list) else [providers])
        ):
            raise Unreadable("A provider has a transform, which memgov cannot run.", self._line(config, "providers"))
        if config.get("extensions"):
            raise Unreadable(
                "Its extensions may change any test, and memgov cannot run them.", self._line(config, "extensions")
            )
        default: dict[str, Any] = {}
        for each in self._part(config, "defaultTest"):
            default = self._required(each)
        for test in self._part(config, "tests"):
            yield _with(test, default)
        for scenario in self._part(config, "scenarios"):
            fields = self._required(scenario)
            tests = list(self._part(fields, "tests")) or [Test(scenario.path, scenario.line, {})]
            for given in self._part(fields, "config"):
                yield from (_with(test, default, self._required(given)) for test in tests)

    def _required(self, part: Test) -> dict[str, Any]:
        if isinstance(part.fields, Unreadable):
            raise Unreadable(part.fields.reason, part.line if part.path == self.path else None)
        return part.fields

    def _line(self, within: Any, name: str | int) -> int:
        place = getattr(getattr(within, "lc", None), "data", None) or {}
        return int(place[name][0]) + 1 if name in place else line_of(within)

    def _part(self, within: dict[str, Any], name: str) -> Iterator[Test]:
        return self._listed(within.get(name), self.path, self._line(within, name), 0)

    def _listed(self, value: Any, path: str, line: int, depth: int) -> Iterator[Test]:
        """Yields each object that a value stands for: itself, its items, or those of the files that it names."""
        try:
            value = self._resolved(value, depth)
            if isinstance(value, Table):
                yield from (Test(path, *row) for row in value.rows)
            elif isinstance(value, list):
                for number, each in enumerate(value):
                    yield from self._listed(
                        each, path, self._line(value, number) if hasattr(value, "lc") else line, depth + 1
                    )
            elif isinstance(value, str):
                for other in self._files_named(value):
                    yield from self._listed(self._loaded(other), other, 1, depth + 1)
            elif isinstance(value, dict):
                yield Test(path, line_of(value, line), {name: self._inner(name, each) for name, each in value.items()})
            elif value is not None:
                raise Unreadable("A test has `vars`, which are named, and `assert`, which is a list.")
        except Unreadable as fault:
            yield Test(path, line, fault)

    def _inner(self, name: str, value: Any) -> Any:
        value = self._resolved(value, 0)
        return [self._resolved(each, 0) for each in value] if name == "assert" and isinstance(value, list) else value

    def _loaded(self, path: str) -> Any:
        try:
            if (document := self.load(path)) is None:
                raise Unreadable("It is empty, or is not YAML, JSON or CSV.")
            return document
        except Unreadable as fault:
            raise Unreadable(f"In {path}{f', line {fault.line}' if fault.line else ''}: {fault.reason}") from None

    def _files_named(self, name: str) -> list[str]:
        wanted = posixpath.normpath(posixpath.join(posixpath.dirname(self.path), name.removeprefix("file://")))
        found = [each for each in self.paths if each != self.path and (each == wanted or fnmatchcase(each, wanted))]
        if not found:
            raise Unreadable(
                "This refers to another file, which did not come with it. Import the folder that holds both."
            )
        self.used.update(found)
        return found

    def _resolved(self, value: Any, depth: int) -> Any:
        """Returns what a `$ref` points to in this file, or else the value itself."""
        self._steps += 1
        if depth > MAX_DEPTH or self._steps > 50 * MAX_TESTS:
            raise _Endless
        if not (isinstance(value, dict) and "$ref" in value):
            return value
        if not str(value["$ref"]).startswith("#/"):
            raise Unreadable("A $ref points outside this file. Write out what it stands for.")
        target = self.document
        try:
            for part in str(value["$ref"]).split("/")[1:]:
                target = target[int(part) if isinstance(target, list) else part.replace("~1", "/").replace("~0", "~")]
        except (LookupError, TypeError, ValueError):
            raise Unreadable("A $ref points to nothing in this file.") from None
        target, beside = (
            self._resolved(target, depth + 1),
            {name: each for name, each in value.items() if name != "$ref"},
        )
        return {**target, **beside} if beside and isinstance(target, dict) else target


def _with(test: Test, default: dict[str, Any], scenario: dict[str, Any] | None = None) -> Test:
    """Lays a test over its scenario's values and the defaults."""
    if isinstance(test.fields, Unreadable):
        return test
    layers = [default, scenario or {}, test.fields]
    shapes = {"vars": dict, "options": dict, "assert": list}
    if wrong := [
        name for name, shape in shapes.items() for each in layers if not isinstance(each.get(name) or shape(), shape)
    ]:
        needed = "a list" if wrong[0] == "assert" else "named values"
        return Test(test.path, test.line, Unreadable(f"Its `{wrong[0]}` must be written out here, as {needed}."))
    fields = {name: value for each in layers for name, value in each.items()}
    for part in ("vars", "options"):
        fields[part] = {name: value for each in layers for name, value in (each.get(part) or {}).items()}
    options = (fields if scenario else test.fields).get("options") or {}
    layers = layers[options.get("disableDefaultAsserts") is True :]
    return Test(test.path, test.line, fields | {"assert": [one for each in layers for one in each.get("assert") or []]})
