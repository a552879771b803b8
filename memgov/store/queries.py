"""Answers who may read, approve or write a scope and see its entries, and fetches past versions of entries."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from enum import Enum, auto
from functools import cache, reduce
from operator import or_
from typing import Any
from uuid import UUID

from django.db.models import Q, QuerySet, TextField
from django.db.models.functions import Now

from memgov.core.prepared import Given, Prepared
from memgov.store.models import GOVERNED, Entry, Grant, Level, Scope
from memgov.store.subjects import NO_SUBJECT, SubjectAccess, about_of, has_basis, holds, may_use_purpose
from memgov.tenancy.actor import Actor
from memgov.tenancy.models import Membership, Mode, Principal
from memgov.tenancy.queries import expand_teams


def _open_to(actor: Actor) -> QuerySet[Scope]:
    scopes = Scope.objects.filter(is_active=True)
    return scopes if actor.mode == Mode.MAIN else scopes.filter(main_only=False)


def _kept_by(actor: Actor) -> Q:
    return Q(holder=actor.id, level=Level.USER) | Q(holder__owner=actor.id)


def _granted(actor: Actor, *rights: str) -> Q:
    return Q(id__in=Grant.objects.filter(principal__in=actor.duties, right__in=rights).values("scope"))


def _for_people(actor: Actor, condition: Q) -> QuerySet[Scope]:
    # An agent may be in a team that approves, writes or owns rollbacks. It gains none of that.
    return _open_to(actor).filter(condition | _kept_by(actor)) if actor.is_person else Scope.objects.none()


def _readable(reader: Any, user: Any, identities: Any, *, is_person: bool, is_main: bool) -> QuerySet[Scope]:
    """Selects readable scopes as a union of indexed parts, since a tenant may have a million end users' scopes."""
    grants = Grant.objects.filter(principal__in=identities)
    parts: list[Any] = [Scope.objects.filter(Q(holder=reader) | Q(holder=user)).values("id")]
    if is_person:
        named = Q(writer__in=identities) | Q(rollback_owner__in=identities)
        away = Principal.objects.filter(stand_in=reader, away_until__gt=Now(), is_active=True).values("id")
        theirs = away.union(Membership.objects.filter(member__in=away, team__is_active=True).values("team"), all=True)
        named |= Q(writer__in=theirs) | Q(rollback_owner__in=theirs)
        parts += [Scope.objects.filter(each).values("id") for each in (named, Q(holder__owner=reader))]
        parts.append(Grant.objects.filter(principal__in=theirs).exclude(right=Grant.Right.READ).values("scope"))
    granted = (grants if is_person else grants.filter(right=Grant.Right.READ)).values("scope")
    scopes = Scope.objects.filter(id__in=granted.union(*parts, all=True), is_active=True)
    return scopes if is_main else scopes.filter(main_only=False)


def readable_scopes(actor: Actor) -> QuerySet[Scope]:
    how = {"is_person": actor.is_person, "is_main": actor.mode == Mode.MAIN}
    scopes = _readable(actor.id, actor.user_id or actor.id, actor.identities, **how)
    return scopes.filter(~Q(name__contains=":") | Q(name__endswith=f":{actor.project}")) if actor.project else scopes


@cache
def _prepared_readable(by_address: bool, **how: bool) -> Prepared[Scope]:
    teams = Membership.objects.filter(member=Given("reader"), team__is_active=True).values("team")
    identities = teams.union(Principal.objects.filter(id=Given("reader")).values("id"), all=True)
    named = {name: Given(name, TextField()) for name in ("level", "name") if by_address}
    return Prepared(lambda: _readable(Given("reader"), Given("user"), identities, **how).filter(**named).order_by("id"))


def scopes_read_by(actor: Actor, address: str | None = None) -> list[Scope]:
    """Returns what `readable_scopes` holds, or only the one at `address`, by a prepared statement.

    An agent that is in no project gets a project's memory only by its address.
    """
    level, _, name = (address or "").partition("/")
    query = _prepared_readable(address is not None, is_person=actor.is_person, is_main=actor.mode == Mode.MAIN)
    found = query(reader=actor.id, user=actor.user_id or actor.id, level=level, name=name)
    is_any_project = not actor.project and (actor.is_person or address is not None)
    return [scope for scope in found if is_any_project or scope.project in ("", actor.project)]


def scopes_approved_by(actor: Actor) -> QuerySet[Scope]:
    return _for_people(actor, _granted(actor, Grant.Right.APPROVE))


def scopes_written_by(actor: Actor) -> QuerySet[Scope]:
    return _for_people(actor, Q(writer__in=actor.duties))


def scopes_on_call_for(actor: Actor) -> QuerySet[Scope]:
    return _for_people(actor, _granted(actor, Grant.Right.ON_CALL)).filter(holder=None)


