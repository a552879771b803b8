from dataclasses import dataclass

from memgov.core.errors import Invalid
from memgov.gateway.lens import Lens
from memgov.gateway.manifests import leave_manifest
from memgov.gateway.models import Manifest
from memgov.gateway.ranking import Question, Ranking, rank
from memgov.gateway.search import Search
from memgov.gateway.shelves import Shelf, shelf_as_of, shelf_of
from memgov.gateway.visibility import access_scopes, scopes_shared_with
from memgov.store import embedder
from memgov.store.models import Scope
from memgov.store.subjects import Admission, admission_for
from memgov.tenancy.actor import Actor
from memgov.tenancy.models import Principal


@dataclass(frozen=True)
class Recalled:
    ranking: Ranking
    manifest: Manifest
    keyword_only: str | None  # why meaning was not compared, if it was not
    admission: Admission


def recall(search: Search, *, actor: Actor) -> Recalled:
    return _recall_from(access_scopes(search.scopes, actor=actor), search, actor)


def recall_as(agent: Principal | None, search: Search, *, actor: Actor) -> tuple[Recalled, list[Scope], int]:
    """What an agent would get, from the scopes that the actor reads too. Returns those, and a count of the others."""
    scopes, hidden = scopes_shared_with(agent, actor=actor)
    return _recall_from(scopes, search, actor), scopes, hidden


def _recall_from(scopes: list[Scope], search: Search, actor: Actor) -> Recalled:
    model = embedder.current()
    shelves = [shelf_as_of(scope, search.as_of, model) if search.as_of else shelf_of(scope, model) for scope in scopes]
    return _serve(shelves, search, admission_for(search, actor=actor), actor)


def recall_through(lens: Lens, search: Search, *, actor: Actor) -> Recalled:
    if search.as_of:
        raise Invalid.field("as_of", "A replay's token reads only the present.")
    return _serve(lens.shelves(search.scopes), search, lens.admission_for(search, actor=actor), actor)


def _serve(shelves: list[Shelf], search: Search, admission: Admission, actor: Actor) -> Recalled:
    question = Question(search.query)
    ranking = rank(shelves, question, search, admission=admission, actor=actor)
    manifest = leave_manifest([hit.entry for hit in ranking.hits], actor=actor)
    return Recalled(ranking, manifest, _why_keyword_only() if question.vector is None else None, admission)


def _why_keyword_only() -> str:
    cause = {
        "off": "The embedding model is off",
        "failed": "The embedding model could not be loaded",
    }.get(embedder.state(), "The embedding model does not know this query's script")
    return f"{cause}, so this is a keyword search."
