from datetime import datetime
from typing import Any

import pgtrigger
from django.contrib.postgres.fields import ArrayField
from django.db import models
from django.db.models import Case, F, Q, Value, When
from django.db.models.functions import Coalesce
from django.utils import timezone
from simple_history.models import HistoricalRecords

from memgov.core.links import console_path
from memgov.core.models import TenantModel
from memgov.store.kinds import HANDOFF_LASTS, Kind, Merge, served_as
from memgov.store.models.scope import Scope
from memgov.store.origins import date_of
from memgov.store.statefiles import schema_version_of
from memgov.tenancy.models import Principal

# Fields that change with no new version: those that keep an entry from readers, and those that readers see on it.
WITHHOLDING = ("quarantined_at", "cold_at")
MARKS = ("flagged_at", "kept_version", "corrected_by")
WITHHELD = Q(retired=False) & (Q(quarantined_at__isnull=False) | Q(cold_at__isnull=False))
# The few entries that a context or a check needs without searching for them. An index finds them in a large scope.
STANDS_OUT = Q(retired=False) & (
    Q(kind__in=["identity", "skill", "handoff", "file"])
    | Q(pinned=True)
    | Q(triple__isnull=False)
    | Q(expires_at__isnull=False)
)


class Versions(HistoricalRecords):
    def get_meta_options(self, model: type[models.Model]) -> dict[str, Any]:
        unique = models.UniqueConstraint(fields=["id", "version"], name="one_row_per_version")
        return {**super().get_meta_options(model), "constraints": [unique]}


def unexpired() -> Q:
    return Q(expires_at=None) | Q(expires_at__gt=timezone.now())


class EntryQuerySet(models.QuerySet["Entry"]):
    def live(self) -> "EntryQuerySet":
        return self.filter(unexpired(), retired=False, quarantined_at=None, cold_at=None)


class Unerased(models.Manager["Entry"]):
    def get_queryset(self) -> EntryQuerySet:
        return EntryQuerySet(self.model, using=self._db).filter(erased_at=None)

    def live(self) -> EntryQuerySet:
        return self.get_queryset().live()