def scopes_answered_for_by(actor: Actor) -> QuerySet[Scope]:
    """Returns the scopes in which the actor is an approver, the named writer or the rollback owner."""
    named = Q(writer__in=actor.duties) | Q(rollback_owner__in=actor.duties)
    return _for_people(actor, named | _granted(actor, Grant.Right.APPROVE))


def scopes_rolled_back_by(actor: Actor) -> QuerySet[Scope]:
    condition = Q(rollback_owner__in=actor.duties) | _granted(actor, Grant.Right.APPROVE)
    return _for_people(actor, Q(holder=None) if actor.is_admin else condition)


def ids_of(scopes: Callable[[Actor], QuerySet[Scope]], actor: Actor) -> frozenset[UUID]:
    """Returns the ids of `scopes(actor)`, cached per request. It is for display: an action checks under its lock."""
    return actor.remembered(scopes.__name__, lambda: frozenset(scopes(actor).values_list("id", flat=True)))


def answers_for(scope: Scope, actor: Actor) -> bool:
    """Says whether the actor approves, writes or rolls back a scope. Admins answer for all workflow and shared ones."""
    return (actor.is_admin and scope.is_governed) or scopes_answered_for_by(actor).filter(id=scope.id).exists()


class Subjects(Enum):
    """Says which entries about a subject are open to a reader who names no subject."""

    ANY = auto()  # for one who already has the entry's id or key, or is writing beside it
    ANSWERED_FOR = auto()  # for the console's lists: those in the scopes that the reader answers for


def may_see(entry: Any, actor: Actor | None, subjects: SubjectAccess | Subjects = NO_SUBJECT) -> bool:
    """Decides whether someone who has been let into a scope may see one of its entries, or a version of one.

    A replay has no actor, so only erasure and `subjects` limit it. `visible_to` is the same rule as a filter.
    """
    if entry.erased_at:
        return False
    if actor and entry.audience and actor.handles.isdisjoint(entry.audience):
        return False
    if actor and entry.main_only and actor.mode != Mode.MAIN:
        return False
    if (about := about_of(entry)) is None:
        return True
    if isinstance(subjects, SubjectAccess) and about not in subjects.about:
        return False
    if actor is None:
        return isinstance(subjects, SubjectAccess)
    if subjects == Subjects.ANSWERED_FOR and entry.scope_id not in ids_of(scopes_answered_for_by, actor):
        return False
    return may_use_purpose(about.purpose, actor) and holds(about, actor)


def visible_to(actor: Actor, subjects: SubjectAccess | Subjects = NO_SUBJECT) -> Q:
    """Filters entries, or their versions, by the rule of `may_see`."""
    visible = Q(erased_at=None) & (Q(audience=[]) | Q(audience__overlap=list(actor.handles)))
    if actor.mode != Mode.MAIN:
        visible &= Q(main_only=False)
    personal = has_basis()
    if isinstance(subjects, SubjectAccess):
        personal &= reduce(or_, (Q(subject=ref, purpose=purpose) for ref, purpose in subjects.about), Q(pk__in=[]))
    elif subjects == Subjects.ANSWERED_FOR:
        personal &= Q(scope__in=scopes_answered_for_by(actor))
    if actor.principal.purposes is not None:
        personal &= Q(purpose__in=actor.principal.purposes)
    return visible & (Q(subject=None) if subjects == NO_SUBJECT else Q(subject=None) | personal)


def readable_entries(actor: Actor) -> QuerySet[Entry]:
    """Returns the entries that the actor may list, including retired ones."""
    return Entry.objects.filter(visible_to(actor, Subjects.ANSWERED_FOR), scope__in=readable_scopes(actor))


def notes_of_own_agents(actor: Actor) -> Q:
    """Filters entries to the board notes that are served to an agent which the actor owns."""

    def work_out() -> Q:
        names = defaultdict[UUID, dict[UUID, str]](dict)
        owned = actor.principal.agents.values_list("id", "handle", "teams", "teams__handle", "teams__is_active")
        for agent, handle, team, team_handle, is_active in owned if actor.mode == Mode.MAIN else ():
            names[agent] |= {agent: handle} | ({team: team_handle} if is_active else {})
        boards = Grant.objects.filter(scope__level=Level.BOARD, scope__is_active=True).values("scope")
        served = (
            Q(scope__in=boards.filter(principal__in=list(each)))
            & (Q(audience=[]) | Q(audience__overlap=list(each.values())))
            for each in names.values()
        )
        return reduce(or_, served, Q(pk__in=[]))

    return actor.remembered("notes_of_own_agents", work_out)


def overseen_notes(actor: Actor) -> QuerySet[Entry]:
    """Returns the board notes that the actor may read as an agent's owner, on the board or not."""
    return Entry.objects.filter(notes_of_own_agents(actor), subject=None)


