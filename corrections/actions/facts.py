from dataclasses import replace

from corrections.actions.write import Written, write_entry
from corrections.cards.proposals import Evidence
from memgov.core.inputs import parse
from memgov.gateway.graph import other_values
from memgov.gateway.visibility import scope_or_own
from memgov.store import setup
from memgov.store.content import Add, Text
from memgov.store.triples import Name, Triple
from memgov.tenancy.actor import Actor
from memgov.tenancy.specs import Handle


class NewFact(Evidence):
    scope: str | None = None
    subject: Name
    relation: Handle
    object: Name
    text: Text | None = None


def add_fact(fact: NewFact, *, actor: Actor) -> Written:
    scope = scope_or_own(fact.scope, actor=actor)
    triple = Triple(subject=fact.subject, relation=fact.relation, object=fact.object)
    change = parse(Add, {"action": "add", "triple": triple, "text": fact.text or setup.ontology().sentence(triple)})
    written = write_entry(scope, change, fact.evidence(), actor=actor)
    if elsewhere := sorted({each.scope.address for each in other_values(triple, actor=actor) if each.scope != scope}):
        warning = f"This relation takes one value, and another is given in {', '.join(elsewhere)}."
        return replace(written, notice=f"{written.notice or ''} {warning}".strip(), warns=True)
    return written
