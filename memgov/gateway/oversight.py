"""Decides who may look at what an agent is served: by reading as it, or from the manifests of its reads."""

from uuid import UUID

from django.db.models import Q, QuerySet

from memgov.core.errors import Forbidden, Invalid, NotFound
from memgov.core.inputs import parse_id
from memgov.gateway.models import Manifest
from memgov.gateway.readers import may_trace
from memgov.store.models import GOVERNED, Grant, Scope
from memgov.store.queries import readable_scopes, scopes_answered_for_by
from memgov.tenancy.actor import Actor
from memgov.tenancy.models import Mode, Principal
from memgov.tenancy.queries import expand_teams, manages_agent, users_of


def _reading(scopes: QuerySet[Scope]) -> Q:
    grants = Grant.objects.filter(scope__in=scopes, right=Grant.Right.READ)
    return Q(id__in=expand_teams(grants.values_list("principal", flat=True)))


def agents_open_to(actor: Actor) -> QuerySet[Principal]:
    """Returns the agents that a person may read as: those that they own, use or share a scope with."""
    agents = Principal.objects.filter(kind=Principal.Kind.AGENT, is_active=True).order_by("handle")
    if actor.is_admin or actor.is_compliance:
        return agents
    related = Q(owner=actor.id) | Q(acts_for__in=actor.identities) | _reading(readable_scopes(actor))
    return agents.filter(related).distinct()


def usual_agent(actor: Actor) -> str:
    """Returns the handle of the agent that a person most likely means: one that reads their rules, or their own."""
    handles = agents_open_to(actor).values_list("handle", flat=True)
    reading = handles.filter(_reading(scopes_answered_for_by(actor).filter(level__in=GOVERNED)))
    choices = (reading.filter(owner=actor.id), reading, handles.filter(owner=actor.id), handles)
    return next(filter(None, (each.first() for each in choices)), "")


def answers_for_agent(agent: Principal, actor: Actor) -> bool:
    """Says whether a person manages an agent, is in compliance, or answers for a scope that the agent reads."""
    if manages_agent(agent, actor=actor) or actor.is_compliance:
        return True
    return Principal.objects.filter(_reading(scopes_answered_for_by(actor)), id=agent.id).exists()


def acting_as(agent: Principal, user: str = "", mode: str = Mode.MAIN, *, actor: Actor) -> Actor:
    """Returns the actor that the agent's own call for `user` would have. Show the viewer only what they may open."""
    if not agents_open_to(actor).filter(id=agent.id).exists():
        raise NotFound("agent")
    if not user:
        return Actor(agent, mode=mode)
    if user != actor.principal.handle and not answers_for_agent(agent, actor):
        raise Forbidden(
            "not_answerable", f"Only those who answer for {agent} or its scopes can read it for somebody else."
        )
    person = users_of(agent).filter(handle=user).first()
    if person is None and agent.acts_for_anyone:
        person = Principal.objects.filter(handle=user, kind=Principal.Kind.EXTERNAL, is_active=True).first()
    if person is None:
        raise Invalid.field("user", f"{agent} acts for nobody with that handle.")
    return Actor(agent, person, mode)


def access_traced_read(manifest_id: str | UUID, *, actor: Actor) -> Manifest:
    """Returns a read to its reader and user, and to those who answer for its agent or for anything that it served."""
    found = Manifest.objects.select_related("reader", "user").filter(id=parse_id(manifest_id, "manifest"))
    manifest = found.first()
    if manifest is None:
        raise NotFound("manifest")
    is_open = (
        actor.id in (manifest.reader_id, manifest.user_id)
        or (manifest.reader.kind == Principal.Kind.AGENT and answers_for_agent(manifest.reader, actor))
        or any(may_trace(each, actor=actor) for each in Scope.objects.filter(entries__in=manifest.entries).distinct())
    )
    if not is_open:
        raise NotFound("manifest")
    return manifest
