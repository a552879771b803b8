"""Scans every text in an input for secrets and personal data, and refuses the input or redacts its contacts."""

from typing import Any, TypeVar

from memgov.core.errors import Invalid
from memgov.core.inputs import Input, Location, parse, path
from memgov.core.scanning import CONTACTS, LABELS, Finding, find_unwanted, masked

T = TypeVar("T", bound=Input)

REFUSED = "refused_by_screen"
_NOT_TEXT = {"action", "entry", "version", "revision", "scope", "kind", "type", "top", "manifest", "retire_cases"}
_NOT_TEXT |= {"session", "corrects", "derived_from", "merge", "audience", "digest", "position", "id", "synced"}
_NOT_TEXT |= {"overrides", "created_at", "updated_at", "export", "differs"}
_WRAPPERS = {"value", "values", "number", "raw"}  # keys in `data` that say less than the key above them


def screened_under(contacts: str, given: T) -> T:
    """Returns the input, itself if it is clean. `contacts` says whether to refuse, redact or allow contact details."""
    fields = given.model_dump(exclude_unset=True)
    scanner = _InputScanner(contacts)
    cleaned = scanner.visit(fields, ())
    if scanner.problems:
        raise Invalid.fields(list(dict.fromkeys(scanner.problems)), REFUSED)
    return given if cleaned == fields else parse(type(given), cleaned)


class _InputScanner:
    def __init__(self, contacts: str) -> None:
        self.contacts = contacts
        self.problems: list[tuple[str, str]] = []

    def visit(self, value: Any, at: Location) -> Any:
        if at[-1:] == ("data",):
            return self._data(value, at, "")
        if isinstance(value, list):
            return [self.visit(each, (*at, number)) for number, each in enumerate(value)]
        if isinstance(value, dict):
            opaque = _NOT_TEXT if "triple" in at else _NOT_TEXT | {"subject", "purpose"}
            return {key: each if key in opaque else self.visit(each, (*at, key)) for key, each in value.items()}
        if isinstance(value, str):
            # Two redacted keys or entities would collide, and a redacted assertion would test something else.
            return self._text(
                value, at, may_redact=not {"key", "assert", "triple", "origin", "applies", "where"} & set(at)
            )
        return value

    def _data(self, value: Any, at: Location, name: str) -> Any:
        """Scans `data` with each field's `name`, which can give a password or phone away. Keep it out of `at`."""
        if isinstance(value, list):
            return [self._data(each, at, name) for each in value]
        if isinstance(value, dict):
            return {
                self._text(key, at, may_redact=False): self._data(each, at, name if key in _WRAPPERS else key)
                for key, each in value.items()
            }
        label = f'"{name[-60:]}": "' if name else ""
        if isinstance(value, str):
            return self._text(value, at, may_redact=True, after=label)
        if isinstance(value, int) or (isinstance(value, float) and value.is_integer()):
            self._text(str(int(value)), at, may_redact=False, after=label)
        return value

    def _text(self, text: str, at: Location, *, may_redact: bool, after: str = "") -> str:
        findings = [
            Finding(each.type, max(each.start - len(after), 0), each.end - len(after))
            for each in find_unwanted(after + text + after[-1:], self.contacts)
            if each.end > len(after)
        ]
        redacts = may_redact and self.contacts == "redact"
        self._refuse([each for each in findings if each.type not in CONTACTS or not redacts], at)
        return masked(text, findings)

    def _refuse(self, findings: list[Finding], at: Location) -> None:
        for kind in dict.fromkeys(finding.type for finding in findings):
            fix = ", or ask an admin to allow contacts in this scope" if kind in CONTACTS else ""
            self.problems.append((path(at), f"Holds what looks like {LABELS[kind]}. Take it out{fix}."))
