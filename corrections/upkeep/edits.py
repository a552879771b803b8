"""Turns an owner's edit of one entry into changes and evidence, and lists the scopes that an entry may move to."""

from collections import Counter
from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import Annotated, Any, Literal

from django.utils import formats, timezone
from django.utils.text import slugify
from pydantic import AfterValidator, StrictBool

from corrections.cards.proposals import Evidence
from corrections.models import Verb
from memgov.core.errors import Conflict, Forbidden, Invalid, NotFound
from memgov.core.inputs import Input, Number, Time, parse
from memgov.gateway.visibility import access_entry
from memgov.store.content import Replace, Retire, Text
from memgov.store.kinds import Kind, served_as
from memgov.store.models import Entry, Level, Scope
from memgov.store.queries import owns, readable_scopes
from memgov.store.screening import screened
from memgov.store.subjects import about_of
from memgov.store.words import terms
from memgov.tenancy.actor import Actor

_PAST_TENSE = {
    Verb.EDIT: "edited",
    Verb.MERGE: "merged",
    Verb.RENEW: "renewed",
    Verb.RETIRE: "retired",
    Verb.MOVE: "moved",
    Verb.FILE: "made a file",
}


def _not_absorb(verb: Verb) -> Verb:
    if verb == Verb.ABSORB:
        raise ValueError("Merge the other entry into this one")
    return verb


class OwnerEdit(Input):
    verb: Annotated[Verb, AfterValidator(_not_absorb)]
    entry: str
    version: Number
    text: Text | None = None  # of an edit, or for the entry that a merge leaves
    into: str | None = None  # of a merge: the entry that stays
    into_version: Number | None = None
    scope: str | None = None  # of a move
    kind: Literal["fact", "preference", "reminder", "rule"] | None = None  # of a move's copy; by default, the same
    # Whether a move's copy has these too. By default it does only if it comes from a workflow or shared scope.
    with_section: StrictBool | None = None
    with_main_only: StrictBool | None = None
    seen_at: Time | None = None  # when the owner was shown it, so that keeping it clears no later flag


def require_owner(scope: Scope, actor: Actor) -> None:
    if not owns(scope, actor=actor):
        who = "its named writer, or its approvers if that is memgov" if scope.is_governed else "the person who keeps it"
        raise Forbidden("not_owner", f"{scope} is looked after by {who}. Flag the entry, or propose a card.")


def owned_entry(entry_id: str, version: int, *, seen_at: datetime | None = None, actor: Actor) -> Entry:
    """Returns a live entry of a scope that the actor owns, refusing if it has changed since they saw it."""
    entry = access_entry(entry_id, actor=actor)
    require_owner(entry.scope, actor)
    if entry.retired or entry.version != version:
        raise _version_conflict(entry, "been retired" if entry.retired else "changed")
    if seen_at and entry.flagged_at and entry.flagged_at > seen_at:
        raise _version_conflict(entry, "been flagged")
    return entry


def changes_for(edit: OwnerEdit, entry: Entry, *, actor: Actor) -> list[tuple[Verb, Entry, Replace | Retire]]:
    """Returns the changes that edit, merge, renew or retire the entry, or make it a file."""
    verb, scope = edit.verb, entry.scope
    if verb == Verb.EDIT:
        if edit.text is None:
            raise Invalid.field("text", "Write the new text, or retire the entry.")
        return [(verb, entry, _replace(entry, text=edit.text))]
    if verb == Verb.RENEW:
        if entry.expires_at is None:
            raise Invalid.field("entry", "It does not lapse, so it needs no renewal.")
        lasts = timedelta(days=scope.lifetime_days or scope.review_days)
        return [(verb, entry, _replace(entry, expires_at=max(entry.expires_at, timezone.now()) + lasts))]
    if verb == Verb.FILE:
        return [(verb, entry, _replace(entry, kind=Kind.FILE, key=_path_for(entry), triple=None))]
    retirement = (verb, entry, Retire(action="retire", entry=str(entry.id), version=entry.version))
    if verb == Verb.RETIRE:
        return [retirement]

    return [retirement, *_merge_into(edit, entry, actor)]


def _merge_into(edit: OwnerEdit, entry: Entry, actor: Actor) -> list[tuple[Verb, Entry, Replace]]:
    """Returns the change that gives a merge's surviving entry what only the other had, and the later expiry."""
    into = access_entry(edit.into or "", actor=actor)
    if into.scope_id != entry.scope_id or into.id == entry.id or into.retired or into.is_expired or into.quarantined_at:
        raise NotFound(f"other live entry in {entry.scope}")
    if about_of(into) != about_of(entry):
        raise Invalid.field("into", "Entries are merged only if they have the same subject and purpose.")
    if not into.history.filter(version=edit.into_version or 0, text=into.text).exists():
        raise _version_conflict(into)
    merged = {
        "text": edit.text or into.text,
        "tags": list(dict.fromkeys(into.tags + entry.tags)),
        "pinned": into.pinned or entry.pinned,
        "expires_at": into.expires_at and entry.expires_at and max(into.expires_at, entry.expires_at),
        **{name: getattr(entry, name) for name in ("key", "data", "section") if getattr(into, name) is None},
    }
    gained = {name: value for name, value in merged.items() if value != getattr(into, name)}
    # A word that neither had is new wording, which needs a source and cases like any other edit.
    is_new_wording = not set(terms(edit.text or "")) <= set(terms(f"{entry.text} {into.text}"))
    return [(Verb.EDIT if is_new_wording else Verb.ABSORB, into, _replace(into, **gained))] if gained else []


def _path_for(entry: Entry) -> str:
    name = slugify(entry.key or " ".join(entry.text.split()[:5]), allow_unicode=True)[:60] or "note"
    is_taken = entry.scope.entries.filter(live_key=f"notes/{name}.md").exists()
    return (
        f"notes/{name}-{entry.id.hex[:6]}.md"
        if is_taken or served_as(Kind.FILE, f"{name}.md") != Kind.FILE
        else f"notes/{name}.md"
    )


def _version_conflict(entry: Entry, what: str = "changed") -> Conflict:
    detail = f"Entry {entry.id} has {what} since you saw it. Look at it again, then retry."
    return Conflict("version_conflict", detail, entry=str(entry.id), version=entry.version)


def _replace(entry: Entry, **content: Any) -> Replace:
    fields = {"action": "replace", "entry": str(entry.id), "version": entry.version, **content}
    return screened(parse(Replace, fields), entry.scope)


def evidence_of_review(scope: Scope, verbs: Sequence[Verb], source: str | None = None) -> Evidence:
    """Returns the evidence for an owner's changes. The review is their source, unless any has new wording."""
    counts = Counter(verbs)
    now = timezone.now()
    if Verb.EDIT not in counts:
        source = source or f"Review of {scope}, {formats.date_format(timezone.localtime(now), 'j M Y')}"
    done = ", ".join(f"{counts[verb]} {word}" for verb, word in _PAST_TENSE.items() if verb in counts)
    return Evidence(correction=f"Its owner's review: {done}.", source=source, checked_at=now if source else None)


def destinations(scope: Scope, *, actor: Actor) -> list[Scope]:
    """Returns where an entry may move, narrowest first. A workflow or shared entry stays in such scopes."""
    others = readable_scopes(actor).exclude(id=scope.id).exclude(level=Level.BOARD).order_by("name")
    return sorted((each for each in others if each.is_governed or not scope.is_governed), key=lambda each: each.reach)
