"""Seals, copies and trims each tenant's log, and records the tool calls that agents report."""

import logging
from typing import Annotated, Literal

from django.db import transaction
from pydantic import Field

from audit.actions import event
from audit.bundles import copy_log
from audit.models import Event
from audit.sealing import drop_old_events, seal
from memgov.core.errors import Forbidden
from memgov.core.inputs import Id, Input
from memgov.core.scanning.inputs import screened_under
from memgov.core.tenant import in_tenant
from memgov.tenancy.actor import Actor
from memgov.tenancy.models import Contacts, Principal, Tenant
from memgov.tenancy.queries import named
from memgov.tenancy.specs import Handle

logger = logging.getLogger(__name__)


class ToolCall(Input):
    """An agent reports a tool call with this. No field can hold a payload, since nothing is taken out of the log."""

    tool: Annotated[str, Field(pattern=r"^[A-Za-z][A-Za-z0-9_.:/-]{0,99}$")]
    status: Literal["ok", "error", "denied"]
    content_hash: Annotated[str, Field(pattern="^[0-9a-f]{64}$")] | None = None
    approved_by: Handle | None = Field(None, description="The person who, the agent says, approved the call.")
    manifest: Id | None = Field(None, description="The read that the agent acted on.")


@transaction.atomic
def report_tool_call(call: ToolCall, *, actor: Actor) -> Event:
    if not actor.is_agent:
        raise Forbidden("agents_only", "A tool call is reported with the token of the agent that made it.")
    screened_under(Contacts.REFUSE, call.model_copy(update={"content_hash": None, "manifest": None}))
    people = named(filter(None, [call.approved_by]), kinds=[Principal.Kind.PERSON], field="approved_by")
    details = call.model_dump(exclude_none=True, exclude={"approved_by"})
    reported = event("agent.tool_called", next(iter(people), None), actor=actor, **details, approved=bool(people))
    reported.save()
    return reported


def keep_logs() -> None:
    """Seals, copies and trims every tenant's log. One tenant's fault, or a storage that is down, stops no other."""
    for tenant in Tenant.objects.order_by("id"):
        try:
            keep_log(tenant)
        except Exception:
            logger.exception("The log of tenant %s was not sealed or not copied. Its page says more.", tenant.id)


def keep_log(tenant: Tenant) -> None:
    with in_tenant(tenant.id):
        seal(tenant.name)
    copy_log(tenant.id)
    with in_tenant(tenant.id):
        drop_old_events(tenant.name, years=tenant.log_years)
