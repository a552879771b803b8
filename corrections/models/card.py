from collections.abc import Iterable
from datetime import timedelta
from uuid import UUID

from django.contrib.postgres.fields import ArrayField
from django.db import models
from django.db.models import Q
from django.utils import timezone

from memgov.core.links import console_path
from memgov.core.models import TenantModel
from memgov.store.content import Change, load_changes
from memgov.store.models import Scope, Subject
from memgov.tenancy.models import Principal


class State(models.TextChoices):
    INCOMPLETE = "incomplete", "Incomplete"
    OPEN = "open", "Waiting for approval"
    APPROVED = "approved", "Replaying"
    READY = "ready", "Ready to publish"
    PUBLISHED = "published", "Published"
    ROLLED_BACK = "rolled_back", "Rolled back"
    FAILED = "failed", "Replay failed"
    STALE = "stale", "Stale"
    REJECTED = "rejected", "Rejected"
    WITHDRAWN = "withdrawn", "Withdrawn"


UNDECIDED = (State.INCOMPLETE, State.OPEN, State.APPROVED, State.READY, State.FAILED, State.STALE)
ON_TRIAL = tuple(state for state in UNDECIDED if state != State.STALE)

CLAIM_LASTS = timedelta(hours=2)
REPLY = "reply"  # what a card that was sent back is missing


class CardVerdict(models.TextChoices):
    CLEAR = "clear", "Clear"
    LOOK = "look", "Needs a look"
    BLOCKED = "blocked", "Blocked"
    UNCHECKED = "unchecked", "Unchecked"


class CardOutcome(models.TextChoices):
    HELPED = "helped", "Helped"
    HURT = "hurt", "Hurt"
    NO_CHANGE = "no_change", "No clear change"
    TOO_FEW = "too_few", "Too few to tell"


class Alarm(models.TextChoices):
    """An alarm says why a published card is back in its rollback owner's queue."""

    HURT = "hurt", "More answers have been bad since it was published."
    CORRECTED = "corrected", "Somebody has corrected the same thing again since it was published."


class Arrival(models.TextChoices):
    """An arrival says how a card came, if it was not written by hand."""

    IMPORT = "import"
    SYNC = "sync"


class Card(TenantModel):
    """A card tracks a proposal's progress. What it proposes is in its revisions."""

    scope = models.ForeignKey(Scope, models.PROTECT, related_name="cards")
    state = models.CharField(max_length=12, choices=State, default=State.OPEN)
    current = models.OneToOneField("Revision", models.PROTECT, related_name="+")
    proposer = models.ForeignKey(Principal, models.PROTECT, related_name="+")
    proposed_for = models.ForeignKey(Principal, models.PROTECT, null=True, related_name="+")
    authors = ArrayField(models.UUIDField(), help_text="Whoever proposed it, changed its text or removed a case.")
    first_approvers = ArrayField(
        models.UUIDField(), null=True, help_text="Who approved its scope when it came there. Null if that is not known."
    )
    missing = ArrayField(models.CharField(max_length=20), default=list)
    submissions = models.PositiveIntegerField(default=1)
    voices = models.PositiveIntegerField(db_default=0, default=0, help_text="How many people's corrections ask for it.")
    is_drafted = models.BooleanField(db_default=False, default=False, help_text="memgov wrote it from a correction.")
    reason = models.TextField(blank=True, help_text="Why it is closed, failed or stale.")
    sent_back = models.BooleanField(default=False, help_text="It waits for its proposer's next revision.")
    claimed_by = models.ForeignKey(Principal, models.PROTECT, null=True, related_name="+")
    publish_asked_by = models.ForeignKey(
        Principal,
        models.PROTECT,
        null=True,
        related_name="+",
        help_text="Its writer, if it is being replayed for them.",
    )
    claimed_at = models.DateTimeField(null=True)
    moved_at = models.DateTimeField(default=timezone.now, help_text="When it came to its present state.")
    reminded_at = models.DateTimeField(null=True)
    decided_at = models.DateTimeField(null=True, help_text="When it was published, rejected or withdrawn.")
    sessions = ArrayField(models.UUIDField(), default=list, help_text="Whose contexts show it until it is decided.")
    arrival = models.CharField(max_length=6, choices=Arrival, blank=True)
    manifest_id = models.UUIDField(null=True)
    # These belong to the current revision. `replay` is its latest deciding replay, or else its preview.
    replay = models.ForeignKey("Replay", models.PROTECT, null=True, related_name="+")
    receipt = models.ForeignKey("Receipt", models.PROTECT, null=True, related_name="+")
    rollback_receipt = models.ForeignKey("Receipt", models.PROTECT, null=True, related_name="+")
    verdict = models.CharField(
        max_length=9, choices=CardVerdict, blank=True, help_text="Blank until its checks have run."
    )
    held_until = models.DateTimeField(null=True, help_text="Its `publish_at`, while it is ready and waits for that.")
    confirm_by = models.DateTimeField(null=True, help_text="It was published as urgent, and lapses unless confirmed.")
    outcome = models.CharField(max_length=9, choices=CardOutcome, blank=True, db_default="", default="")
    alarm = models.CharField(max_length=9, choices=Alarm, blank=True, db_default="", default="")
    erased_at = models.DateTimeField(null=True)
    updated_at = models.DateTimeField(auto_now=True)

    class Meta:
        indexes = [
            models.Index(fields=["scope", "state"], name="card_queue"),
            models.Index(fields=["tenant_id"], condition=Q(held_until__isnull=False), name="card_held"),
            models.Index(fields=["tenant_id"], condition=Q(confirm_by__isnull=False), name="card_unconfirmed"),
        ]

    @property
    def revision(self) -> int:
        return self.current.number

    @property
    def path(self) -> str:
        return console_path("card", self.id)

    @property
    def awaits_reply(self) -> bool:
        return self.sent_back and self.state in UNDECIDED

    @property
    def claimant(self) -> Principal | None:
        holds = self.claimed_at and self.claimed_at > timezone.now() - CLAIM_LASTS and self.state in UNDECIDED
        return self.claimed_by if holds else None

    @property
    def restored(self) -> dict[str, int]:
        """Returns the entries that have been rolled back since it was published, with the version that each got."""
        undoing = self.receipts.filter(Q(reverts=self.receipt_id) | Q(partly_reverts=self.receipt_id))
        written = undoing.values_list("versions", flat=True) if self.rollback_receipt_id else ()
        return {each["entry"]: each["after"] for versions in written for each in versions}

    def added_later(self, approvers: Iterable[Principal]) -> list[Principal]:
        """Returns those of its approvers who were made approvers only after it was opened."""
        first = self.first_approvers
        return [] if first is None else [each for each in approvers if each.id not in first]

    @property
    def barred(self) -> set[UUID]:
        """Returns the ids of those who may not approve the card."""
        return set(self.authors) if self.scope.is_governed and not self.scope.self_approval else set()


