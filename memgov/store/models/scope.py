import uuid
from datetime import datetime, timedelta

from django.contrib.postgres.fields import ArrayField
from django.db import models
from django.db.models import Q
from django.utils import timezone

from memgov.core import prepared
from memgov.core.links import console_path
from memgov.core.models import TenantModel
from memgov.tenancy.models import Contacts, Principal

DEFAULT_REVIEW_DAYS = 90
CONFIRM_HOURS = 24  # within which the usual quorum confirms an urgent card
DEFAULT_PASS_DAYS = 7
DEFAULT_COLD_DAYS = 90


class Level(models.TextChoices):
    """A scope's level says how far it reaches. The levels are listed narrowest first."""

    USER = "user"
    AGENT = "agent"
    BOARD = "board"
    WORKFLOW = "workflow"
    SHARED = "shared"


GOVERNED = (Level.WORKFLOW, Level.SHARED)


class Requirement(models.TextChoices):
    SOURCE = "source", "a source"
    CHECKED_AT = "checked_at", "when the source was checked"
    CORRECTED = "corrected", "a corrected case"
    KNOWN_GOOD = "known_good", "a known-good case"
    BOUNDARY = "boundary", "a boundary case"


class Scope(TenantModel):
    """A scope holds entries under one policy. A user or agent scope takes it from its holder; others name people."""

    level = models.CharField(max_length=10, choices=Level)
    name = models.CharField(max_length=129, help_text="For a project's memory, the holder's handle, : and the project.")
    holder = models.ForeignKey(Principal, models.PROTECT, null=True, related_name="+")
    writer = models.ForeignKey(Principal, models.PROTECT, null=True, related_name="+")
    rollback_owner = models.ForeignKey(Principal, models.PROTECT, null=True, related_name="+")
    quorum = models.PositiveSmallIntegerField(default=1)
    each_team = models.BooleanField(
        db_default=False, default=False, help_text="Each named approver gives one approval."
    )
    confirm_hours = models.PositiveSmallIntegerField(db_default=CONFIRM_HOURS, default=CONFIRM_HOURS)
    allowed_contacts = ArrayField(models.CharField(max_length=254), db_default=[], default=list)
    self_approval = models.BooleanField(default=False)
    require = ArrayField(models.CharField(max_length=20, choices=Requirement), default=list)
    review_days = models.PositiveSmallIntegerField(default=DEFAULT_REVIEW_DAYS)
    review_at = models.DateTimeField(null=True, help_text="When its next review is due. Null until its first entry.")
    lifetime_days = models.PositiveSmallIntegerField(null=True, help_text="For a new entry with no expires_at.")
    pass_days = models.PositiveSmallIntegerField(default=DEFAULT_PASS_DAYS, help_text="Between maintenance passes.")
    passed_until = models.DateTimeField(null=True, help_text="The last pass covered episodes written up to then.")
    pass_told_at = models.DateTimeField(null=True)
    suggested_until = models.DateTimeField(null=True, help_text="The model has been sent episodes written up to then.")
    cold_days = models.PositiveSmallIntegerField(default=DEFAULT_COLD_DAYS, help_text="Until an episode goes cold.")
    keep_questions_days = models.PositiveSmallIntegerField(db_default=0, default=0, help_text="0 keeps none.")
    schema = models.JSONField(null=True, help_text="A JSON Schema for `data`.")
    restricted = models.JSONField(default=dict, help_text="Fields of `data`, each with the readers who see it.")
    main_only = models.BooleanField(default=False)
    contacts = models.CharField(max_length=10, choices=Contacts, blank=True, help_text="Blank follows the tenant.")
    replay = models.JSONField(default=dict, help_text="The runner's settings, where they differ from the defaults.")
    is_active = models.BooleanField(default=True)
    head = models.PositiveBigIntegerField(default=0)
    stamp = models.UUIDField(
        default=uuid.uuid4,
        help_text="New with each head. Caches use it, because a head's number recurs after a transaction is undone.",
    )
    marks_stamp = models.UUIDField(
        default=uuid.uuid4,
        help_text="New when an entry is kept or flagged, which readers see but no replay depends on.",
    )
    erased_at = models.DateTimeField(null=True, help_text="Of its latest erasure. Caches keep nothing from before it.")

    class Meta:
        indexes = [models.Index(fields=["tenant_id", "review_at"], name="scope_review_due")]
        constraints = [
            models.UniqueConstraint(fields=["tenant_id", "level", "name"], name="one_scope_per_address"),
            models.CheckConstraint(condition=Q(quorum__gte=1), name="quorum_is_somebody"),
            models.CheckConstraint(
                condition=Q(level__in=["user", "agent"], holder__isnull=False, writer=None, rollback_owner=None)
                | Q(
                    level__in=["board", "workflow", "shared"],
                    holder=None,
                    writer__isnull=False,
                    rollback_owner__isnull=False,
                ),
                name="scope_has_its_people",
            ),
        ]

    def __str__(self) -> str:
        return self.address

    @property
    def address(self) -> str:
        return f"{self.level}/{self.name}"

    @property
    def project(self) -> str:
        return self.name.partition(":")[2]

    @property
    def reach(self) -> int:
        return Level.values.index(self.level)

    @property
    def is_governed(self) -> bool:
        return self.level in GOVERNED

    @property
    def review_path(self) -> str:
        return console_path("review", self.id)

    @property
    def pass_path(self) -> str:
        return console_path("pass", self.id)

    def next_review(self) -> datetime:
        return timezone.now() + timedelta(days=self.review_days)

    def default_expiry(self) -> datetime | None:
        return timezone.now() + timedelta(days=self.lifetime_days) if self.lifetime_days else None

    @property
    def keeper(self) -> Principal:
        """Returns the person who answers for a user or agent scope: its approver, writer and rollback owner."""
        assert self.holder
        return self.holder.owner or self.holder

    @property
    def named_writer(self) -> Principal:
        return self.writer or self.keeper

    @property
    def named_rollback_owner(self) -> Principal:
        return self.rollback_owner or self.keeper

    @property
    def approvers(self) -> list[Principal]:
        return [self.keeper] if self.holder_id else self._granted(Grant.Right.APPROVE)

    @property
    def readers(self) -> list[Principal]:
        return [self.holder] if self.holder else self._granted(Grant.Right.READ)

    @property
    def on_call(self) -> list[Principal]:
        return [] if self.holder_id else self._granted(Grant.Right.ON_CALL)

    def _granted(self, right: str) -> list[Principal]:
        granted = self.grants.filter(right=right).select_related("principal").order_by("principal__handle")
        return [grant.principal for grant in granted]

    def move_head(self) -> None:
        """Advances the scope's head. Call it under the lock, with each change to entries, cases or policy."""
        self.head += 1
        self.stamp = uuid.uuid4()
        prepared.run("UPDATE store_scope SET head = %s, stamp = %s WHERE id = %s", self.head, self.stamp, self.id)

    def move_marks(self) -> None:
        self.marks_stamp = uuid.uuid4()
        self.save(update_fields=["marks_stamp"])


class Grant(TenantModel):
    class Right(models.TextChoices):
        READ = "read"
        APPROVE = "approve"
        ON_CALL = "on_call"

    scope = models.ForeignKey(Scope, models.CASCADE, related_name="grants")
    principal = models.ForeignKey(Principal, models.PROTECT, related_name="+")
    right = models.CharField(max_length=10, choices=Right)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["scope", "principal", "right"], name="one_grant")]
