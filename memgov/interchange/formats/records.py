"""Reads other memory systems' exports: mem0's JSON, and the MCP memory server's JSON Lines."""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any

from memgov.core.scanning import CONTACTS, find
from memgov.interchange.blocks import Block, Reading
from memgov.interchange.formats.parsing import line_of
from memgov.store.triples import Ontology, Triple
from memgov.tenancy.specs import handle_for

_OWNERS = ("user_id", "agent_id", "app_id", "run_id", "actor_id")


def mem0_records(document: Any) -> list[Any] | None:
    records = document.get("results", document.get("memories")) if isinstance(document, dict) else document
    is_mem0 = isinstance(records, list) and any(isinstance(each, dict) and "memory" in each for each in records)
    return records if is_mem0 or (records == [] and isinstance(document, dict)) else None


def read_mem0(records: list[Any], document: Any, reading: Reading, contacts: str) -> Iterator[Block]:
    """Yields a block for each record. The record's other fields become its entry's `data`."""
    line, is_renamed = 1, False
    for number, record in enumerate(records, 1):
        line = line_of(record, line)
        if not (isinstance(record, dict) and isinstance(record.get("memory"), str)):
            reading.refuse(line, f'Record {number} has no text under "memory".')
            continue
        rest = {name: value for name, value in record.items() if value not in (None, [], {})}
        for name in _OWNERS if contacts != "allow" else ():
            if isinstance(owner := rest.get(name), str) and any(each.type in CONTACTS for each in find(owner)):
                rest[name], is_renamed = handle_for(owner), True
        content: dict[str, Any] = {"tags": rest.pop("categories")} if isinstance(rest.get("categories"), list) else {}
        if isinstance(expiry := rest.pop("expiration_date", None), str):
            content["expires_at"] = f"{expiry}T23:59:59Z" if len(expiry) == len("2026-12-01") else expiry
        words, key = rest.pop("memory"), str(rest["id"]) if "id" in rest else None
        content |= {"data": rest} if rest else {}
        yield Block(words, "record", line - 1, line, content=content, key=key, was=_dates(rest, reading, line))
    if is_renamed:
        reading.note(None, "An id that is an email address or a phone number is kept as a digest of it.")
    if len({str(each.get("user_id")) for each in records if isinstance(each, dict)}) > 1:
        reading.note(None, "It holds several users' memories, and every reader of this scope will get them all.")
    if isinstance(document, dict) and document.get("next"):
        reading.note(None, "It is one page of a longer export. Import the other pages under other names.")
    if isinstance(document, dict) and document.get("relations"):
        reading.refuse(None, "Its graph relations are not read. Add them as typed facts.")


def _dates(record: dict[str, Any], reading: Reading, line: int) -> dict[str, str]:
    times = {name: _time(record[name]) for name in ("created_at", "updated_at") if name in record}
    if unread := [name for name, time in times.items() if time is None]:
        reading.note(line, f"Its {unread[0]} is not a time such as 2026-12-01T09:30:00Z, so it is dated today.")
    known = [time for time in times.values() if time]
    return {"created_at": known[0], "updated_at": known[-1]} if known and not unread else {}


def _time(value: Any) -> str | None:
    with suppress(ValueError, TypeError, OverflowError):
        time = datetime.fromisoformat(value)
        return (time if time.tzinfo else time.replace(tzinfo=UTC)).astimezone(UTC).isoformat()
    return None


def mcp_records(document: Any) -> list[Any] | None:
    """Returns the records of the server's own file, or of a reply from its `read_graph` tool."""
    records = document
    if isinstance(document, dict) and document.keys() <= {"entities", "relations"}:
        records = [each for part in document.values() for each in (part if isinstance(part, list) else [part])]
    is_mcp = isinstance(records, list) and any(
        _has(each, "name", "entityType") or _has(each, "from", "relationType", "to") for each in records
    )
    return records if is_mcp else None


def read_mcp_memory(records: list[Any], ontology: Ontology, reading: Reading) -> Iterator[Block]:
    """Yields a block for each observation and relation. A relation that the ontology allows is a typed fact."""
    types = {each["name"]: each["entityType"] for each in records if _has(each, "name", "entityType")}
    for record in records:
        number = line_of(record) - 1
        if _has(record, "name", "entityType") and _are_words(record.get("observations", [])):
            name, kind = record["name"], record["entityType"]
            said = [f"{name}: {each}" for each in record.get("observations", [])] or [f"{name} is a {kind}."]
            content = {"tags": [kind] if kind.strip() else []} | _data(record, "name", "entityType", "observations")
            yield from (Block(each, "record", number, number + 1, section=name, content=content) for each in said)
        elif _has(record, "from", "relationType", "to"):
            source, relation, target = record["from"], record["relationType"], record["to"]
            content = _data(record, "from", "relationType", "to")
            name = re.sub(r"\W+", "_", relation.lower())
            triple = Triple(
                subject=f"{types.get(source)}:{source}", relation=name, object=f"{types.get(target)}:{target}"
            )
            if not (ontology.fault_in(triple) or ontology.is_single(name)):
                content["triple"] = triple
            yield Block(f"{source} {relation} {target}", "record", number, number + 1, section=source, content=content)
        else:
            reading.refuse(number + 1, "This is neither an entity with its observations nor a relation.")


def _has(record: Any, *names: str) -> bool:
    return isinstance(record, dict) and all(isinstance(record.get(name), str) for name in names)


def _are_words(values: Any) -> bool:
    return isinstance(values, list) and all(isinstance(each, str) for each in values)


def _data(record: dict[str, Any], *used: str) -> dict[str, Any]:
    rest = {name: value for name, value in record.items() if name not in ("type", *used)}
    return {"data": rest} if rest else {}