class Entry(TenantModel):
    """An entry's row is its current version. Write it only through `store.actions.entries`, which keeps the history."""

    scope = models.ForeignKey(Scope, models.PROTECT, related_name="entries")
    version = models.PositiveIntegerField(default=0)
    retired = models.BooleanField(default=False)

    text = models.TextField()
    key = models.CharField(max_length=200, null=True)  # noqa: DJ001 - entries with no key must not collide
    kind = models.CharField(max_length=12, choices=Kind, default=Kind.FACT)
    section = models.CharField(max_length=500, null=True)  # noqa: DJ001 - null as in the API
    tags = ArrayField(models.CharField(max_length=100), default=list)
    data = models.JSONField(null=True)
    pinned = models.BooleanField(default=False)
    uncertain = models.BooleanField(default=False)
    expires_at = models.DateTimeField(null=True)
    subject = models.CharField(max_length=128, null=True)  # noqa: DJ001 - null as in the API
    purpose = models.CharField(max_length=64, null=True)  # noqa: DJ001 - null as in the API
    main_only = models.BooleanField(default=False)
    applies = models.JSONField(null=True, help_text="Names, each with the values for which it holds.")
    overrides = models.CharField(max_length=36, null=True)  # noqa: DJ001 - null as in the API
    origin = models.JSONField(null=True, help_text="Where it stands in the file that it was imported from.")
    triple = models.JSONField(null=True, help_text="A typed fact's subject, relation and object.")
    derived_from = ArrayField(models.CharField(max_length=36), default=list)
    day = models.DateField(null=True, help_text="An episode's, in the tenant's time zone.")
    corrects = models.CharField(max_length=36, null=True)  # noqa: DJ001 - null as in the API
    merge = models.CharField(max_length=6, choices=Merge, null=True)  # noqa: DJ001 - null as in the API
    audience = ArrayField(models.CharField(max_length=64), default=list, help_text="On a board; empty is everyone.")

    writer = models.ForeignKey(Principal, models.PROTECT, related_name="+")
    source = models.TextField(blank=True)
    card_id = models.UUIDField(null=True)
    consent_id = models.UUIDField(null=True, help_text="The record of the basis on which this version was written.")
    erased_at = models.DateTimeField(null=True, help_text="Its rows stay, emptied, for receipts and manifests.")
    updated_at = models.DateTimeField()
    review_at = models.DateTimeField()
    salt = models.CharField(max_length=32, help_text="New with each version; opens its commitment in the audit log.")

    # Not versioned: a quarantine covers every version until it is released.
    quarantined_at = models.DateTimeField(null=True)
    quarantine_reason = models.TextField(blank=True, help_text="For the last quarantine or release.")
    flagged_at = models.DateTimeField(null=True, help_text="Of the latest flag, while any stands.")
    kept_version = models.PositiveIntegerField(null=True, help_text="The last that an owner kept.")
    corrected_by = models.UUIDField(null=True, help_text="The latest episode that corrects this one.")
    cold_at = models.DateTimeField(null=True, help_text="When an old episode stopped being recalled.")
    warned_of = models.DateTimeField(null=True, help_text="The expires_at that its owners have been warned of.")

    change_seq = models.BigIntegerField(
        default=0,
        db_column="touch",
        help_text="A trigger raises it on any change. Under the scope's lock, that is the order of commits.",
    )
    live_key = models.GeneratedField(
        expression=Case(When(retired=False, then=F("key"))),
        output_field=models.CharField(max_length=200, null=True),
        db_persist=True,
    )

    key_holder = models.GeneratedField(  # each subject has keys of its own, and nulls would not collide
        expression=Coalesce("subject", Value("")), output_field=models.CharField(max_length=128), db_persist=True
    )

    is_on_trial = False  # set on an unsaved entry that a card under trial would write

    objects = Unerased()
    with_erased = models.Manager["Entry"]()
    history = Versions(
        excluded_fields=[
            "live_key",
            "key_holder",
            "change_seq",
            "quarantine_reason",
            "warned_of",
            *WITHHOLDING,
            *MARKS,
        ],
        history_id_field=models.BigAutoField(),
        no_db_index=["id", "writer"],
    )

    class Meta:
        verbose_name_plural = "entries"
        indexes = [
            models.Index(fields=["scope", "created_at", "id"], name="entry_in_order"),
            models.Index(fields=["tenant_id", "-updated_at"], name="entry_latest"),
            models.Index(fields=["tenant_id", "subject"], condition=Q(subject__isnull=False), name="entry_about"),
            models.Index(fields=["scope", "change_seq"], condition=Q(subject=None), name="entry_changed"),
            models.Index(fields=["scope"], condition=WITHHELD, name="entry_withheld"),
            models.Index(fields=["scope", "kind"], condition=STANDS_OUT, name="entry_standing_out"),
            models.Index(fields=["scope"], condition=Q(overrides__isnull=False), name="entry_overriding"),
            models.Index(fields=["scope", "day"], condition=Q(kind="episode"), name="episode_by_day"),
            models.Index(fields=["tenant_id"], condition=Q(quarantined_at__isnull=False), name="entry_quarantined"),
            models.Index(
                fields=["tenant_id", "expires_at"],
                condition=Q(retired=False, expires_at__isnull=False),
                name="entry_expiring",
            ),
        ]
        constraints = [
            # Deferred, so that one card can hand a key from one entry to another.
            models.UniqueConstraint(
                fields=["scope", "live_key", "key_holder"],
                name="one_live_entry_per_key",
                deferrable=models.Deferrable.DEFERRED,
            )
        ]
        triggers = [
            pgtrigger.Trigger(
                name="touched",
                when=pgtrigger.Before,
                operation=pgtrigger.Insert | pgtrigger.Update,
                func="NEW.touch = nextval('store_entry_touch'); RETURN NEW;",
            )
        ]

    @property
    def dated_at(self) -> datetime:
        return date_of(self)

    @property
    def is_expired(self) -> bool:
        return self.expires_at is not None and self.expires_at <= timezone.now()

    @property
    def is_stale(self) -> bool:
        """Says whether the entry is overdue for review. An episode describes its own day, so it never is."""
        due = self.dated_at + HANDOFF_LASTS if self.kind == Kind.HANDOFF else self.review_at
        return due <= timezone.now() and not self.retired and self.kind != Kind.EPISODE

    @property
    def is_unreviewed(self) -> bool:
        """Says whether an agent or a file sync wrote this version, and no person has approved or kept it."""
        is_synced = self.origin is not None and self.origin.get("synced") == self.version
        return (
            (is_synced or self.writer.kind == Principal.Kind.AGENT)
            and not self.card_id
            and self.kept_version != self.version
        )

    @property
    def schema_version(self) -> str | None:
        return schema_version_of(self.text)

    @property
    def served_as(self) -> Kind:
        return served_as(self.kind, self.key)

    @property
    def open_flags(self) -> "models.QuerySet[Flag]":
        return self.flags.filter(answered=False).select_related("reader")

    @property
    def path(self) -> str:
        return console_path("entry", self.id)


class Flag(TenantModel):
    """A flag is a reader's report that an entry is wrong. It is open until the entry is reworded or kept."""

    entry = models.ForeignKey(Entry, models.CASCADE, related_name="flags")
    version = models.PositiveIntegerField()
    reader = models.ForeignKey(Principal, models.PROTECT, related_name="+")
    user = models.ForeignKey(Principal, models.PROTECT, null=True, related_name="+")
    reason = models.TextField()
    answered = models.BooleanField(default=False, help_text="Kept, so that undoing the answer brings the flag back.")

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["entry", "reader", "user"], nulls_distinct=False, name="one_flag_per_reader"
            )
        ]


class RealField(models.FloatField):
    def db_type(self, connection: Any) -> str:
        return "real"  # half the size of Django's double, and what pgvector casts from


class Vector(TenantModel):
    """Stores a text's embedding under its digest, so that a card's replay, publication and rollback share one."""

    scope = models.ForeignKey(Scope, models.CASCADE, related_name="+", db_index=False)
    model = models.CharField(max_length=300)
    digest = models.CharField(max_length=64)
    embedding = ArrayField(RealField())

    class Meta:
        constraints = [models.UniqueConstraint(fields=["scope", "model", "digest"], name="one_vector_per_text")]
