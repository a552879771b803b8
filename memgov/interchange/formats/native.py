import json
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, repeat
from typing import Any

from django.core.serializers.json import DjangoJSONEncoder
from django.utils import timezone

from corrections.cards.proposals import MAX_PROSE_CHARS, CaseDraft
from corrections.models import Case
from memgov.core.errors import Invalid
from memgov.core.inputs import parse, unstorable
from memgov.core.scanning.inputs import screened_under
from memgov.interchange.blocks import Reading, Unreadable, digest_of
from memgov.interchange.cleaning import faults_by_line
from memgov.interchange.formats.parsing import line_of
from memgov.store.content import CONTENT_FIELDS, Content, content_of, without_fields
from memgov.store.models import Entry, Scope
from memgov.store.origins import claims_in, date_of

FORMAT, VERSION, NAME = "memgov-export", 1, "memgov-export.json"
_EARLIER = ("id", "version", "writer", "created_at", "updated_at")
_OF_ITS_SCOPE = ("synced", "export", "dated")  # the parts of an origin that mean nothing in another scope


class _Encoder(DjangoJSONEncoder):
    def default(self, value: Any) -> Any:
        return value.isoformat() if hasattr(value, "isoformat") else super().default(value)  # with its microseconds


def write_native(
    scope: Scope, batches: Iterable[list[Entry]], cases: Sequence[Case], hidden: frozenset[str]
) -> Iterator[str]:
    """Yields the export's JSON in pieces, with an entry on each line."""

    def described(row: Any) -> dict[str, Any]:
        plain = {name: getattr(row, name) for name in ("id", "version", "source", "created_at", "review_at")} | {
            "updated_at": date_of(row)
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
                described(each)
                | {"earlier": [row for row in earlier.get(each.id, []) if row["version"] < each.version]}
            )
    drafts = (as_json(case.draft) for case in cases)
    yield '\n], "cases": [\n' + ",\n".join(drafts) + "\n]}\n"


def is_native(document: Any) -> bool:
    return isinstance(document, dict) and document.get("format") == FORMAT


@dataclass(frozen=True)
class Exported:
    """Holds one version of an entry as an export gives it, screened."""

    line: int
    content: dict[str, Any]
    was: dict[str, Any]  # its id, version, writer and dates
    source: str
    is_retired: bool
    earlier: list[Any]  # its other versions, as they are in the file


def read_native(document: dict[str, Any], reading: Reading, contacts: str) -> Iterator[Exported]:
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
            reading.refuse(line_of(case), f"Case {number}: {refusal.detail}")
    for number, entry in enumerate(entries, 1):
        try:
            yield read_version(entry, reading.path, contacts)
        except Invalid as refusal:
            reading.refuse(line_of(entry), f"Entry {number}: {refusal.detail.replace('origin.was.', '')}")


def read_version(fields: Any, path: str, contacts: str) -> Exported:
    if not (isinstance(fields, dict) and isinstance(fields.get("text"), str)):
        raise Invalid("invalid", "It has no text.")
    content = {name: fields[name] for name in CONTENT_FIELDS if name in fields}
    origin = content.get("origin")
    origin = (
        origin if isinstance(origin, dict) else {"path": path, "digest": digest_of(fields["text"]), "form": "record"}
    )
    was = {"was": {name: fields[name] for name in _EARLIER}} if all(name in fields for name in _EARLIER) else {}
    content["origin"] = {name: value for name, value in origin.items() if name not in _OF_ITS_SCOPE} | was
    for at, message in unstorable(content):
        raise Invalid.field(str(at[0]), message)
    content = screened_under(contacts, parse(Content, content)).given()
    source, earlier = fields.get("source"), fields.get("earlier")
    is_clean = isinstance(source, str) and len(source) <= MAX_PROSE_CHARS
    is_clean = is_clean and not faults_by_line(str(source), "allow" if contacts == "allow" else "refuse")
    return Exported(
        line=line_of(fields),
        content=content,
        was=claims_in(content["origin"]) if was else {},
        source=str(source) if is_clean else "",
        is_retired=fields.get("retired") is True,
        earlier=earlier if isinstance(earlier, list) else [],
    )
