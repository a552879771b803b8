"""Checks content against the rules of its kind and its scope, when it is written or proposed."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any

from memgov.core.errors import Conflict, Forbidden, Invalid, NotFound, Refusal
from memgov.core.inputs import parse_id
from memgov.store import schemas, setup
from memgov.store.conditions import in_words, is_narrower
from memgov.store.content import Change, Replace, content_of, same_content
from memgov.store.kinds import (
    HANDOFF_PARTS,
    STEERING,
    TRANSCRIPT,
    Kind,
    Merge,
    fault_in_text,
    is_path,
    looks_like_transcript,
    served_as,
)
from memgov.store.models import Entry, Level, Scope
from memgov.store.models.entry import unexpired
from memgov.store.origins import claims_in
from memgov.store.plans import Step, key_holders
from memgov.store.queries import Subjects, hidden_fields, may_see, reader_ids
from memgov.store.sentences import contradicts, triple_after
from memgov.store.statefiles import rank_of, schema_version_of
from memgov.store.subjects import About, about_of, require_basis
from memgov.store.triples import Ontology, Triple, same_value, slot_of
from memgov.tenancy.actor import Actor
from memgov.tenancy.models import Principal
from memgov.tenancy.queries import tenant_today

Fault = tuple[str, str]


def check_steps(scope: Scope, steps: Sequence[Step], *, actor: Actor, in_card: bool = False) -> None:
    rules = _Rules(scope, steps, actor)
    faults = [
        (f"changes[{number}].{field}" if in_card else field, message)
        for number, step in enumerate(steps)
        for field, message in rules.faults_in(step)
    ]
    if faults:
        raise Invalid.fields(faults)


def faults_by_step(scope: Scope, steps: Sequence[Step], *, actor: Actor) -> dict[int, str]:
    """Returns a fault for each refused step, by position, so that a caller can skip those and go on with the rest."""
    rules, faults = _Rules(scope, steps, actor), {}
    keys = [step.keyed for step in steps if step.content["key"] and not step.retire]
    holders = {(each.subject, each.key): each for each in key_holders(scope, keys).filter(unexpired()).defer("text")}
    for number, step in enumerate(steps):
        try:
            for _, message in rules.faults_in(step):
                faults[number] = message
        except Refusal as refusal:
            faults[number] = refusal.detail
        if not step.retire and holders.get(step.keyed, step.entry) != step.entry:
            faults[number] = "Another entry has this as its key. Retire that one, or rename this."
    return faults


def check_data_is_seen(scope: Scope, changes: Sequence[Change], *, actor: Actor) -> None:
    """Refuses to replace `data` that the actor sees only part of: they would drop the rest, or could test guesses."""
    replaced = [parse_id(c.entry, "entry") for c in changes if isinstance(c, Replace) and "data" in c.model_fields_set]
    hidden = hidden_fields(scope, actor) if replaced else ()
    if hidden and scope.entries.filter(id__in=replaced, data__has_any_keys=list(hidden)).exists():
        raise Forbidden(
            "restricted_data", "That entry's data has fields that you do not see. Leave data out, or ask an approver."
        )


def unclear_sentence(triple: Triple, ontology: Ontology) -> str:
    form = ontology.sentence(Triple(subject=":NAME", relation=triple["relation"], object=":VALUE"))
    return (
        "This fact is drawn in the graph, and its sentence must say what is drawn. "
        f"Write it as “{form.replace(':VALUE', 'VALUE')}”, or retire it and add a plain entry."
    )


def steers(step: Step) -> bool:
    """Says whether the entry is served as a rule, an identity or a skill, before the step or after it."""
    sides = [step.content, *([content_of(step.entry)] if step.entry else [])]
    return any(served_as(side["kind"], side["key"]) in STEERING for side in sides)


def facts_in_slot(scope: Scope, triple: Triple, subject: str | None) -> list[Entry]:
    """Returns the live typed facts with this triple's subject and relation."""
    same_relation = (
        scope.entries.live().filter(triple__relation=triple["relation"], subject=subject).select_related("writer")
    )
    return [entry for entry in same_relation if entry.triple and slot_of(entry.triple) == slot_of(triple)]


