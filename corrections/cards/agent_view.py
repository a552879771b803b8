"""Shows a person what an agent would be served, by making the agent's own read and then hiding what is not theirs."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from django.db import transaction

from audit.actions import record
from corrections.cards.context import ContextRequest, context_for
from corrections.replay.trials import overlays_for
from memgov.gateway.context.build import render
from memgov.gateway.context.lines import Line, Section
from memgov.gateway.manifests import record_manifest
from memgov.gateway.ranking import Hit
from memgov.gateway.readers import may_trace_entry
from memgov.gateway.recall import recall
from memgov.gateway.search import Search
from memgov.gateway.visibility import may_open
from memgov.store.models import Entry
from memgov.store.queries import Subjects, hidden_fields, scopes_read_by, visible_to
from memgov.tenancy.actor import Actor

NAMED = 10  # of the entries that are left out for one reason


@dataclass(frozen=True)
class Served:
    """Holds what one read served, parted by what the viewer may read. Each item comes with its place, from 1."""

    shown: list[tuple[int, Any]]
    hidden: int
    stoppable: list[tuple[int, Entry]]  # those of the hidden that the viewer may trace, without their text


@dataclass(frozen=True)
class AgentView:
    served: Served
    left_out: Counter[str]
    examples: dict[str, list[Entry]]  # for some reasons, the first entries that the viewer may read
    notice: str | None = None
    text: str = ""  # a context's, without its hidden lines
    tokens: int = 0


def part_by_viewer(items: Sequence[tuple[Any, Entry, bool]], actor: Actor) -> Served:
    """Takes each item with its entry, and with whether the viewer may read it."""
    numbered = list(enumerate(items, 1))
    hidden = [(place, entry) for place, (_, entry, is_shown) in numbered if not is_shown]
    return Served(
        [(place, item) for place, (item, _, is_shown) in numbered if is_shown],
        len(hidden),
        [(place, entry) for place, entry in hidden if not entry.is_on_trial and may_trace_entry(entry, actor=actor)],
    )


@contextmanager
def _unrecorded() -> Iterator[None]:
    """Undoes the manifest and the kept question of a read, since the agent did not make it."""
    with transaction.atomic():
        yield
        transaction.set_rollback(True)


def view_recall(search: Search, reader: Actor, *, actor: Actor) -> AgentView:
    with _unrecorded():
        trials = overlays_for(reader)
        recalled = recall(search, trials=trials, actor=reader)
        hits, beyond = recalled.ranking.hits, list[Hit]()
        if recalled.ranking.omitted["over_limit"]:
            longer = recall(search.model_copy(update={"limit": search.limit + NAMED}), trials=trials, actor=reader)
            beyond = [hit for hit in longer.ranking.hits if hit.entry.id not in {each.entry.id for each in hits}]
    served = part_by_viewer([(hit, hit.entry, may_open(hit.entry, actor=actor)) for hit in hits], actor)
    examples = _examples({"over_limit": [hit.entry for hit in beyond]}, reader, actor)
    _record(served, reader, actor, limit=search.limit)
    return AgentView(served, recalled.ranking.omitted, examples, recalled.keyword_only)


def view_context(asked: ContextRequest, reader: Actor, *, actor: Actor) -> AgentView:
    with _unrecorded():
        context = context_for(asked, actor=reader)
    lines = [(line, line.entry, _shows(line, reader, actor)) for _, line in context.served if line.entry]
    served, cut = part_by_viewer(lines, actor), [line.entry for line in context.over_budget if line.entry]
    left_out = context.withheld + Counter(over_budget=len(cut))
    _record(served, reader, actor)
    text, _ = render([line for _, line in served.shown])
    return AgentView(served, left_out, _examples({"over_budget": cut}, reader, actor), None, text, context.tokens)


def _shows(line: Line, reader: Actor, actor: Actor) -> bool:
    assert line.entry
    scope = line.entry.scope
    # A skill's line is made from its data, of which the agent may see more than the viewer.
    sees_less = line.section == Section.SKILLS and hidden_fields(scope, actor) - hidden_fields(scope, reader)
    return not sees_less and may_open(line.entry, actor=actor)


def _examples(found: dict[str, list[Entry]], reader: Actor, actor: Actor) -> dict[str, list[Entry]]:
    stopped = Entry.objects.filter(visible_to(reader, Subjects.ANY), scope__in=scopes_read_by(reader), subject=None)
    stopped = stopped.filter(retired=False, quarantined_at__isnull=False).select_related("scope")
    found = found | {"quarantined": list(stopped.order_by("-quarantined_at")[:NAMED])}
    return {why: [each for each in found[why][:NAMED] if may_open(each, actor=actor)] for why in found}


def _record(served: Served, reader: Actor, actor: Actor, **asked: Any) -> None:
    """What was shown counts as the viewer's read. Even a count says something of hidden memory, so the log has it."""
    record_manifest([item.entry for _, item in served.shown], actor=actor, **asked)
    if reader.id != actor.id:
        record("agent.read_as", reader.principal, actor=Actor(actor.principal, reader.user), hidden=served.hidden)
