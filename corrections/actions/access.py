"""Lets a second admin or a compliance officer agree to, or refuse, what an admin has asked for themselves."""

from uuid import UUID

from django.db import transaction
from django.db.models import QuerySet

from audit.actions import record
from corrections.actions.leavers import give_duty
from corrections.actions.scopes import change_policy
from memgov.core import jobs
from memgov.core.errors import NotFound
from memgov.core.links import console_path
from memgov.notify.inbox import clear_notices, send_notice
from memgov.store.actions.scopes import lock_scope
from memgov.store.policy import policy_of
from memgov.store.queries import scope_at
from memgov.tenancy.access import Of, State, note_wider_access, requests
from memgov.tenancy.actions.principals import RECHECK_CARDS
from memgov.tenancy.actions.tenants import lock_tenant
from memgov.tenancy.actor import Actor
from memgov.tenancy.models import AccessChange, Role
from memgov.tenancy.stops import record_stops


def requests_waiting_for(actor: Actor) -> QuerySet[AccessChange]:
    may_answer = actor.has_role(Role.ADMIN, Role.COMPLIANCE)
    return requests().exclude(by=actor.id).order_by("created_at") if may_answer else AccessChange.objects.none()


def asked_for(request: AccessChange) -> str:
    """Says what is asked for, in words that can follow "asks"."""
    names, principal = request.names, request.principal
    if request.of == Of.ROLES:
        return f"for the {' and '.join(names)} role"
    if request.of == Of.TEAM:
        return f"to join the team {principal}"
    if request.of == Of.APPROVERS:
        return f"to approve {names[0]}, whose approvers would then be {', '.join(names[1:])}"
    if request.of == Of.HANDOVER:
        taker = "themselves" if names[1] == request.by.handle else f"{names[1]}, who has never signed in"
        opens = ". An agent's owner reads its memory" * names[0].startswith("agent/")
        return f"to hand {names[0]} on from {principal}, who has left, to {taker}{opens}"
    if request.of == Of.INVITATION:
        return f"to invite {principal} again, with a link that signs in as them, since they have no password"
    return f"for a token of {principal}, which reads the memory of the people it acts for"


@transaction.atomic
def answer_request(request_id: UUID, *, agrees: bool, actor: Actor) -> None:
    lock_tenant()
    if (request := requests_waiting_for(actor).filter(id=request_id).first()) is None:
        raise NotFound("request")
    action, said = ("access.agreed", "agreed to") if agrees else ("access.refused", "refused")
    record(action, request.principal, actor=actor, request=request.id, of=request.of, names=request.names)
    clear_notices(console_path("index"), topic_prefix=f"access:{request.id}")
    message = f"{actor.principal} {said} your request {asked_for(request)}."
    if agrees and request.of in (Of.TOKEN, Of.INVITATION):
        AccessChange.objects.filter(id=request.id).update(state=State.AGREED)
        message += " You can make it now."
    else:
        AccessChange.objects.filter(id=request.id).delete()
        if agrees:
            _grant(request)
    pages = {Of.TOKEN: request.principal.agent_path, Of.INVITATION: console_path("principal", request.principal_id)}
    path = pages.get(Of(request.of), "")
    send_notice([request.by], message, topic=f"answered:{request.id}", path=path)


def _grant(request: AccessChange) -> None:
    principal, asker = request.principal, Actor(request.by)
    if request.of == Of.HANDOVER:
        give_duty(principal, request.names[0], request.names[1], actor=asker)
        return
    if request.of == Of.APPROVERS:
        scope = lock_scope(scope_at(request.names[0]).id)
        change_policy(scope, policy_of(scope) | {"approvers": request.names[1:]}, actor=asker)
        return
    if request.of == Of.ROLES:
        principal.roles = sorted({*principal.roles, *request.names})
        principal.save(update_fields=["roles"])
        added = {"roles": request.names}
        record("principal.changed", principal, actor=asker, changed=["roles"], roles=principal.roles, added=added)
    else:
        principal.members.add(request.by)
        members = list(principal.members.values_list("id", flat=True))
        added = {"members": [request.by.handle]}
        record("principal.changed", principal, actor=asker, changed=["members"], members=members, added=added)
        jobs.enqueue(RECHECK_CARDS, principal.id)
    record_stops(principal)
    note_wider_access(Of(request.of), principal, request.names, actor=asker)
