"""What a release promised to Python callers still imports from its old path, and takes its old arguments."""

import ast
import inspect
import re
from importlib import import_module
from pathlib import Path

import pytest

LISTS = sorted(Path(__file__).parent.glob("*/imports.txt"))


def calls_allowed_by(parameters):
    """The shortest and the longest call that the old signature took, each by position and by name."""
    old = ast.parse(f"def old{parameters}: ...").body[0].args
    only_by_position = [each.arg for each in old.posonlyargs]
    positional = only_by_position + [each.arg for each in old.args]
    keywords = [each.arg for each in old.kwonlyargs]
    required = positional[: len(positional) - len(old.defaults)]
    required_keywords = [name for name, default in zip(keywords, old.kw_defaults, strict=True) if default is None]
    for first, rest in ((required, required_keywords), (positional, keywords)):
        yield first, rest
        yield [name for name in first if name in only_by_position], first[len(only_by_position) :] + rest


def fault_in(module, line):
    name, parameters = re.fullmatch(r"(\w+)(.*)", line).groups()
    if not hasattr(module, name):
        return "it is gone"
    thing = getattr(module, name)
    if parameters.startswith("["):
        gone = [field for field in re.findall(r"\w+", parameters) if not hasattr(thing, field)]
        return f"it has no {', '.join(gone)}" if gone else None
    for by_position, by_name in calls_allowed_by(parameters) if parameters else ():
        try:
            inspect.signature(thing).bind(*by_position, **dict.fromkeys(by_name))
        except TypeError as error:
            return str(error)
        now = list(inspect.signature(thing).parameters)
        if any(each in now and now.index(each) != place for place, each in enumerate(by_position)):
            return "its arguments are in another order"
    return None


@pytest.mark.parametrize("listed", LISTS, ids=lambda listed: listed.parent.name)
def test_each_promised_name_imports_and_takes_its_old_arguments(listed):
    faults = {}
    for block in re.split(r"\n(?! )", listed.read_text().strip()):
        path, *lines = block.split("\n  ")
        module = import_module(path)
        faults |= {f"{path}.{line}": fault for line in lines if (fault := fault_in(module, line))}
    assert faults == {}


class Today:
    @staticmethod
    def save(entry, text, note="", *, actor): ...


@pytest.mark.parametrize(
    ("line", "is_kept"),
    [
        ("save(entry, text, *, actor)", True),
        ("store(entry, text, *, actor)", False),
        ("save(entry, *, actor)", False),
        ("save(entry, text=..., *, actor)", False),
        ("save(entry, body, *, actor)", False),
        ("save(text, entry, *, actor)", False),
        ("save(entry, text, *, actor, why=...)", False),
    ],
)
def test_only_an_added_optional_argument_passes_for_the_same_signature(line, is_kept):
    assert (fault_in(Today, line) is None) == is_kept
