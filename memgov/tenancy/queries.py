import logging
import re
from collections.abc import Callable, Collection, Iterable
from datetime import date
from uuid import UUID
from zoneinfo import ZoneInfo

from django.conf import settings
from django.db.models import BigIntegerField, Q, QuerySet
from django.utils import timezone

from memgov.core.errors import Forbidden, Invalid, NotFound
from memgov.core.inputs import parse_id
from memgov.core.prepared import Given, Prepared
from memgov.core.tenant import current_tenant_id, in_tenant
from memgov.tenancy.actor import Actor
from memgov.tenancy.models import HANDLE_PATTERN, Membership, Principal, Role, Run, Tenant

logger = logging.getLogger(__name__)


def in_each_tenant(work: Callable[[], None]) -> None:
    """Runs `work` in each tenant. A failure in one is logged and does not hold up the others."""
    for tenant_id in Tenant.objects.values_list("id", flat=True):
        try:
            with in_tenant(tenant_id):
                work()
        except Exception:
            logger.exception("%s failed for tenant %s, and runs again on the next beat.", work.__name__, tenant_id)


_tenant_with = Prepared(lambda: Tenant.objects.filter(id=Given("id", BigIntegerField())))


def current_tenant() -> Tenant:
    return _tenant_with(id=current_tenant_id())[0]


def tenant_zone() -> ZoneInfo:
    return ZoneInfo(current_tenant().time_zone or settings.TIME_ZONE)


def outbound_hosts() -> list[str] | None:
    return current_tenant().outbound_hosts


def tenant_today() -> date:
    return timezone.localdate(timezone=tenant_zone())


def named(handles: Iterable[str], *, kinds: Collection[str], field: str) -> list[Principal]:
    """Returns the principals with these handles, and refuses any that is missing or is not of one of these kinds."""
    wanted = sorted(set(handles))
    found = {principal.handle: principal for principal in Principal.objects.filter(handle__in=wanted)}
    for handle in wanted:
        if handle not in found:
            raise Invalid.field(field, f"Nobody has the handle {handle}; add them first, or check the spelling.")
        if found[handle].kind not in kinds:
            allowed = " or ".join(kinds)
            raise Invalid.field(field, f"{handle} is {found[handle].a_kind}, and this takes a {allowed}.")
    return [found[handle] for handle in wanted]


def expand_teams(ids: Iterable[UUID]) -> QuerySet[Principal]:
    """Returns the active people and agents among these principals, with each team replaced by its members."""
    ids = list(ids)
    members = Membership.objects.filter(team__in=ids, team__is_active=True).values("member")
    individuals = Principal.objects.filter(is_active=True, kind__in=[Principal.Kind.PERSON, Principal.Kind.AGENT])
    return individuals.filter(Q(id__in=ids) | Q(id__in=members)).order_by("handle")


def users_of(agent: Principal) -> QuerySet[Principal]:
    """Returns the staff whom an agent acts for, with each team replaced by its people."""
    return expand_teams(agent.acts_for.values_list("id", flat=True)).filter(kind=Principal.Kind.PERSON)


def stand_in_of(person: Principal) -> UUID | None:
    return person.stand_in_id if person.away_until and person.away_until > timezone.now() else None


def with_stand_ins(people: Iterable[Principal]) -> list[Principal]:
    listed = list(people)
    ids = {each for person in listed if (each := stand_in_of(person))} - {person.id for person in listed}
    return [*listed, *(Principal.objects.filter(id__in=ids, is_active=True).order_by("handle") if ids else ())]


def admins() -> QuerySet[Principal]:
    return Principal.objects.filter(is_active=True, roles__contains=[Role.ADMIN])


def compliance_officers() -> QuerySet[Principal]:
    return Principal.objects.filter(is_active=True, roles__contains=[Role.COMPLIANCE])


def access_principal(principal_id: str | UUID, *, actor: Actor) -> Principal:
    """Returns a principal that the actor may see: anyone for an admin, or else themselves and their agents."""
    visible = Principal.objects.exclude(kind=Principal.Kind.PROCESS)
    if not actor.is_admin:
        visible = visible.filter(Q(id=actor.id) | Q(owner=actor.id))
    principal = visible.filter(id=parse_id(principal_id, "person, team or agent")).first()
    if principal is None:
        raise NotFound("person, team or agent")
    return principal


def manages_agent(agent: Principal, *, actor: Actor) -> bool:
    return actor.is_admin or agent.owner_id == actor.id


def agents_seen_by(actor: Actor) -> QuerySet[Principal]:
    """Returns the agents whose contract and runs the actor may see: itself, those it owns, or all for an admin."""
    agents = Principal.objects.filter(kind=Principal.Kind.AGENT).select_related("owner")
    return agents if actor.is_admin else agents.filter(Q(id=actor.id) | Q(owner=actor.id))


def agent_named(handle: str) -> Principal:
    """Returns the agent with this handle, with no access check: a handle is no secret within its tenant."""
    agents = Principal.objects.filter(kind=Principal.Kind.AGENT).select_related("owner")
    agent = agents.filter(handle=handle).first() if re.fullmatch(HANDLE_PATTERN, handle) else None
    if agent is None:
        raise NotFound("agent")
    return agent


def access_agent(handle: str, *, actor: Actor) -> Principal:
    agent = agent_named(handle)
    if not agents_seen_by(actor).filter(id=agent.id).exists():
        raise Forbidden("not_agent_owner", "An agent's contract and runs are shown to itself, its owner and admins.")
    return agent


def runs_seen_by(actor: Actor) -> QuerySet[Run]:
    return Run.objects.filter(agent__in=agents_seen_by(actor)).select_related("agent")
