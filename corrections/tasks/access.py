"""Tells compliance, and the people affected, of a change that widens who can read their memory or approve a scope."""

from collections.abc import Iterable
from uuid import UUID

from corrections.actions.access import asked_for
from memgov.core import jobs
from memgov.core.links import console_path
from memgov.core.tenant import in_tenant
from memgov.notify.inbox import send_notice
from memgov.store.models import Grant, Scope
from memgov.store.queries import approving_people, scope_at
from memgov.tenancy.access import Of, State, second_people
from memgov.tenancy.actor import Actor
from memgov.tenancy.models import AccessChange, Principal, Role
from memgov.tenancy.queries import admins, compliance_officers, expand_teams, users_of
from memgov.tenancy.sign_in_policy import chat_that_finds_by_email
from memgov.tenancy.specs import ANYONE

MOST_NAMES = 50  # in one notice, since an identity provider can add thousands to a team at once
Told = tuple[str, Iterable[Principal]]  # what was done, in words that follow who did it, and whom it affects


def announce(change_id: UUID, lease: jobs.Lease) -> None:
    with in_tenant(lease.job.tenant_id):
        change = AccessChange.objects.filter(id=change_id).select_related("by", "principal__owner").first()
        if change is None or change.state == State.AGREED:
            return
        topic, by_shell = f"access:{change.id}", Actor(change.by).is_system
        if change.state == State.WAITING:
            message = f"{change.by} asks {asked_for(change)}. It waits for you, or another admin or officer."
            send_notice(second_people(change.by), message, topic=topic, path=console_path("index"), urgent=True)
            if change.of == Of.INVITATION:
                warning = (
                    f"{change.by} asked for a link that signs in as you. If you can sign in, set a password to stop it."
                )
                send_notice(
                    [change.principal],
                    warning,
                    topic=f"invited:{change.id}",
                    path=console_path("password_change"),
                    urgent=True,
                )
            return
        if told := _told(change):
            message = f"{'Whoever runs the server' if by_shell else change.by} {told[0]}."
            is_routine = by_shell and change.of in (Of.TOKEN, Of.SCOPE)
            officers = set(compliance_officers()) - {change.by}
            send_notice(officers, message, topic=topic, urgent=not is_routine)
            send_notice(set(told[1]) - officers - {change.by}, message, topic=topic)
        change.delete()


def _told(change: AccessChange) -> Told | None:
    """Returns None where the change turns out to open nothing."""
    principal, names = change.principal, change.names
    everybody = Principal.objects.filter(kind=Principal.Kind.PERSON)
    match change.of:
        case Of.ROLES if Role.COMPLIANCE in names:
            return f"gave {principal} the compliance role, which can read everybody's own memory", everybody
        case Of.ROLES:
            return f"gave {principal} the {' and '.join(names)} role", admins()
        case Of.PROVIDER:
            return "changed the provider of single sign-on, which decides who can sign in as you", everybody
        case Of.EMAIL:
            finder = chat_that_finds_by_email() or "single sign-on"
            return f"changed the email by which {finder} finds {principal}", [principal]
        case Of.TOKEN if Actor(principal).is_provider:
            return "made a SCIM token, with which the identity provider adds and removes people", admins()
        case Of.TOKEN if principal.owner:
            return f"made a token for {principal}, which reads what that agent reads", _owner_and_users(principal)
        case Of.TOKEN:
            return f"made a token for {principal}, which reads their memory and acts as them", [principal]
        case Of.OWNER:
            return f"made {names[0]} the owner of {principal}, and so a reader of its memory", _owner_and_users(
                principal
            )
        case Of.USERS:
            users = ", ".join("any end user" if each == ANYONE else each for each in names)
            return f"let {principal} act for, and read the memory of, {users}", expand_teams(
                Principal.objects.filter(handle__in=names).values_list("id", flat=True)
            )
        case Of.RIGHTS:
            return f"gave {principal} {' and '.join(names)}", filter(None, [principal.owner])
        case Of.SCOPE:
            approvers = ", ".join(map(str, approving_people(scope_at(names[0])))) or "nobody yet"
            return f"made the scope {names[0]}, which is approved by {approvers}", []
        case Of.BOARD:
            people = [each for each in scope_at(names[0]).readers if each.kind == Principal.Kind.PERSON]
            return f"added {principal} to {names[0]}", people
        case Of.REACTIVATION if principal.owner:
            return f"reactivated {principal}, which reads the memory of the people it acts for", _owner_and_users(
                principal
            )
    return _told_of_duties(change)


def _owner_and_users(agent: Principal) -> list[Principal]:
    return [*users_of(agent), *filter(None, [agent.owner])]


def _told_of_duties(change: AccessChange) -> Told | None:
    """Describes a new way to use what a person or a team holds already."""
    principal = change.principal
    grants = Grant.objects.filter(principal__in=Actor(principal).identities, right=Grant.Right.APPROVE)
    scopes = list(Scope.objects.filter(id__in=grants.values("scope"), is_active=True).order_by("level", "name"))
    duties = [f"approves {', '.join(map(str, scopes))}"] * bool(scopes)
    read = Scope.objects.filter(grants__principal=principal, grants__right=Grant.Right.READ, is_active=True)
    joined = list(read.order_by("level", "name")) if change.of == Of.TEAM else []
    duties += [f"reads {', '.join(map(str, joined))}"] * bool(joined)
    on_call = Scope.objects.filter(grants__principal=principal, grants__right=Grant.Right.ON_CALL, is_active=True)
    scopes, called = [*scopes, *on_call], ", ".join(map(str, on_call))
    duties += [f"is on call for {called}"] * bool(called)
    agents = ", ".join(map(str, Principal.objects.filter(acts_for=principal))) if change.of == Of.TEAM else ""
    duties += [f"lets {agents} act for its people and read their memory"] * bool(agents)
    duties += [f"has the {' and '.join(principal.roles)} role"] * bool(principal.roles)
    duties += ["has signed in before"] * bool(change.of == Of.INVITATION and principal.last_login)
    duties += ["has a memory of their own"] * Scope.objects.filter(holder=principal, head__gt=0).exists()
    more = len(change.names) - MOST_NAMES
    added = ", ".join(change.names[:MOST_NAMES]) + f" and {more:,} more" * (more > 0)
    done = {
        Of.TEAM: f"added {added} to the team {principal}, which",
        Of.INVITATION: f"made a sign-in link for {principal}, who",
        Of.REACTIVATION: f"reactivated {principal}, who",
    }[Of(change.of)]
    affected = [principal, *(person for scope in (*scopes, *joined) for person in approving_people(scope))]
    affected += Principal.objects.filter(handle__in=change.names) if agents else ()
    return (f"{done} {' and '.join(duties)}", affected) if duties else None
