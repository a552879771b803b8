"""Builds an agent's context, adding the one part that the gateway cannot know: its session's undecided cards."""

from collections.abc import Iterator
from typing import Annotated

from pydantic import Field, StrictBool, StrictInt

from corrections.cards.withholding import Withheld
from corrections.models import UNDECIDED
from corrections.queries import cards
from corrections.queries.subjects import subjects_of
from corrections.replay.trials import overlays_for
from memgov.core.errors import Invalid
from memgov.gateway.context.build import DEFAULT_BUDGET, Context, build_context
from memgov.gateway.context.gather import Gatherer, Unconfirmed
from memgov.gateway.index import indexes_of
from memgov.gateway.questions import to_keep
from memgov.gateway.recall import trials_in
from memgov.gateway.replay_view import ReplayView
from memgov.gateway.visibility import access_scopes
from memgov.store.conditions import Where
from memgov.store.content import Key, Naming, Text
from memgov.store.models import Level, Scope, Session
from memgov.store.queries import versions_at
from memgov.store.sessions.access import Binding, UseCase, access_session
from memgov.store.subjects import SubjectAccess, subject_access_for
from memgov.tenancy.actor import Actor

QUOTED_CHARS = 200


class ContextRequest(Naming):
    budget_tokens: Annotated[StrictInt, Field(ge=1, lt=2**31)] = DEFAULT_BUDGET
    query: Text | None = None
    scopes: Annotated[list[str], Field(min_length=1, max_length=200)] | None = None
    where: Where | None = None
    task: Key | None = None
    session: str | None = None
    use_case: UseCase | None = None
    rerank: StrictBool | None = None
    cut_to_fit: StrictBool = Field(False, description="Leave out identity and pinned entries, if they do not fit.")


def context_for(asked: ContextRequest, *, actor: Actor) -> Context:
    scopes = access_scopes(asked.scopes, actor=actor)
    if actor.is_person and asked.scopes is None:  # an owner reads their agents' scopes, but is none of those agents
        scopes = [scope for scope in scopes if scope.level != Level.AGENT]
    session, unconfirmed, subject_access = None, [], subject_access_for(asked, actor=actor)
    if asked.session is not None:
        session = access_session(asked.session, Binding(use_case=asked.use_case, subject=asked.subject), actor=actor)
        unconfirmed = list(_unconfirmed(session, scopes, subject_access, actor))
    indexes = indexes_of(scopes, trials := overlays_for(actor))
    subject = asked.subject or (session.subject.ref if session and session.subject else None)
    kept = to_keep(asked.query, subject, scopes, subject_access)
    gatherer = Gatherer(
        indexes, actor, asked.query, asked.task, session, unconfirmed, subject_access, asked.rerank, asked.where
    )
    return build_context(
        gatherer, asked.budget_tokens, cut_to_fit=asked.cut_to_fit, trials=trials_in(scopes, trials), **kept
    )


def context_in_replay(replay_view: ReplayView, asked: ContextRequest, *, actor: Actor) -> Context:
    if asked.session is not None:
        raise Invalid.field("session", "A replay's token has no sessions.")
    indexes, subject_access = replay_view.indexes(asked.scopes), replay_view.subject_access_for(asked, actor=actor)
    gatherer = Gatherer(
        indexes, actor, asked.query, asked.task, subject_access=subject_access, rerank=asked.rerank, where=asked.where
    )
    return build_context(gatherer, asked.budget_tokens, cut_to_fit=asked.cut_to_fit)


def _unconfirmed(
    session: Session, scopes: list[Scope], subject_access: SubjectAccess, actor: Actor
) -> Iterator[Unconfirmed]:
    named = cards().filter(sessions__contains=[session.id], state__in=UNDECIDED, scope__in=scopes)
    withheld = Withheld.from_actor(actor)
    abouts = subjects_of(named.values_list("id", flat=True))
    for card in named.order_by("created_at"):
        if card.current.is_early or withheld.has_card(card) or not abouts[card.id] <= subject_access.about:
            continue
        changes = card.current.changes
        earlier = versions_at((each["entry"], each["version"]) for each in changes if "entry" in each)
        for change in changes:
            old = earlier[change["entry"], change["version"]].text[:QUOTED_CHARS] if "entry" in change else None
            if change["action"] == "retire":
                text = f"No longer holds: {old}"
            elif "text" in change:
                text = f"{change['text']}\nIn place of: {old}" if old else change["text"]
            else:
                continue
            yield Unconfirmed(card.id, card.scope.address, session.agent.handle, card.current.created_at, text)
