"""Writes the entries that are known by name: files by path, and handoffs by task."""

from typing import Annotated, Any

from pydantic import Field

from corrections.actions.write import Written, write_entry
from corrections.cards.proposals import Evidence
from memgov.core.errors import Conflict
from memgov.core.inputs import Input, NotBlank, parse
from memgov.store.actions.scopes import lock_scope
from memgov.store.content import Add, Replace
from memgov.store.kinds import Kind
from memgov.store.models import Entry, Level, Scope
from memgov.store.queries import visible_to
from memgov.tenancy.actor import Actor
from memgov.tenancy.queries import tenant_zone

Item = Annotated[str, Field(max_length=2000), NotBlank]
Items = Annotated[list[Item], Field(max_length=100)]


class Handoff(Input):
    goal: Item = Field(title="Goal")
    done: Items = Field([], title="Done")
    next: Items = Field([], title="Next, in order")
    learned: Items = Field([], title="Learned")
    abandoned: Items = Field([], title="Tried and abandoned")

    def as_text(self) -> str:
        parts = [f"Goal: {self.goal}"]
        for name, field in Handoff.model_fields.items():
            items = getattr(self, name)
            if isinstance(items, list) and items:
                marks = (f"{number}." if name == "next" else "-" for number in range(1, len(items) + 1))
                lines = (
                    f"{mark} " + "\n   ".join(item.strip().splitlines())
                    for mark, item in zip(marks, items, strict=True)
                )
                parts.append("\n".join([f"## {field.title}", *lines]))
        return "\n\n".join(parts)


def handoff_markdown(entry: Entry) -> str:
    """Returns the handoff as Markdown, with the date first so that a reader sees at once how old it is."""
    task = " ".join((entry.key or "").split())
    date = entry.updated_at.astimezone(tenant_zone()).date()
    return f"# {date} handoff{f': {task}' if task else ''}{' (stale)' if entry.is_stale else ''}\n\n{entry.text}\n"


def put_handoff(
    scope: Scope, task: str, handoff: Handoff, *, version: int | None, evidence: Evidence, actor: Actor
) -> Written:
    """Writes a task's handoff. With no version it supersedes the current one, except on a board."""
    content = {
        "kind": Kind.HANDOFF,
        "text": handoff.as_text(),
        "data": handoff.model_dump(include=set(Handoff.model_fields)),
    }
    if scope.level == Level.BOARD or version is not None or scope.is_governed:
        return _put(scope, task, content, (version or 0) if scope.level == Level.BOARD else version, evidence, actor)
    try:
        return _put(scope, task, content, None, evidence, actor)
    except Conflict:  # another write came in between, and under the lock none can
        return _put(lock_scope(scope.id), task, content, None, evidence, actor)


def put_file(scope: Scope, path: str, text: str, *, version: int | None, evidence: Evidence, actor: Actor) -> Written:
    """Writes a file. With no version it only creates one, so that nobody overwrites an edit unseen."""
    return _put(scope, path, {"kind": Kind.FILE, "text": text}, version or 0, evidence, actor)


def _put(
    scope: Scope, key: str, content: dict[str, Any], version: int | None, evidence: Evidence, actor: Actor
) -> Written:
    add = parse(Add, {"action": "add", "key": key, **content})
    entry = scope.entries.live().filter(visible_to(actor), live_key=key, kind=content["kind"]).first()
    if entry is None:
        if version:
            raise Conflict("version_conflict", f"That {content['kind']} is not there now. Write it with no version.")
        return write_entry(scope, add, evidence, actor=actor)
    if version == 0 and entry.text != content["text"]:
        detail = f"Entry {entry.id} is that {entry.kind}, at version {entry.version}. Give that version to replace it."
        raise Conflict("version_conflict", detail, entry=str(entry.id), version=entry.version)
    named = {"action": "replace", "entry": str(entry.id), "version": version or entry.version}
    return write_entry(scope, parse(Replace, named | content), evidence, actor=actor)
