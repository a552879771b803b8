from typing import Annotated, Any

from django.db import transaction
from pydantic import Field

from corrections.actions.write import Written, write_entry
from corrections.cards.proposals import Evidence
from memgov.core.errors import Conflict, Invalid
from memgov.core.inputs import Input, NotBlank, Number, parse
from memgov.store.actions.scopes import lock_scope
from memgov.store.content import Add, Key, Replace, Text
from memgov.store.kinds import Merge
from memgov.store.models import Entry, Scope
from memgov.store.queries import Subjects, may_see
from memgov.store.screening import screened
from memgov.tenancy.actor import Actor
from memgov.tenancy.specs import Handle


class Note(Input):
    key: Key
    merge: Merge | None = Field(None, description="Set by a key's first write: by default cas, or union for values.")
    text: Text | None = None
    values: (
        Annotated[list[Annotated[str, Field(max_length=500), NotBlank]], Field(min_length=1, max_length=2000)] | None
    ) = None
    version: Number | None = Field(None, description="For compare-and-set: the one that this replaces.")
    audience: list[Handle] | None = Field(None, max_length=100, description="Limits it to you and these members.")


@transaction.atomic
def write_note(board: Scope, note: Note, *, actor: Actor) -> Written:
    """Merges a note by its key's rule, under the board's lock, so that two appends or unions at once both survive."""
    note, board = screened(note, board), lock_scope(board.id)
    entry = board.entries.live().filter(live_key=note.key, subject=None).first()
    if entry and not may_see(entry, actor, Subjects.ANY):
        raise Conflict("key_taken", "That key is taken. Choose another.")
    rule = Merge(entry.merge or Merge.CAS) if entry else note.merge or (Merge.UNION if note.values else Merge.CAS)
    if note.merge not in (None, rule):
        raise Conflict("merge_rule", f"That key merges by {rule.label}, which its first write set.", merge=rule)
    wanted, unwanted = ("values", "text") if rule == Merge.UNION else ("text", "values")
    if getattr(note, wanted) is None or getattr(note, unwanted) is not None:
        raise Invalid.field(wanted, f"A key that merges by {rule.label} takes {wanted}, and not {unwanted}.")

    content = _merged(rule, entry, note)
    if note.audience is not None:
        content["audience"] = note.audience and [*note.audience, actor.principal.handle]
    if (
        entry
        and entry.audience
        and note.audience
        and set(entry.audience) - actor.handles == set(note.audience) - actor.handles
    ):
        del content["audience"]  # the same people, as another of them would name them
    current = entry.version if entry else 0
    if (note.version or 0) != current and (rule == Merge.CAS or note.version is not None):
        detail = f"That key is at version {current}. Read it, and give that version to replace it."
        raise Conflict("version_conflict", detail, version=current)
    change: Add | Replace = (
        parse(Replace, {"action": "replace", "entry": str(entry.id), "version": current, **content})
        if entry
        else parse(Add, {"action": "add", "key": note.key, "merge": rule, **content})
    )
    return write_entry(board, change, Evidence(), embed=False, actor=actor)


def _merged(rule: Merge, entry: Entry | None, note: Note) -> dict[str, Any]:
    if rule == Merge.UNION:
        values = sorted({*(entry.data if entry and entry.data else []), *(note.values or [])})
        return {"text": "\n".join(values), "data": values}
    return {"text": f"{entry.text}\n{note.text}" if entry and rule == Merge.APPEND else note.text}
