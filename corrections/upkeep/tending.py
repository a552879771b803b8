"""What an owner asks for on one entry, and the changes that it comes to."""

from datetime import timedelta
from typing import Annotated, Any

from django.utils import timezone
from pydantic import AfterValidator

from corrections.models import Verb
from memgov.core.errors import Conflict, Forbidden, Invalid, NotFound
from memgov.core.inputs import Input, Number, parse
from memgov.gateway.visibility import access_entry
from memgov.store.content import Replace, Retire, Text
from memgov.store.models import Entry, Scope
from memgov.store.queries import owns
from memgov.store.screening import screened
from memgov.tenancy.actor import Actor


def _asked_for(verb: Verb) -> Verb:
    if verb == Verb.ABSORB:
        raise ValueError("Merge the other entry into this one")
    return verb


class Tending(Input):
    verb: Annotated[Verb, AfterValidator(_asked_for)]
    entry: str
    version: Number
    text: Text | None = None  # of an edit, or for the entry that a merge leaves
    into: str | None = None  # of a merge: the entry that stays
    into_version: Number | None = None
    scope: str | None = None  # of a move


def require_owner(scope: Scope, actor: Actor) -> None:
    if not owns(scope, actor=actor):
        who = "its named writer, or its approvers if that is memgov" if scope.is_governed else "the person who keeps it"
        raise Forbidden("not_owner", f"{scope} is looked after by {who}. Flag the entry, or propose a card.")


def owned_entry(entry_id: str, version: int | None, *, actor: Actor) -> Entry:
    """A live entry of a scope that the actor owns, at the version that they saw."""
    entry = access_entry(entry_id, actor=actor)
    require_owner(entry.scope, actor)
    if entry.retired or entry.version != version:
        what = "been retired" if entry.retired else "changed"
        detail = f"Entry {entry.id} has {what} since you saw it. Look at it again, then retry."
        raise Conflict("version_conflict", detail, entry=str(entry.id), version=entry.version)
    return entry


def changes_for(tending: Tending, entry: Entry, *, actor: Actor) -> list[tuple[Verb, Entry, Replace | Retire]]:
    """For an edit, a merge, a renewal or a retirement. A rewording comes first, since it is embedded."""
    verb, scope = tending.verb, entry.scope
    if verb == Verb.EDIT:
        if tending.text is None:
            raise Invalid.field("text", "Write the new text, or retire the entry.")
        return [(verb, entry, _replace(entry, text=tending.text))]
    if verb == Verb.RENEW:
        if entry.expires_at is None:
            raise Invalid.field("entry", "It does not lapse, so it needs no renewal.")
        lasts = timedelta(days=scope.lifetime_days or scope.review_days)
        return [(verb, entry, _replace(entry, expires_at=max(entry.expires_at, timezone.now()) + lasts))]
    going = (verb, entry, Retire(action="retire", entry=str(entry.id), version=entry.version))
    if verb == Verb.RETIRE:
        return [going]

    into = owned_entry(tending.into or "", tending.into_version, actor=actor)
    if into.scope_id != scope.id or into.id == entry.id or into.is_expired or into.quarantined_at:
        raise NotFound(f"other live entry in {scope}")
    merged = {
        "text": tending.text or into.text,
        "tags": list(dict.fromkeys(into.tags + entry.tags)),
        "pinned": into.pinned or entry.pinned,
    }
    gained = {name: value for name, value in merged.items() if value != getattr(into, name)}
    return [(Verb.ABSORB, into, _replace(into, **gained)), going] if gained else [going]


def _replace(entry: Entry, **content: Any) -> Replace:
    fields = {"action": "replace", "entry": str(entry.id), "version": entry.version, **content}
    return screened(parse(Replace, fields), entry.scope)
