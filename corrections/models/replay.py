from django.contrib.postgres.fields import ArrayField
from django.db import models

from memgov.core.models import TenantModel
from memgov.store.models import Scope


class ReplayVerdict(models.TextChoices):
    PASS = "pass"
    FAIL = "fail"
    ERROR = "error"


class Replay(TenantModel):
    """A replay is one finished run of a card's cases or, with no revision, of a golden set as it stands.

    Its results point at cases, versions and changes. Only `answers` holds text.
    """

    revision = models.ForeignKey("Revision", models.PROTECT, null=True, related_name="replays")
    scope = models.ForeignKey(Scope, models.PROTECT, related_name="+")
    runner = models.CharField(max_length=20, default="retrieval")
    deciding = models.BooleanField()
    verdict = models.CharField(max_length=5, choices=ReplayVerdict)
    summary = models.TextField()
    heads = models.JSONField(help_text="The head of each scope that it read, by the scope's id.")
    basis = models.CharField(max_length=64, db_index=True, help_text="Replays with one basis share their `before`.")
    keyword_only = models.BooleanField(default=False)
    results = models.JSONField(default=list)
    answers = models.JSONField(default=dict, help_text="What the agent or model said, by case and phase.")


class ReplayToken(TenantModel):
    """Lets the agent under test read what one phase of a replay reads. It is deleted when the replay ends."""

    digest = models.CharField(max_length=64, unique=True)
    scopes = ArrayField(models.UUIDField())
    revision = models.ForeignKey("Revision", models.CASCADE, null=True, related_name="+", help_text="Laid over them.")
    as_of = models.DateTimeField(null=True, help_text="For a bisection: it reads its scope as it then was.")
    about = models.JSONField(default=list, help_text="Each subject and purpose that it may name.")
    expires_at = models.DateTimeField()
