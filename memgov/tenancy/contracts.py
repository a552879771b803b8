"""Defines an agent's state contract: its fields, and the schedule on which it must report."""

from datetime import UTC, datetime, timedelta
from typing import Annotated, Any
from zoneinfo import ZoneInfo

from cronsim import CronSim, CronSimError
from django.utils import timezone
from pydantic import AfterValidator, BeforeValidator, Field, StrictInt

from memgov.core.inputs import Input, Zone
from memgov.tenancy.models import Contract, Principal
from memgov.tenancy.queries import tenant_zone

CRON_FIELDS = 5


def _lines(value: Any) -> Any:
    """Turns a list of lines, or null, into text, since YAML invites either after a field's name."""
    is_list = isinstance(value, list) and all(isinstance(each, str) for each in value)
    return "\n".join(value) if is_list else "" if value is None else value


def _cron(text: str) -> str:
    try:
        if not text or (len(text.split()) == CRON_FIELDS and next(CronSim(text, timezone.now()))):
            return text
    except (CronSimError, StopIteration):
        pass
    raise ValueError("Must be a cron line of five fields, such as 0 9 * * 1-5 for weekdays at nine")


Term = Annotated[str, BeforeValidator(_lines), Field(max_length=4000), AfterValidator(str.strip)]


def _term(title: str, question: str) -> Any:
    return Field("", title=title, description=question)


class ContractSpec(Input):
    outcome: Term = _term("Outcome", "What is true when it has done its job?")
    owner: Term = _term("Owner", "Who stands in for its owner, and how are they reached?")
    triggers: Term = _term("Triggers", "What starts it: a schedule, an event or a person?")
    inputs: Term = _term("Inputs", "Which sources may it read?")
    capabilities: Term = _term("Capabilities", "What may it do, and what must it never do?")
    memory: Term = _term("Memory and retention", "What does it keep, where, and for how long?")
    run_receipt: Term = _term("Run receipt", "What does each run report?")
    check: Term = _term("Check and gate", "What checks its work, and what waits for a person?")
    delivery: Term = _term("Delivery", "Where does its output go?")
    recovery: Term = _term("Recovery", "What happens after a failed or partial run?")
    kill_switch: Term = _term("Kill switch", "Pausing it here stops its memory. What stops the rest of it?")
    review_cadence: Term = _term("Review cadence", "How often does somebody ask whether it is still needed?")

    schedule: Annotated[Term, AfterValidator(_cron)] = ""
    time_zone: Zone | None = None
    grace_minutes: Annotated[StrictInt, Field(ge=1, le=10080)] = 60

    @property
    def empty_terms(self) -> list[str]:
        """Returns the names of the blank terms. Every agent has an owner, so that term never counts."""
        return [name for name in TERMS if name != "owner" and not getattr(self, name)]

    @property
    def grace(self) -> timedelta:
        return timedelta(minutes=self.grace_minutes)

    def deadline_after(self, time: datetime) -> datetime | None:
        """Returns the time by which the first run scheduled after `time` must have reported."""
        zone = ZoneInfo(self.time_zone) if self.time_zone else tenant_zone()
        scheduled = next(CronSim(self.schedule, time.astimezone(zone)), None) if self.schedule else None
        return scheduled and scheduled.astimezone(UTC) + self.grace


TERMS = {name: field for name, field in ContractSpec.model_fields.items() if field.title}


def contract_of(agent: Principal) -> Contract | None:
    return agent.contracts.order_by("-version").first()


def spec_of(contract: Contract | None) -> ContractSpec:
    return ContractSpec.model_construct(**(contract.terms if contract else {}))
