"""Whether an edit makes its editor one of the card's authors, who may not approve it."""

import json
from typing import Any

from corrections.models import Revision
from memgov.store.content import Add, Change, Replace, Retire, edits_in
from memgov.store.models import Scope
from memgov.store.queries import reader_ids
from memgov.tenancy.actor import Actor


def makes_author(old: Revision, new: Revision, *, may_drop: bool, actor: Actor) -> bool:
    """It does if it changes the proposed text or removes a case. Rewording a case of one's own is neither.

    Nor is dropping lines from an import, where the reviewer `may_drop`.
    """
    kept = {case["id"] for case in new.cases}
    return (
        not (_proposes_the_same(old, new) or (may_drop and only_drops(old, new)))
        or len(new.cases) < len(old.cases)
        or any(case["id"] not in kept and case["author"] != str(actor.id) for case in old.cases)
        or not set(new.retire_cases) <= set(old.retire_cases)
    )


def only_drops(old: Revision, new: Revision) -> bool:
    had = {json.dumps(change, sort_keys=True) for change in old.changes}
    return all(json.dumps(change, sort_keys=True) in had for change in new.changes)


def narrows(old: Scope, new: Scope) -> bool:
    return new.reach < old.reach or (new.reach == old.reach and reader_ids(new) <= reader_ids(old))


def _proposes_the_same(old: Revision, new: Revision) -> bool:
    """Settling a conflict is the reviewer's job: the same text may replace or retire an entry that was pointed out."""
    pointed_out = {each["entry"] for each in old.comparison.related}
    rivals = {each["entry"] for each in old.comparison.related if each["relation"] != "similar"}
    before, after = old.load_changes(), new.load_changes()
    extra = after[len(before) :]
    return (
        len(after) >= len(before)
        and all(_same(one, other, pointed_out) for one, other in zip(before, after, strict=False))
        and all(isinstance(each, Retire) and each.entry in rivals for each in extra)
    )


def _same(before: Change, after: Change, pointed_out: set[str]) -> bool:
    if isinstance(before, Add) and isinstance(after, Replace) and after.entry in pointed_out:
        return after.text == before.text and all(
            value == getattr(before, name) for name, value in edits_in(after).items()
        )
    return _essence(before) == _essence(after)


def _essence(change: Change) -> Any:
    return change.model_dump() if isinstance(change, Add) else (change.action, change.entry, edits_in(change))
