from datetime import datetime, timedelta
from operator import not_
from typing import Annotated, Any

from django.conf import settings
from django.utils import timezone
from pydantic import AfterValidator, BeforeValidator, Field, StrictBool, StrictInt

from corrections.models import CaseKind
from corrections.models.case import DEFAULT_TOP
from corrections.replay.assertions import Assertion, check_patterns
from memgov.core.inputs import Input, NotBlank, Number, Time
from memgov.store.conditions import Where
from memgov.store.content import Change, Text

MAX_CASES = 500
MAX_PROSE_CHARS = 8000


def _not_in_future(time: datetime) -> datetime:
    if time > timezone.now() + timedelta(days=1):  # a day's grace for clocks and time zones
        raise ValueError("Must not be in the future")
    return time


def _within_change_limit(changes: Any) -> Any:
    if isinstance(changes, list) and len(changes) > settings.MEMGOV_MAX_CARD_CHANGES:
        raise ValueError(f"A card holds at most {settings.MEMGOV_MAX_CARD_CHANGES:,} changes; split it")
    return changes


def _within_pattern_limit(cases: Any) -> Any:
    lists = (each.get("assert") for each in cases if isinstance(each, dict)) if isinstance(cases, list) else ()
    check_patterns(each for assertions in lists if isinstance(assertions, list) for each in assertions)
    return cases


Prose = Annotated[str, Field(max_length=MAX_PROSE_CHARS)]
Changes = Annotated[list[Change], BeforeValidator(_within_change_limit)]


class CaseDraft(Input):
    kind: CaseKind
    question: Text
    assertions: list[Assertion] = Field(alias="assert", min_length=1, max_length=50)
    top: Annotated[StrictInt, Field(ge=1, le=200)] = DEFAULT_TOP
    where: Where | None = Field(None, exclude_if=not_, description="Where its read is, such as the region.")
    context: StrictBool = Field(
        False, exclude_if=not_, description="It asserts on what a session starts with, before any question."
    )


class Evidence(Input):
    correction: Prose | None = None
    source: Prose | None = None
    checked_at: Annotated[Time, AfterValidator(_not_in_future)] | None = None
    cases: Annotated[list[CaseDraft], BeforeValidator(_within_pattern_limit)] = Field([], max_length=MAX_CASES)

    def evidence(self) -> "Evidence":
        """Returns only the evidence fields of a body that has others too."""
        return Evidence.model_construct(**{name: getattr(self, name) for name in Evidence.model_fields})


class Proposal(Evidence):
    scope: str
    changes: Changes = []
    retire_cases: list[str] = Field([], max_length=MAX_CASES)
    session: str | None = None
    manifest: str | None = None
    publish_at: Time | None = None


class CardEdit(Proposal):
    """An edit changes only the fields that are given. A list that is given replaces the old one."""

    revision: Number
    scope: str = ""


class Remark(Input):
    text: Annotated[Prose, NotBlank]


class Reason(Input):
    reason: Annotated[Prose, NotBlank]
