from collections import Counter
from dataclasses import dataclass
from typing import Any

from memgov.core.errors import Invalid
from memgov.gateway.lens import Lens
from memgov.gateway.manifests import leave_manifest
from memgov.gateway.models import Manifest
from memgov.gateway.ranking import Question, Ranking, Search, rank
from memgov.gateway.shelves import Shelf, shelf_as_of, shelf_of
from memgov.gateway.visibility import access_scopes, scopes_shared_with
from memgov.store import embedder, reranker
from memgov.store.models import Scope
from memgov.store.subjects import Admission, admission_for
from memgov.tenancy.actor import Actor
from memgov.tenancy.models import Principal

RERANKED, RERANKER_WEIGHT = 40, 0.05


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
    wider = search.model_copy(update={"limit": max(search.limit, RERANKED)}) if search.rerank else search
    ranking = rank(shelves, question, wider, admission=admission, actor=actor)
    ranking = _reranked(ranking, search) if search.rerank else ranking
    manifest = leave_manifest([hit.entry for hit in ranking.hits], actor=actor)
    return Recalled(ranking, manifest, _why_keyword_only() if question.vector is None else None, admission)


def _reranked(ranking: Ranking, search: Search) -> Ranking:
    """The order changes and the scores do not, so that min_score means the same."""
    model, best = reranker.configured(), ranking.hits[:RERANKED]
    judged: Any = model.scores(search.query, [hit.entry.text for hit in best]) if best else []
    pairs = sorted(zip(best, judged, strict=True), key=lambda pair: -pair[0].score - RERANKER_WEIGHT * pair[1])
    hits = [*(hit for hit, _ in pairs), *ranking.hits[RERANKED:]]
    return Ranking(hits[: search.limit], ranking.omitted + Counter(over_limit=len(hits[search.limit :])))


def _why_keyword_only() -> str:
    cause = {
        "off": "The embedding model is off",
        "failed": "The embedding model could not be loaded",
    }.get(embedder.state(), "The embedding model does not know this query's script")
    return f"{cause}, so this is a keyword search."
