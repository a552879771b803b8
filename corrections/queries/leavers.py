"""Finds the scopes, agents, teams and cards that a deactivated person answered for."""

from collections import Counter
from dataclasses import dataclass

from django.db.models import Q, QuerySet
from django.utils.text import get_text_list

from corrections.models import UNDECIDED, Card, State
from corrections.queries.quorum import Quorum
from memgov.store.models import GOVERNED, Grant, Scope
from memgov.store.queries import approving_people
from memgov.tenancy.models import Principal
from memgov.tenancy.queries import current_tenant
from memgov.tenancy.sign_in_policy import sign_in_of


@dataclass(frozen=True)
class Duty:
    name: str  # a scope's address, agent/HANDLE or team/HANDLE
    of: Scope | Principal
    description: str
    is_providers: bool = False  # a team that only the identity provider fills


def duties_of(leaver: Principal) -> list[Duty]:
    duties = [Duty(each.address, each, f"They were {_parts_in(each, leaver)}.") for each in _scopes_naming(leaver)]
    owned = "They owned this agent. Its new owner reads its memory, and the people whom it acts for are told."
    duties += [Duty(f"agent/{each.handle}", each, owned) for each in _agents_of(leaver)]
    policy = sign_in_of(current_tenant())
    for team in leaver.teams.filter(is_active=True).order_by("handle"):
        if short := [scope.address for scope in _scopes_naming(team) if _is_short(team, scope)]:
            description = f"Without them, this team has too few people for {', '.join(short)}."
            duties.append(Duty(f"team/{team.handle}", team, description, policy.manages(team)))
    return duties


def _agents_of(leaver: Principal) -> QuerySet[Principal]:
    return leaver.agents.filter(is_active=True).order_by("handle")


def _scopes_naming(principal: Principal) -> QuerySet[Scope]:
    grants = Grant.objects.filter(principal=principal).exclude(right=Grant.Right.READ)
    named = Q(writer=principal) | Q(rollback_owner=principal) | Q(id__in=grants.values("scope"))
    return Scope.objects.filter(named, level__in=GOVERNED, is_active=True).order_by("level", "name")


def _parts_in(scope: Scope, person: Principal) -> str:
    parts = {
        "an approver": person in scope.approvers,
        "the writer": person.id == scope.writer_id,
        "the rollback owner": person.id == scope.rollback_owner_id,
        "on call": person in scope.on_call,
    }
    return get_text_list([part for part, held in parts.items() if held], "and")


def _is_short(team: Principal, scope: Scope) -> bool:
    if not team.members.filter(kind=Principal.Kind.PERSON, is_active=True).exists():
        return True
    return team in scope.approvers and (
        len(approving_people(scope)) < scope.quorum
        or any(Quorum(card).shortage for card in scope.cards.filter(state=State.OPEN))
    )


def cards_held_by(leaver: Principal) -> QuerySet[Card]:
    """Returns the cards that wait on the person themselves, whoever takes over their scopes."""
    theirs = Q(claimed_by=leaver) | Q(publish_asked_by=leaver) | Q(scope__holder=leaver)
    theirs |= Q(sent_back=True) & (Q(proposer=leaver) | Q(proposed_for=leaver))
    return Card.objects.filter(theirs, state__in=UNDECIDED, scope__is_active=True)


def cards_by_scope(leaver: Principal) -> list[tuple[str, int]]:
    """Counts the cards that wait on them in each scope. An admin may not read these, so gets only the numbers."""
    approved = Grant.objects.filter(principal=leaver, right=Grant.Right.APPROVE).values("scope")
    waits = Q(id__in=cards_held_by(leaver)) | Q(scope__holder__in=_agents_of(leaver))
    waits |= Q(scope__in=approved, state__in=[State.INCOMPLETE, State.OPEN])
    waits |= Q(scope__writer=leaver, state=State.READY)
    waiting = Card.objects.filter(waits, state__in=UNDECIDED, scope__is_active=True)
    return sorted(Counter("/".join(each) for each in waiting.values_list("scope__level", "scope__name")).items())


def leavers_waited_on() -> list[Principal]:
    """Returns the deactivated people who have something left to hand on."""
    scopes, waiting = Scope.objects.filter(is_active=True), Card.objects.filter(state__in=UNDECIDED)
    governed, grants = scopes.filter(level__in=GOVERNED), Grant.objects.exclude(right=Grant.Right.READ)
    named = [
        governed.values("writer"),
        governed.values("rollback_owner"),
        grants.values("principal"),
        Principal.objects.filter(kind=Principal.Kind.AGENT, is_active=True).values("owner"),
        *(waiting.values(each) for each in ("claimed_by", "publish_asked_by", "scope__holder")),
        *(waiting.filter(sent_back=True).values(each) for each in ("proposer", "proposed_for")),
    ]
    leavers = Principal.objects.filter(kind=Principal.Kind.PERSON, is_active=False).order_by("handle")
    likely = leavers.filter(Q(*(("id__in", each) for each in named), _connector=Q.OR))
    return [each for each in likely if duties_of(each) or cards_by_scope(each)]