class Revision(TenantModel):
    """A revision is one wording of a card. An edit makes another."""

    card = models.ForeignKey(Card, models.PROTECT, related_name="revisions")
    number = models.PositiveIntegerField()
    author = models.ForeignKey(Principal, models.PROTECT, related_name="+")
    correction = models.TextField(blank=True)
    source = models.TextField(blank=True)
    checked_at = models.DateTimeField(null=True)
    checked_by = models.ForeignKey(Principal, models.PROTECT, null=True, related_name="+")
    changes = models.JSONField()
    cases = models.JSONField(help_text="Each with the id that it takes into the golden set, and who added it.")
    retire_cases = ArrayField(models.UUIDField(), default=list)
    needs_cases = models.BooleanField(default=True, help_text="False for a baseline, or a review's tidying.")
    alters_text = models.BooleanField(
        db_default=True, default=True, help_text="False if it only pins, tags or the like."
    )
    publish_at = models.DateTimeField(null=True, help_text="Nothing of it is served before then.")
    closed_because = models.TextField(blank=True, help_text="The card's reason, kept here because reopening clears it.")
    salt = models.CharField(max_length=32)
    fingerprint = models.CharField(max_length=64, db_index=True, help_text="Equal for cards that repeat each other.")
    flags = models.JSONField(default=list, help_text="[{change, type, message}], with no memory text.")
    # What the changes touch, so that a write finds the cards which it makes stale.
    entries = ArrayField(models.UUIDField())
    keys = ArrayField(models.CharField(max_length=200))

    class Meta:
        constraints = [models.UniqueConstraint(fields=["card", "number"], name="one_revision_per_number")]

    @property
    def is_erased(self) -> bool:
        return not self.salt

    @property
    def is_early(self) -> bool:
        return self.publish_at is not None and self.publish_at > timezone.now()

    @property
    def touched(self) -> set[str]:
        return {str(each) for each in self.entries}

    @property
    def asks_for_cases(self) -> bool:
        """Returns whether the revision needs cases. One that changes no text does not."""
        return self.needs_cases and self.alters_text and bool(self.changes)

    def load_changes(self) -> list[Change]:
        return load_changes(self.changes)


class CardSubject(TenantModel):
    """This row ties a card, with its cases, comments and replays, to a subject. No revision removes it."""

    card = models.ForeignKey(Card, models.PROTECT, related_name="subjects", db_index=False)
    subject = models.ForeignKey(Subject, models.PROTECT, related_name="+")
    purpose = models.CharField(
        max_length=64, blank=True, help_text="Blank if the card only came of a session or a read about the subject."
    )

    class Meta:
        constraints = [models.UniqueConstraint(fields=["card", "subject", "purpose"], name="one_card_subject")]


class Offer(TenantModel):
    """An offer lists the lines that an import or a sync put in a card, so that they are not sent again."""

    card = models.OneToOneField(Card, models.PROTECT, related_name="+")
    keys = ArrayField(models.CharField(max_length=16))


class Trial(TenantModel):
    """A trial lets one agent read with a revision laid over its scope, for as long as that is the card's wording."""

    revision = models.ForeignKey(Revision, models.PROTECT, related_name="trials")
    agent = models.ForeignKey(Principal, models.PROTECT, related_name="+")
    until = models.DateTimeField()


class Approval(TenantModel):
    revision = models.ForeignKey(Revision, models.PROTECT, related_name="approvals")
    approver = models.ForeignKey(Principal, models.PROTECT, related_name="+")
    compatible = models.JSONField(default=list, help_text="[entry, version] of each conflict that they waved through.")
    override = models.TextField(blank=True, help_text="Why they approved what a source contradicts.")
    overridden = models.JSONField(
        default=list, help_text="[change, statement, passage] of each contradiction that they saw."
    )
    urgent = models.TextField(
        blank=True, db_default="", default="", help_text="Why someone on call publishes it alone."
    )
    stood_for = ArrayField(models.UUIDField(), db_default=[], default=list, help_text="Whose stand-in they were then.")
    saw_support = models.BooleanField(default=False, help_text="The source check had passed when they approved.")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["revision", "approver"], name="one_approval_per_person")]
