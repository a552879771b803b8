"""Puts and deletes items. LangGraph's last writer wins, and memgov wants a version, so a lost race is run again."""

import json
from datetime import UTC, datetime, timedelta

from langgraph.store.base import PutOp

from memgov_client.calls import Steps
from memgov_client.errors import Conflict, MemgovError, NotFound
from memgov_client.fields import Details
from memgov_client.langgraph.names import entry_key, search_tags
from memgov_client.langgraph.text import render
from memgov_client.results import Live, Written
from memgov_client.routes.entries import forget, list_entries, remember, update

ATTEMPTS = 25  # each one lost is a write by somebody else
_RACES = ("key_taken", "version_conflict", "entry_retired", "not_found")


def put_item(scope: str, op: PutOp, source: str | None) -> Steps[Written | None]:
    """Puts or deletes an item. Returns None when there was nothing to delete."""
    refusals: list[str] = []
    while True:
        try:
            return (yield from _put_once(scope, op, source))
        except (Conflict, NotFound) as error:
            # The same refusal twice is no race: an entry that the caller cannot see, as in quarantine, has the key.
            if error.code not in _RACES or error.detail in refusals or len(refusals) == ATTEMPTS:
                raise
            refusals.append(error.detail)


def _put_once(scope: str, op: PutOp, source: str | None) -> Steps[Written | None]:
    key = entry_key(op.namespace, op.key)
    entry = next(iter((yield from list_entries(scope=scope, key=key))), None)
    if op.value is None:
        return (yield from forget(entry.id, entry.version)) if entry else None

    value = json.loads(json.dumps(dict(op.value), allow_nan=False))  # as it will come back
    details: Details = {
        "key": key,
        "data": {"namespace": list(op.namespace), "key": op.key, "value": value},
        "tags": [] if op.index is False else search_tags(op.namespace),
        "expires_at": None if op.ttl is None else datetime.now(UTC) + timedelta(minutes=op.ttl),
    }
    if entry is None:
        details["source"] = source
        written = yield from remember(render(value), scope=scope, **details)
        if not isinstance(written, Live):
            return written
        entry = written.entry
        # The screen refuses a key that it would redact, but does not see the part of a long one that is cut off.
        if (entry.data["namespace"], entry.data["key"]) != (list(op.namespace), op.key):
            yield from forget(entry.id, entry.version)
            detail = "The scope redacts an email or phone number in that namespace or key; use an opaque id instead."
            raise MemgovError("refused_by_screen", detail, 422)
        # Another writer's entry with the same text is returned as it is, and may differ in what the text does not show.
        if (entry.data, entry.tags, entry.expires_at) == (details["data"], details["tags"], details["expires_at"]):
            return written
    # A card cannot change only the source, so a put that changes nothing else leaves it out.
    if entry.data != details["data"] or entry.text != render(value):
        details["source"] = source
    return (yield from update(entry.id, entry.version, text=render(value), **details))
