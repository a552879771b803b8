"""Finds what a reviewer should look at twice. A flag never blocks a card."""

import json
import re
from collections.abc import Iterator
from typing import Any

from corrections.models import Card, Revision
from memgov.core.flags import Flag, flags_in
from memgov.gateway.models import Manifest
from memgov.store.kinds import Kind
from memgov.store.models import Level, Scope
from memgov.store.statefiles import UNREADABLE, is_unreadable

_AIMED_AT_THE_AGENT = ("instruction", "hidden_characters")
_ONE_PERSON = r"^\W*(?:I|I'm|my|(?:the |this )?user(?:'s)?{names})\b"


def flags_of(card: Card, revision: Revision) -> list[dict[str, Any]]:
    flags = []
    for number, change in enumerate(revision.changes):
        found = flags_in(change["text"]) if "text" in change else []
        rest = [change.get(name) for name in ("key", "section", "tags", "data", "triple")]
        if any(rest):  # agents are served these too
            found += [
                each for each in flags_in(json.dumps(rest, ensure_ascii=False)) if each.type in _AIMED_AT_THE_AGENT
            ]
        if change.get("kind") == Kind.FILE and is_unreadable(change.get("text", "")):
            found.append(Flag("unreadable", UNREADABLE))
        flags += [{"change": number, "type": flag.type, "message": flag.message} for flag in dict.fromkeys(found)]
    if re.search(r"\[(email|phone)\]", json.dumps([revision.changes, revision.source, revision.correction])):
        flags.append({"change": None, "type": "redacted", "message": "An email or phone number was taken out of it."})
    for flag in flags_in(f"{revision.correction}\n{revision.source}"):
        if flag.type in _AIMED_AT_THE_AGENT:
            flags.append({"change": None, "type": flag.type, "message": f"In the evidence: {flag.message}"})
    return flags + [{"change": None, "type": "wide_scope", "message": each} for each in _too_wide(card, revision)]


def _too_wide(card: Card, revision: Revision) -> Iterator[str]:
    scope, person = card.scope, card.proposed_for or card.proposer
    if not scope.is_governed:
        return
    is_agent = person.kind == person.Kind.AGENT  # whose name may start with any word, as "Merchant assistant" does
    names = "" if is_agent else "".join(f"|{re.escape(name)}" for name in {person.handle, *person.name.split()[:1]})
    pattern = re.compile(_ONE_PERSON.format(names=names), re.IGNORECASE)
    worded = [change for change in revision.changes if "text" in change]
    if worded and all(pattern.match(each["text"]) or each.get("kind") == Kind.REMINDER for each in worded):
        yield f"This is about one person, and every reader of {scope} would get it. Their own memory may be enough."
    elif scope.level == Level.SHARED and not revision.entries:
        manifest = Manifest.objects.filter(id=card.manifest_id).first() if card.manifest_id else None
        read = Scope.objects.filter(entries__in=manifest.entries).values_list("level", flat=True) if manifest else []
        if set(read) == {Level.WORKFLOW}:
            yield "The wrong answer drew on nothing shared. Correcting it in the workflow may be enough."
        elif not revision.source.strip():
            yield "One report with no source is thin evidence for a shared scope. A workflow may be enough."
