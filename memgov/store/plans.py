from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import reduce
from operator import or_
from typing import Any

from django.db.models import Q, QuerySet

from memgov.core.errors import Conflict, Invalid, NotFound
from memgov.core.inputs import parse_id
from memgov.store import setup
from memgov.store.content import Add, Change, Replace, Retire, content_of, edits_in, same_content
from memgov.store.models import Entry, Scope
from memgov.store.sentences import contradicts, triple_after
from memgov.store.triples import Triple


@dataclass(frozen=True)
class Step:
    entry: Entry | None  # None for an addition
    content: dict[str, Any]
    retire: bool = False
    earlier: Sequence[dict[str, Any]] = ()  # the versions that an added entry had in another memgov
    gives_triple: bool = False  # its writer gave the triple, and did not leave it to follow the text

    @property
    def keyed(self) -> tuple[str | None, str]:
        return self.content["subject"], self.content["key"]

    @property
    def changes_nothing(self) -> bool:
        entry = self.entry
        return entry is not None and entry.retired == self.retire and same_content(content_of(entry), self.content)


def plan(scope: Scope, changes: Sequence[Change], *, keys_may_clash: bool = False) -> list[Step]:
    """Returns a step for each change, in order, then one to retire each expired entry whose key is wanted.

    A card that is not yet approved may want a live entry's key: its reviewer sees that as a conflict.
    """
    ids = [parse_id(change.entry, "entry") for change in changes if not isinstance(change, Add)]
    if len(set(ids)) < len(ids):
        raise Invalid.field("changes", "Two changes name the same entry; make them one.")
    entries = scope.entries.in_bulk(ids) if ids else {}

    steps = []
    for change in changes:
        if isinstance(change, Add):
            steps.append(Step(None, content_of(change)))
            continue
        entry = entries.get(parse_id(change.entry, "entry"))
        if entry is None:
            raise NotFound(f"entry in {scope}")
        if entry.version != change.version:
            raise Conflict(
                "version_conflict",
                f"Entry {entry.id} is at version {entry.version}, not {change.version}. Read it again, then retry.",
                entry=str(entry.id),
                version=entry.version,
            )
        if entry.retired and not (isinstance(change, Replace) and change.revive):
            raise Conflict("entry_retired", f"Entry {entry.id} is retired. Add a new one.", entry=str(entry.id))
        steps.append(step_for(entry, change))
    return steps + free_keys(scope, steps, may_clash=keys_may_clash)


def step_for(entry: Entry, change: Change) -> Step:
    edits = {"origin": None} if isinstance(change, Retire) and change.from_file else edits_in(change)
    content = content_of(entry) | edits | triple_that_follows(entry, edits)
    return Step(entry, content, retire=isinstance(change, Retire), gives_triple="triple" in edits)


def triple_that_follows(entry: Any, edits: dict[str, Any]) -> dict[str, Triple]:
    """Returns the further edit that a typed fact needs when its sentence is made to state another fact."""
    if not (entry.triple and "text" in edits and edits.get("triple", entry.triple) == entry.triple):
        return {}
    ontology = setup.ontology()
    if "triple" in edits and not contradicts(edits["text"], entry.triple, ontology):
        return {}
    triple = triple_after(entry.triple, entry.text, edits["text"], ontology)
    return {"triple": triple} if triple and triple != entry.triple else {}


def key_holders(scope: Scope, keys: Iterable[tuple[str | None, str]]) -> QuerySet[Entry]:
    """Returns the entries that are not retired and hold one of these (subject, key) pairs."""
    by_subject = defaultdict(list)
    for subject, key in keys:
        by_subject[subject].append(key)
    held = (Q(subject=subject, live_key__in=each) for subject, each in by_subject.items())
    return scope.entries.filter(reduce(or_, held, Q(pk__in=[])))


def free_keys(scope: Scope, steps: list[Step], *, may_clash: bool = False) -> list[Step]:
    """Checks that the steps leave one live entry for each key, and returns steps that retire expired holders."""
    keys = [step.keyed for step in steps if step.content["key"] is not None and not step.retire]
    if not keys:
        return []
    if len(set(keys)) < len(keys):
        raise Invalid.field("changes", "Two entries would have the same key; give each its own.")
    holders = list(key_holders(scope, keys).exclude(id__in=[s.entry.id for s in steps if s.entry]))
    for holder in holders:
        if not (holder.is_expired or may_clash):
            raise Conflict(
                "key_taken",
                f"Entry {holder.id} already has that key. Change that entry, or choose another key.",
                entry=str(holder.id),
                version=holder.version,
            )
    return [Step(holder, content_of(holder), retire=True) for holder in holders if holder.is_expired]
