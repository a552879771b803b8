import json
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, repeat
from typing import Any

from django.core.serializers.json import DjangoJSONEncoder
from django.utils import timezone

from corrections.cards.proposals import CaseDraft
from corrections.models import Case
from memgov.core.errors import Invalid
from memgov.core.inputs import parse, unstorable
from memgov.core.scanning.inputs import screened_under
from memgov.interchange.blocks import Block, Reading, Unreadable, digest_of
from memgov.store.content import CONTENT_FIELDS, content_of, without_fields
from memgov.store.models import Entry, Scope

FORMAT, VERSION, NAME = "memgov-export", 1, "memgov-export.json"
_EARLIER = ("id", "version", "writer", "created_at", "updated_at")


class _Encoder(DjangoJSONEncoder):
    def default(self, value: Any) -> Any:
        return value.isoformat() if hasattr(value, "isoformat") else super().default(value)  # with its microseconds


def write_native(
    scope: Scope, batches: Iterable[list[Entry]], cases: Sequence[Case], hidden: frozenset[str]
) -> Iterator[str]:
    """Yields the export's JSON in pieces, with an entry on each line."""

    def described(row: Any) -> dict[str, Any]:
        plain = {
            name: getattr(row, name) for name in ("id", "version", "source", "created_at", "updated_at", "review_at")
        }
        return {**content_of(row), "data": without_fields(row.data, hidden), **plain, "writer": row.writer.handle}

    def as_json(value: Any) -> str:
        return json.dumps(value, cls=_Encoder, ensure_ascii=False)

    head = {"format": FORMAT, "version": VERSION, "scope": scope.address, "exported_at": timezone.now()}
    yield as_json(head).removesuffix("}") + ', "entries": ['
    separators = chain(["\n"], repeat(",\n"))
    for entries in batches:
        earlier: dict[Any, list[Any]] = {entry.id: [] for entry in entries if entry.version > 1}
        for row in Entry.history.filter(id__in=earlier).select_related("writer").order_by("version"):
            earlier[row.id].append(described(row) | {"retired": row.retired})
        for each in entries:
            yield next(separators) + as_json(
                described(each) | {"earlier": earlier.get(each.id, [])[: each.version - 1]}
            )
    drafts = (as_json({"kind": c.kind, "question": c.question, "assert": c.assertions, "top": c.top}) for c in cases)
    yield '\n], "cases": [\n' + ",\n".join(drafts) + "\n]}\n"


def is_native(document: Any) -> bool:
    return isinstance(document, dict) and document.get("format") == FORMAT


def read_native(document: dict[str, Any], reading: Reading, contacts: str) -> Iterator[tuple[Block, str]]:
    """Yields each entry with its source. Who wrote it, and when, is kept under `origin.was`."""
    if document.get("version") != VERSION:
        raise Unreadable(
            f"This export has another format version, and this memgov reads version {VERSION}. Upgrade it."
        )
    entries, cases = document.get("entries"), document.get("cases", [])
    if not (isinstance(entries, list) and isinstance(cases, list)):
        raise Unreadable("An export has lists of entries and cases.")
    for number, case in enumerate(cases, 1):
        try:
            if any(unstorable(case)):
                raise Invalid("invalid", "It holds what cannot be stored.")
            reading.cases.append(screened_under(contacts, parse(CaseDraft, case)))
        except Invalid as refusal:
            reading.refuse(None, f"Case {number}: {refusal.detail}")
    for number, entry in enumerate(entries, 1):
        if not (isinstance(entry, dict) and isinstance(entry.get("text"), str)):
            reading.refuse(None, f"Entry {number} has no text.")
            continue
        content = {name: entry[name] for name in CONTENT_FIELDS if name in entry}
        text, origin = content.pop("text"), content.get("origin")
        origin = (
            origin if isinstance(origin, dict) else {"path": reading.path, "digest": digest_of(text), "form": "record"}
        )
        was = {"was": {name: entry[name] for name in _EARLIER}} if all(name in entry for name in _EARLIER) else {}
        content["origin"] = {name: value for name, value in origin.items() if name != "synced"} | was
        block = Block(text, "record", number - 1, number, section=content.pop("section", None), content=content)
        yield block, entry["source"] if isinstance(entry.get("source"), str) else ""
    if any(isinstance(entry, dict) and entry.get("earlier") for entry in entries):
        reading.note(None, "Each entry starts here at version 1. Its earlier versions stay in the export.")
