"""Hands on what a deactivated person answered for."""

from collections.abc import Mapping

from django.db import transaction

from audit.actions import record
from corrections.actions.scopes import change_policy
from corrections.cards import lifecycle, notifications, stranded
from corrections.models import UNDECIDED, State
from corrections.queries import cards
from corrections.queries.leavers import Duty, cards_held_by, duties_of
from memgov.core.errors import Conflict, Invalid
from memgov.core.locks import lock
from memgov.notify.inbox import send_notice
from memgov.store.actions.scopes import lock_scope, lock_scopes
from memgov.store.models import Scope
from memgov.store.policy import policy_of
from memgov.store.queries import approving_people
from memgov.tenancy.access import Of, ask_second_person, needs_second_person
from memgov.tenancy.actions.principals import replace_owner, save_team
from memgov.tenancy.actions.tenants import lock_tenant
from memgov.tenancy.actor import Actor
from memgov.tenancy.models import Principal
from memgov.tenancy.queries import named
from memgov.tenancy.specs import TeamSpec

Kind = Principal.Kind


@transaction.atomic
def hand_on(leaver: Principal, successors: Mapping[str, str], *, actor: Actor) -> list[str]:
    """Gives each named duty to the person with that handle, and frees the leaver's cards.

    Returns the duties that wait for a second person.
    """
    actor.require_admin()
    duties, waiting = _lock_duties(leaver), []
    for name, handle in successors.items():
        duty, successor = _checked(duties, name, handle)
        # An admin can make the sign-in link of somebody who has never signed in, and so be them.
        could_be_actor = successor.id == actor.id or (name.startswith("agent/") and not successor.last_login)
        if could_be_actor and needs_second_person(actor):
            ask_second_person(Of.HANDOVER, leaver, [name, handle], actor=actor)
            waiting.append(name)
        else:
            _give(leaver, duty, successor, actor)
    _free_cards(leaver, actor)
    stranded.clear_settled_leavers()
    return waiting


def give_duty(leaver: Principal, name: str, handle: str, *, actor: Actor) -> None:
    """Hands on one duty to which a second person has agreed, if it is still there to be handed on."""
    _give(leaver, *_checked(_lock_duties(leaver), name, handle), actor)
    stranded.clear_settled_leavers()


def _lock_duties(leaver: Principal) -> dict[str, Duty]:
    lock_tenant()
    leaver.refresh_from_db()
    if leaver.kind != Kind.PERSON or leaver.is_active:
        raise Conflict("not_deactivated", "Only the duties of a deactivated person are handed on.")
    duties = duties_of(leaver)
    ids = [each.of.id for each in duties]
    lock(Principal.objects.all(), [leaver.id, *(each.of.id for each in duties if isinstance(each.of, Principal))])
    scopes = Scope.objects.filter(id__in=ids) | Scope.objects.filter(holder__in=ids)
    lock_scopes({*scopes.values_list("id", flat=True), *cards_held_by(leaver).values_list("scope", flat=True)})
    return {each.name: each for each in duties}


def _checked(duties: Mapping[str, Duty], name: str, handle: str) -> tuple[Duty, Principal]:
    if name not in duties or duties[name].is_providers:
        raise Conflict("not_theirs", f"{name} is no longer theirs to hand on.")
    (successor,) = named([handle], kinds=[Kind.PERSON], field=name)
    if not successor.is_active:
        raise Invalid.field(name, f"{handle} is deactivated too. Choose somebody else.")
    return duties[name], successor


def _give(leaver: Principal, duty: Duty, successor: Principal, actor: Actor) -> None:
    if isinstance(duty.of, Scope):
        _give_scope(lock_scope(duty.of.id), leaver, successor, actor)
        scopes = Scope.objects.filter(id=duty.of.id)
    elif duty.of.kind == Kind.AGENT:
        replace_owner(duty.of, successor, actor=actor)
        scopes = Scope.objects.filter(holder=duty.of)
    else:
        _give_place_in_team(duty, successor, actor)
        scopes = Scope.objects.none()  # they are not locked, and `save_team` has their cards checked again
    leaver.successors[duty.name] = successor.handle
    leaver.save(update_fields=["successors"])
    record("principal.handed_on", leaver, actor=actor, duty=duty.of.id, to=successor.id)
    message = f"{actor.principal} handed {duty.name} on to you from {leaver.handle}. {duty.description}"
    send_notice({successor} - {actor.principal}, message, topic=f"handed-on:{duty.of.id}")
    for card in cards().filter(scope__in=scopes, state__in=UNDECIDED):
        notifications.tell_again(card)


def _give_scope(scope: Scope, leaver: Principal, successor: Principal, actor: Actor) -> None:
    approving = approving_people(scope)
    if leaver in scope.approvers and successor in approving and len(approving) < scope.quorum:
        detail = f"{successor.handle} approves it already, and its quorum is {scope.quorum}. Choose somebody else."
        raise Invalid.field(scope.address, detail)
    policy, swap = policy_of(scope), {leaver.handle: successor.handle}
    policy |= {name: swap.get(policy[name], policy[name]) for name in ("writer", "rollback_owner")}
    policy |= {name: sorted({swap.get(each, each) for each in policy[name]}) for name in ("approvers", "on_call")}
    change_policy(scope, policy, actor=actor)


def _give_place_in_team(duty: Duty, successor: Principal, actor: Actor) -> None:
    team = Principal.objects.get(id=duty.of.id)
    members = list(team.members.values_list("handle", flat=True))
    if successor.handle in members:
        raise Invalid.field(duty.name, f"{successor.handle} is in this team already. Choose somebody else.")
    spec = TeamSpec(handle=team.handle, name=team.name, members=[*members, successor.handle])
    save_team(spec, actor=actor, is_agreed=True)


def _free_cards(leaver: Principal, actor: Actor) -> None:
    for seen in cards_held_by(leaver).order_by("created_at"):
        card, _ = lifecycle.lock_card(seen)
        if card.scope.holder_id == leaver.id:  # nobody else may read it, so nobody else can confirm it
            lifecycle.close(card, "The person who had to confirm it has left.", actor=actor)
            continue
        was = card.state
        if card.claimed_by_id == leaver.id:
            card.claimed_by = card.claimed_at = None
        if card.publish_asked_by_id == leaver.id:
            card.publish_asked_by = None
        if leaver.id in (card.proposer_id, card.proposed_for_id):
            card.sent_back = False
        card.save()
        if was == State.INCOMPLETE:
            lifecycle.update_state(card)
        lifecycle.log("card.moved_on", card, actor=actor, was=was)
        notifications.tell_again(card)
