from django.db.models import OuterRef, Q, QuerySet, Subquery, Value
from django.db.models.expressions import RawSQL
from django.db.models.functions import Concat

from audit.models import Event
from memgov.store.models import Scope
from memgov.tenancy.actor import Actor
from memgov.tenancy.models import Principal

_LISTED = """ARRAY(SELECT handle FROM tenancy_principal WHERE id IN (
    SELECT jsonb_array_elements_text(COALESCE(details->'members', details->'acts_for'))::uuid
    WHERE action LIKE 'principal.%%'
) ORDER BY handle)"""


def _handle(field: str) -> Subquery:
    return Subquery(Principal.objects.filter(id=OuterRef(field)).values("handle"))


def events_seen_by(actor: Actor) -> QuerySet[Event]:
    """Returns the events the actor may see, with `scope` as an address and the principals they name as handles."""
    address = Scope.objects.filter(id=OuterRef("scope_id")).values(address=Concat("level", Value("/"), "name"))
    events = Event.objects.annotate(
        actor=_handle("actor_id"),
        user=_handle("user_id"),
        principal=_handle("target_id"),
        scope=Subquery(address),
        listed=RawSQL(_LISTED, []),
    )
    if actor.oversees:
        return events
    if actor.is_agent:  # one of its users must not learn, through it, what it did for the others
        return events.filter(actor_id=actor.id, user_id=actor.user_id)
    return events.filter(Q(actor_id=actor.id) | Q(user_id=actor.id) | Q(action="agent.tool_called", target_id=actor.id))
