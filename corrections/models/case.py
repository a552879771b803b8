import json
from typing import Any

from django.db import models

from memgov.core.models import TenantModel
from memgov.store.models import Scope
from memgov.store.words import folded

DEFAULT_TOP = 5
OPTIONAL_FIELDS = ("where", "context")  # which a card's case has only if they are set


class CaseKind(models.TextChoices):
    CORRECTED = "corrected", "Corrected"
    KNOWN_GOOD = "known_good", "Known good"
    BOUNDARY = "boundary", "Boundary"


def identity_of(draft: dict[str, Any]) -> str:
    """Returns a text that is equal for two cases which ask and assert the same."""
    asserted = sorted(json.dumps(each, sort_keys=True) for each in draft["assert"])
    optional = [draft.get(name) or None for name in OPTIONAL_FIELDS]
    return json.dumps([draft["kind"], folded(draft["question"]), asserted, draft["top"], optional], sort_keys=True)


class Case(TenantModel):
    """A case is a test that a published card brought. The live ones are their scope's golden set."""

    scope = models.ForeignKey(Scope, models.PROTECT, related_name="cases")
    receipt = models.ForeignKey("Receipt", models.PROTECT, related_name="+")
    kind = models.CharField(max_length=12, choices=CaseKind)
    question = models.TextField()
    assertions = models.JSONField()
    top = models.PositiveSmallIntegerField(default=DEFAULT_TOP)
    erased_at = models.DateTimeField(null=True)
    live = models.BooleanField(default=True)
    where = models.JSONField(null=True)
    context = models.BooleanField(db_default=False, default=False, help_text="It reads what a session starts with.")

    @property
    def draft(self) -> dict[str, Any]:
        """Returns the case as a card holds it, without its id and author."""
        optional = {name: value for name in OPTIONAL_FIELDS if (value := getattr(self, name))}
        return {"kind": self.kind, "question": self.question, "assert": self.assertions, "top": self.top, **optional}
