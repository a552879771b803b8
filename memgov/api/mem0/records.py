"""Turns mem0's ids and metadata into an entry's `data`, and an entry into mem0's record of a memory."""

from datetime import date
from typing import Any

from memgov.api.mem0.inputs import METADATA, Ids
from memgov.core.scanning import find
from memgov.tenancy.specs import handle_for

Json = dict[str, Any]


def labels_of(ids: Ids) -> dict[str, str]:
    """Returns the ids that do not choose the scope. One that the screen would refuse is kept as a digest."""
    owner = "user_id" if ids.user_id else "agent_id"
    return {name: handle_for(each) if find(each) else each for name, each in ids.named.items() if name != owner}


def data_for(ids: Ids, metadata: Json) -> Json | None:
    """Also keeps a user's id that became a digest, if the screen allows, so that a read by id can give it back."""
    spelling = {"user_id": ids.user_id} if ids.user_id and ids.user_id != ids.user and not find(ids.user_id) else {}
    return with_metadata(spelling | labels_of(ids), metadata)


def with_metadata(data: Any, metadata: Json) -> Json | None:
    kept = {name: each for name, each in _fields(data).items() if not f"{name}.".startswith(METADATA)}
    return kept | {METADATA + name: each for name, each in metadata.items()} or None


def end_of(day: date | None) -> str | None:
    return f"{day}T23:59:59Z" if day else None


def memory(entry: Json, asked: Ids | None = None) -> Json:
    data = _fields(entry["data"])
    ids = {name: data.get(name) for name in Ids.model_fields}
    level, _, handle = entry["scope"].partition("/")
    if (owner := f"{level}_id") in ids and handle_for(str(ids[owner] or "")) != handle:
        ids[owner] = handle
    imported = _fields(data.get("metadata"))
    metadata = {name.removeprefix(METADATA): each for name, each in data.items() if name.startswith(METADATA)}
    return {
        "id": entry["id"],
        "memory": entry["text"],
        **ids,
        **(asked.named if asked else {}),
        "metadata": imported | metadata,
        "categories": entry["tags"],
        "expiration_date": entry["expires_at"] and entry["expires_at"][:10],
        **{name: entry[name] for name in ("created_at", "updated_at", "score") if name in entry},
        **{name: True for name in ("unreviewed", "uncertain", "flagged", "stale", "on_trial") if entry[name]},
    }


def changes(versions: list[Json]) -> list[Json]:
    found, before = [], None
    for version in versions:
        after, record = None if version["retired"] else version["text"], memory(version)
        found.append(
            {
                "id": f"{version['id']}:{version['version']}",
                "memory_id": version["id"],
                "event": "DELETE" if after is None else "ADD" if before is None else "UPDATE",
                "old_memory": before,
                "new_memory": after,
                **{name: record[name] for name in ("user_id", "metadata", "categories", "created_at", "updated_at")},
            }
        )
        before = after
    return found


def _fields(data: Any) -> Json:
    return data if isinstance(data, dict) else {}