def oversees_entry(entry: Entry, actor: Actor) -> bool:
    """Says whether the actor may trace and stop an entry in a scope for which nobody is named.

    On a board that is an admin, or the owner of an agent that is served it. In an external person's memory it is
    compliance.
    """
    scope = entry.scope
    if scope.level == Level.BOARD:
        return actor.is_admin or Entry.objects.filter(notes_of_own_agents(actor), id=entry.id).exists()
    return bool(actor.is_compliance and scope.holder and scope.holder.is_external)


def hidden_fields(scope: Scope, actor: Actor) -> frozenset[str]:
    """Returns the fields of `data` that the actor may not see. Those who answer for the scope see them all."""
    hidden = frozenset(field for field, handles in scope.restricted.items() if actor.handles.isdisjoint(handles))
    return frozenset() if hidden and scope.id in ids_of(scopes_answered_for_by, actor) else hidden


def scope_at(address: str) -> Scope:
    """Returns a scope that is known to exist, whoever may read it."""
    level, _, name = address.partition("/")
    return Scope.objects.get(level=level, name=name)


def approving_people(scope: Scope) -> list[Principal]:
    return list(expand_teams(principal.id for principal in scope.approvers).filter(kind=Principal.Kind.PERSON))


def owners_of(scope: Scope) -> list[Principal]:
    """Returns who reviews a scope and hears of its flags: its named writer if a person, else all who answer for it."""
    named = scope.readers if scope.level == Level.BOARD else [scope.named_writer]
    people = expand_teams(each.id for each in named).filter(kind=Principal.Kind.PERSON)
    others = expand_teams([scope.named_rollback_owner.id, *(each.id for each in scope.approvers)])
    return list(people) or list(others.filter(kind=Principal.Kind.PERSON))


def scopes_owned_by(actor: Actor) -> QuerySet[Scope]:
    """Returns the scopes for which `owners_of` includes the actor."""
    people = Principal.objects.filter(kind=Principal.Kind.PERSON, is_active=True)
    teams = Membership.objects.filter(member__in=people, team__is_active=True).values("team")
    unwritten = ~Q(writer__in=people) & ~Q(writer__in=teams)
    return scopes_answered_for_by(actor).filter(Q(writer=None) | Q(writer__in=actor.duties) | unwritten)


def owns(scope: Scope, *, actor: Actor) -> bool:
    return scopes_owned_by(actor).filter(id=scope.id).exists()


def quorum_warning(scope: Scope) -> str | None:
    """Returns a warning if the quorum cannot be met, or could not be once one approver is barred."""
    people = len(approving_people(scope))
    counted = f"{scope} has a quorum of {scope.quorum} and {people} {'approver' if people == 1 else 'approvers'}"
    if people < scope.quorum:
        return f"{counted}, so no card can be approved. Add approvers, or lower the quorum."
    if scope.each_team and people < len(scope.approvers):
        return (
            f"{scope} needs one approval from each of {len(scope.approvers)} teams, and has too few approvers for that."
        )
    if people == scope.quorum and not scope.self_approval:
        return f"{counted}, so a card that an approver writes cannot be approved. Add one, or set self_approval."
    return None


def reader_ids(scope: Scope) -> set[UUID]:
    """Returns the ids of the people and agents among a scope's readers, with teams expanded."""
    return set(expand_teams(principal.id for principal in scope.readers).values_list("id", flat=True))


def _read_by(readers: set[UUID]) -> QuerySet[Scope]:
    teams = Principal.objects.filter(is_active=True, members__in=readers)
    grants = Grant.objects.filter(Q(principal__in=readers) | Q(principal__in=teams), right=Grant.Right.READ)
    return Scope.objects.filter(is_active=True, id__in=grants.values("scope")).order_by("level", "name")


def workflows_read_with(scope: Scope) -> list[Scope]:
    """Returns the workflow scopes that share a reader with this one."""
    return list(_read_by(reader_ids(scope)).filter(level=Level.WORKFLOW).exclude(id=scope.id))


def wider_scopes_read_with(scope: Scope) -> list[Scope]:
    """Returns the governed scopes of greater reach that this one's readers also read."""
    if scope.level == Level.SHARED:
        return []
    readers = reader_ids(scope)
    if scope.level == Level.USER:
        named = Actor(scope.keeper).identities
        readers |= set(Principal.objects.filter(acts_for__in=named, is_active=True).values_list("id", flat=True))
    return list(_read_by(readers).filter(level__in=GOVERNED).filter(level__in=Level.values[scope.reach + 1 :]))


def quarantined_ids() -> set[str]:
    return {str(each) for each in Entry.objects.filter(quarantined_at__isnull=False).values_list("id", flat=True)}


def versions_at(wanted: Iterable[tuple[str | UUID, int | None]]) -> dict[tuple[str, int], Any]:
    """Returns the history rows of these (entry id, version) pairs, in one query."""
    pairs = {(str(entry_id), version) for entry_id, version in wanted if version}
    rows = Entry.history.filter(id__in={pair[0] for pair in pairs}, version__in={pair[1] for pair in pairs})
    return {(str(row.id), row.version): row for row in rows if (str(row.id), row.version) in pairs}