class _Rules:
    def __init__(self, scope: Scope, steps: Sequence[Step], actor: Actor) -> None:
        self.scope, self.steps, self.actor = scope, steps, actor
        self._values: dict[tuple[str, ...], Triple] = {}

    def faults_in(self, step: Step) -> Iterator[Fault]:
        if step.entry and not may_see(step.entry, self.actor, Subjects.ANY):
            raise NotFound("entry")
        if not step.retire:
            yield from self._in_content(step)

    def _in_content(self, step: Step) -> Iterator[Fault]:
        new, old = step.content, content_of(step.entry) if step.entry else None
        is_new_text = old is None or (old["text"], old["kind"]) != (new["text"], new["kind"])
        if is_new_text and (fault := fault_in_text(new["text"], new["kind"])):
            yield "text", fault
        if new["kind"] == Kind.FILE and not is_path(new["key"]):
            yield "key", "A file's key is its path, such as notes/plan.md: relative, with / and no '..'."
        yield from self._subject(new, old)
        yield from self._overrides(step, new, old)
        yield from self._episode(new, old)
        yield from self._board(step, new, old)
        if old is None or not same_content(old, old | {"data": new["data"], "kind": new["kind"]}):
            yield from self._data(new)
        if new["triple"] and new["triple"] != (old and old["triple"]):
            yield from self._triple(new)
        if new["triple"] and not self._says_its_triple(step, new, old):
            yield "text", unclear_sentence(new["triple"], self._ontology)
        if old and rank_of(schema_version_of(new["text"])) < rank_of(was := schema_version_of(old["text"])):
            detail = f"Its schema_version is {was}, and a write cannot lower or drop that. Update whatever wrote this."
            raise Conflict("schema_version_lowered", detail, schema_version=was)
        if not set(new["derived_from"]) - set(old["derived_from"] if old else ()) <= self._known_source_ids:
            yield "derived_from", "Must be the ids of entries."

    def _subject(self, new: dict[str, Any], old: dict[str, Any] | None) -> Iterator[Fault]:
        named = (new["subject"], new["purpose"])
        if old and named != (old["subject"], old["purpose"]):
            yield "subject", "An entry's subject and purpose are set by its first write. Add another entry."
        elif all(named):
            self.actor.remembered(f"may write {named}", lambda: require_basis(About(*named), self.actor))
        elif any(named):
            yield "purpose" if new["subject"] else "subject", "A subject and a purpose are given together."
        if any(self._about.get(each) not in (None, named) for each in (*new["derived_from"], new["corrects"])):
            yield "subject", "It comes from an entry about a subject, so give that entry's subject and purpose."

    def _overrides(self, step: Step, new: dict[str, Any], old: dict[str, Any] | None) -> Iterator[Fault]:
        is_new = old is None or any(old[name] != new[name] for name in ("overrides", "applies"))
        if not (new["overrides"] and is_new) or new["overrides"] in self._imported_ids:
            return
        general = self.scope.entries.filter(id=new["overrides"]).first()
        if general is None or general == step.entry or not may_see(general, self.actor, Subjects.ANY):
            yield "overrides", f"Must be the id of another entry in {self.scope}."
        elif not is_narrower(new["applies"], general.applies):
            yield "applies", "An entry that overrides another must apply in only some of the places where that does."

    def _episode(self, new: dict[str, Any], old: dict[str, Any] | None) -> Iterator[Fault]:
        if old and Kind.EPISODE in (old["kind"], new["kind"]) and not same_content(old, new | self._editable(old)):
            raise Conflict("append_only", "The journal is append-only. Add an episode that corrects this one.")
        if new["kind"] != Kind.EPISODE:
            yield from ((name, "Only an episode has this.") for name in ("day", "corrects") if new[name])
        elif old is None:
            if looks_like_transcript(new["text"]):
                yield "text", TRANSCRIPT
            if new["day"] and (new["day"] - tenant_today()).days > 1:  # a day's grace for the writer's time zone
                yield "day", "Must not be in the future."
            if (
                new["corrects"]
                and new["corrects"] not in self._imported_ids
                and not self.scope.entries.filter(id=new["corrects"], kind=Kind.EPISODE).exists()
            ):
                yield "corrects", f"Must be the id of an episode in {self.scope}."

    def _editable(self, old: dict[str, Any]) -> dict[str, Any]:
        """Returns the fields of an episode that the actor may change: a person may pin it or set its expiry."""
        return {name: old[name] for name in ("pinned", "expires_at") if self.actor.is_person}

    def _board(self, step: Step, new: dict[str, Any], old: dict[str, Any] | None) -> Iterator[Fault]:
        if self.scope.level != Level.BOARD:
            yield from ((name, "Only an entry of a board has this.") for name in ("merge", "audience") if new[name])
            return
        if steers(step):
            yield "kind", "A board holds no rules, identity or skills. Propose those for a workflow scope."
        if old is None:
            yield from self._audience(new["audience"])
        else:
            fixed = ("merge", "audience", *(["key"] if old["merge"] else []))
            yield from ((name, "It is set by the first write.") for name in fixed if new[name] != old[name])
        if new["merge"] and not new["key"]:
            yield "key", "A merge rule belongs to a key; give one."
        values = new["data"] if isinstance(new["data"], list) else [None]
        if new["merge"] == Merge.UNION and not all(isinstance(each, str) for each in values):
            yield "data", "A set is a list of strings."
        elif old and not _only_adds(old, new):
            rule = Merge(old["merge"]).label
            raise Conflict("merge_rule", f"That key merges by {rule}, so a write only adds. To start again, retire it.")

    def _audience(self, handles: list[str]) -> Iterator[Fault]:
        if not handles:
            return
        members = Principal.objects.filter(id__in={*reader_ids(self.scope), *(each.id for each in self.scope.readers)})
        if not set(handles) <= set(members.values_list("handle", flat=True)):
            yield "audience", f"Must name only members of {self.scope}."
        elif self.actor.handles.isdisjoint(handles):
            yield "audience", "Must include you."

    def _data(self, new: dict[str, Any]) -> Iterator[Fault]:
        is_handoff = new["kind"] == Kind.HANDOFF and isinstance(new["data"], dict) and set(new["data"]) <= HANDOFF_PARTS
        if self.scope.schema and new["data"] is not None and not is_handoff:
            yield from (("data", each) for each in schemas.faults_in(new["data"], self.scope.schema))

    def _triple(self, new: dict[str, Any]) -> Iterator[Fault]:
        triple = new["triple"]
        if new["kind"] != Kind.FACT:
            yield "triple", "Only a fact has this."
        elif fault := self._ontology.fault_in(triple):
            yield f"triple.{fault[0]}", fault[1]
        elif self._ontology.is_single(triple["relation"]):
            earlier = self._values.setdefault((*slot_of(triple), in_words(new["applies"])), triple)
            if not same_value(earlier, triple):
                yield "triple.object", "The relation takes one value, and an earlier change gives another."

    def _says_its_triple(self, step: Step, new: dict[str, Any], old: dict[str, Any] | None) -> bool:
        text, triple = new["text"], new["triple"]
        if self._ontology.fault_in(triple) or (old is None and claims_in(new["origin"])):
            return True  # what another memgov exported comes in whole, and its review points out any that disagree
        if old and old["triple"] and (old["text"] == text or not step.gives_triple):
            is_untouched = (old["text"], old["triple"]) == (text, triple)
            return is_untouched or triple_after(old["triple"], old["text"], text, self._ontology) == triple
        return not contradicts(text, triple, self._ontology)

    @cached_property
    def _ontology(self) -> Ontology:
        return setup.ontology()

    @cached_property
    def _known_source_ids(self) -> set[str]:
        return self._imported_ids | set(self._about)

    @cached_property
    def _about(self) -> dict[str, About | None]:
        """Maps each entry that the steps derive from or correct to its subject and purpose."""
        named = {
            each for step in self.steps for each in (*step.content["derived_from"], step.content["corrects"]) if each
        }
        origins = Entry.objects.filter(id__in=named).only("subject", "purpose") if named else ()
        return {str(each.id): about_of(each) for each in origins}

    @cached_property
    def _imported_ids(self) -> set[str]:
        """Returns the ids that these entries had in another memgov, by which they may refer to each other."""
        return {was["id"] for step in self.steps if "id" in (was := claims_in(step.content["origin"]))}


def _only_adds(old: dict[str, Any], new: dict[str, Any]) -> bool:
    if old["merge"] == Merge.UNION:
        return set(old["data"]) <= set(new["data"]) and all(
            each in new["text"] for each in new["data"] if each in old["text"] or each not in old["data"]
        )
    return old["merge"] != Merge.APPEND or bool(new["text"].startswith(old["text"]))
