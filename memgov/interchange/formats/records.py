"""Reads other memory systems' exports: mem0's JSON, and the MCP memory server's JSON Lines."""

import json
import re
from collections.abc import Iterator
from typing import Any

from memgov.interchange.blocks import Block, Reading, Unreadable
from memgov.store.triples import Ontology, Triple


def load_json(text: str) -> Any:
    try:
        return json.loads(text)
    except json.JSONDecodeError as error:
        raise Unreadable(f"This is not valid JSON: {error.msg}.", error.lineno) from None
    except (ValueError, RecursionError):
        raise Unreadable("This JSON is nested too deeply, or holds a number that is too long.") from None


def mem0_records(document: Any) -> list[Any] | None:
    records = document.get("results") if isinstance(document, dict) else document
    is_mem0 = isinstance(records, list) and any(isinstance(each, dict) and "memory" in each for each in records)
    return records if is_mem0 or (records == [] and isinstance(document, dict)) else None


def read_mem0(records: list[Any], document: Any, text: str, reading: Reading) -> Iterator[Block]:
    """Yields a block for each record. The record's other fields become its entry's `data`."""
    lines, line, position = [], 0, 0
    for found in re.finditer(r'(?<!\\)"memory"\s*:', text):
        line, position = line + text.count("\n", position, found.start()), found.start()
        lines.append(line)
    starts = iter(lines)
    for number, record in enumerate(records, 1):
        line = next(starts, line) if isinstance(record, dict) and "memory" in record else line
        if not (isinstance(record, dict) and isinstance(record.get("memory"), str)):
            reading.refuse(line + 1, f'Record {number} has no text under "memory".')
            continue
        rest = {name: value for name, value in record.items() if value not in (None, [], {})}
        content: dict[str, Any] = {"tags": rest.pop("categories")} if isinstance(rest.get("categories"), list) else {}
        if isinstance(expiry := rest.pop("expiration_date", None), str):
            content["expires_at"] = f"{expiry}T23:59:59Z" if len(expiry) == len("2026-12-01") else expiry
        words = rest.pop("memory")
        yield Block(words, "record", line, line + 1, content=content | ({"data": rest} if rest else {}))
    if len({str(each.get("user_id")) for each in records if isinstance(each, dict)}) > 1:
        reading.note(None, "It holds several users' memories, and every reader of this scope will get them all.")
    if isinstance(document, dict) and document.get("next"):
        reading.note(None, "It is one page of a longer export. Import the other pages under other names.")
    if isinstance(document, dict) and document.get("relations"):
        reading.refuse(None, "Its graph relations are not read. Add them as typed facts.")


def is_mcp_memory(text: str) -> bool:
    return bool(re.search(r'^\s*\{.*"type"\s*:\s*"(?:entity|relation)"', text[:20_000], re.MULTILINE))


def read_mcp_memory(text: str, ontology: Ontology, reading: Reading) -> Iterator[Block]:
    """Yields a block for each observation and relation. A relation that the ontology allows is a typed fact."""
    records: dict[int, Any] = {}
    for number, line in enumerate(text.split("\n")):
        try:
            if line.strip():
                records[number] = load_json(line)
        except Unreadable as fault:
            reading.refuse(number + 1, fault.reason)
    types = {each["name"]: each["entityType"] for each in records.values() if _has(each, "name", "entityType")}
    for number, record in records.items():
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
