from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any
from uuid import UUID

from memgov.core.errors import Invalid
from memgov.gateway.index import Overlay, ScopeIndex, indexes_of
from memgov.gateway.manifests import record_manifest
from memgov.gateway.models import Manifest
from memgov.gateway.question import Question
from memgov.gateway.questions import to_keep
from memgov.gateway.ranking import Ranking, rank
from memgov.gateway.replay_view import ReplayView
from memgov.gateway.search import Search
from memgov.gateway.visibility import access_scopes
from memgov.store import embedder
from memgov.store.models import Scope
from memgov.store.subjects import SubjectAccess, subject_access_for
from memgov.tenancy.actor import Actor


@dataclass(frozen=True)
class Recalled:
    ranking: Ranking
    manifest: Manifest
    keyword_only: str | None  # why meaning was not compared, if it was not
    subject_access: SubjectAccess


def recall(search: Search, *, trials: Sequence[Overlay] = (), actor: Actor) -> Recalled:
    scopes, subject_access = access_scopes(search.scopes, actor=actor), subject_access_for(search, actor=actor)
    trials = () if search.as_of else trials
    kept = {} if search.as_of else to_keep(search.query, search.subject, scopes, subject_access)
    indexes = indexes_of(scopes, trials, search.as_of)
    return _serve(indexes, search, subject_access, actor, trials=trials_in(scopes, trials), **kept)


def trials_in(scopes: Sequence[Scope], trials: Sequence[Overlay]) -> list[UUID]:
    return [each.trial_of for each in trials if each.trial_of and any(scope.id == each.scope_id for scope in scopes)]


def recall_in_replay(replay_view: ReplayView, search: Search, *, actor: Actor) -> Recalled:
    if search.as_of:
        raise Invalid.field("as_of", "A replay's token reads only the present.")
    return _serve(
        replay_view.indexes(search.scopes), search, replay_view.subject_access_for(search, actor=actor), actor
    )


def _serve(
    indexes: list[ScopeIndex], search: Search, subject_access: SubjectAccess, actor: Actor, **kept: Any
) -> Recalled:
    question = Question(search.query)
    ranking = rank(indexes, question, search, subject_access=subject_access, actor=actor)
    manifest = record_manifest([hit.entry for hit in ranking.hits], actor=actor, limit=search.limit, **kept)
    return Recalled(ranking, manifest, None if ranking.by_meaning else _why_keyword_only(question), subject_access)


def _why_keyword_only(question: Question) -> str:
    if question.vector is not None:
        return "A scope is being indexed for a new embedding model, so this is a keyword search."
    cause = {
        "off": "The embedding model is off",
        "failed": "The embedding model could not be loaded",
    }.get(embedder.state(), "The embedding model does not know this query's script")
    return f"{cause}, so this is a keyword search."
