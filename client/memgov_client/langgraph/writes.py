"""Puts and deletes items. LangGraph's last writer wins, and memgov wants a version, so a lost race is run again."""

import json
from contextlib import suppress
from datetime import UTC, datetime, timedelta

from langgraph.store.base import PutOp

from memgov_client.calls import Steps, given
from memgov_client.errors import Conflict, Forbidden, MemgovError, NotFound
from memgov_client.fields import Details
from memgov_client.langgraph.names import entry_key, search_tags
from memgov_client.langgraph.text import fields_named_by, part_of, render
from memgov_client.results import Entry, Live, Written
from memgov_client.routes.agents import me
from memgov_client.routes.entries import forget, list_entries, remember, update

LEAST_GAIN = 0.1  # of an item's time to live; a read that would add less does not make a version for it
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


def refresh_ttl(entry: Entry) -> Steps[None]:
    """Gives an item its whole time to live again, where the caller wrote it with no card and so can again."""
    if not (entry.expires_at and entry.data.get("ttl")) or entry.card or entry.redacted:
        return
    ttl = timedelta(minutes=entry.data["ttl"])
    if (expires_at := datetime.now(UTC) + ttl) - entry.expires_at >= LEAST_GAIN * ttl:
        data = {"put_at": entry.updated_at.isoformat(), **entry.data}
        with suppress(Conflict, NotFound, Forbidden):  # it has just been changed, or the token only reads
            if entry.writer == (yield from me()).handle:
                yield from update(entry.id, entry.version, expires_at=expires_at, data=data)


def _put_once(scope: str, op: PutOp, source: str | None) -> Steps[Written | None]:
    key = entry_key(op.namespace, op.key)
    entry = next(iter((yield from list_entries(scope=scope, key=key))), None)
    if op.value is None:
        return (yield from forget(entry.id, entry.version)) if entry else None

    value = json.loads(json.dumps(dict(op.value), allow_nan=False))  # as it will come back
    fields = fields_named_by(op.index, value) if op.index else None
    is_ranked, shown = op.index not in (False, []) and fields != [], fields or None
    text = render(part_of(value, shown))
    details: Details = {
        "key": key,
        "data": {"namespace": list(op.namespace), "key": op.key, "value": value} | given(shown=shown, ttl=op.ttl),
        "tags": search_tags(op.namespace) if is_ranked else [],
        "expires_at": None if op.ttl is None else datetime.now(UTC) + timedelta(minutes=op.ttl),
    }
    if entry is None:
        details["source"] = source
        written = yield from remember(text, scope=scope, **details)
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
    if entry.data != details["data"] or entry.text != text:
        details["source"] = source
    return (yield from update(entry.id, entry.version, text=text, **details))
