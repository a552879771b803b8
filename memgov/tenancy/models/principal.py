from django.contrib.auth.base_user import AbstractBaseUser
from django.contrib.postgres.fields import ArrayField
from django.db import models
from django.db.models import Q
from django.utils import timezone
from django.utils.crypto import salted_hmac

from memgov.core.links import console_path
from memgov.core.models import TenantModel

HANDLE_PATTERN = r"^[a-z0-9_.-]{1,64}$"

# The built-in processes, which every tenant has.
PUBLISHER = "publisher"
SYSTEM = "memgov"  # the command line and background jobs
PROVIDER = "identity:provider"  # made on first use. No fleet file or form can spell this handle, so none can name it.


class Role(models.TextChoices):
    ADMIN = "admin"
    COMPLIANCE = "compliance"
    AUDITOR = "auditor"


class Mode(models.TextChoices):
    MAIN = "main"
    SCHEDULED = "scheduled"
    SUBAGENT = "subagent"


class Contacts(models.TextChoices):
    """Says what scanning does with emails and phone numbers. The choices are listed strictest first."""

    REFUSE = "refuse"
    REDACT = "redact"
    ALLOW = "allow"


class Tenant(models.Model):
    """A tenant is one organisation. Its table is outside row-level security, since signing in finds it by name."""

    name = models.CharField(max_length=64, unique=True)
    contacts = models.CharField(max_length=10, choices=Contacts, default=Contacts.REFUSE)
    allowed_contacts = ArrayField(models.CharField(max_length=254), db_default=[], default=list)
    time_zone = models.CharField(max_length=64, blank=True, help_text="Blank follows the server.")
    log_years = models.PositiveSmallIntegerField(default=5)
    outbound_hosts = ArrayField(models.CharField(max_length=253), null=True, help_text="Null allows any.")
    sign_in = models.JSONField(default=dict, help_text="Its identity provider, and what it requires. No secret.")

    def __str__(self) -> str:
        return self.name


class Principal(TenantModel, AbstractBaseUser):
    class Kind(models.TextChoices):
        PERSON = "person"
        TEAM = "team"
        AGENT = "agent"
        PROCESS = "process"
        EXTERNAL = "external", "External person"  # an application's end user: no login, no roles

    class Provisioned(models.TextChoices):
        ACTIVE = "active"
        INACTIVE = "inactive"
        DELETED = "deleted"

    handle = models.CharField(max_length=64)
    kind = models.CharField(max_length=10, choices=Kind)
    name = models.CharField(max_length=200, blank=True)
    email = models.EmailField(blank=True)
    roles = ArrayField(models.CharField(max_length=20, choices=Role), default=list)
    is_active = models.BooleanField(default=True)
    identity = models.CharField(max_length=64, blank=True, help_text="A hash of their provider and their id there.")
    provisioned = models.CharField(
        max_length=8, choices=Provisioned, blank=True, db_default="", default="", help_text="What SCIM last said."
    )
    provider_names = models.JSONField(db_default={}, default=dict, help_text="What SCIM knows them by.")
    successors = models.JSONField(db_default={}, default=dict, help_text="Who was handed each of a leaver's duties.")
    deactivations = models.PositiveIntegerField(default=0)
    owner = models.ForeignKey("self", models.PROTECT, null=True, related_name="agents")
    capabilities = ArrayField(models.CharField(max_length=40), default=list)
    purposes = ArrayField(models.CharField(max_length=64), null=True, help_text="An agent's. Null allows any.")
    erased_at = models.DateTimeField(null=True, help_text="While set, a fleet file gives them no name or email.")
    acts_for_anyone = models.BooleanField(default=False, help_text="Any external person, and never staff.")
    writes_reviewed = models.BooleanField(db_default=False, default=False, help_text="Each of its writes is a card.")
    is_staging = models.BooleanField(db_default=False, default=False, help_text="Open cards may be tried on it.")
    trial_until = models.DateTimeField(null=True, help_text="An agent has no card on trial after this.")
    stand_in = models.ForeignKey("self", models.PROTECT, null=True, related_name="+", help_text="Set while away.")
    away_until = models.DateTimeField(null=True)
    paused_at = models.DateTimeField(null=True)
    paused_by = models.ForeignKey("self", models.PROTECT, null=True, related_name="+", help_text="Or last resumed by.")
    pause_reason = models.TextField(blank=True)
    run_due_at = models.DateTimeField(null=True, help_text="By when its next scheduled run must report.")
    members: "models.ManyToManyField[Principal, Membership]" = models.ManyToManyField(
        "self", through="Membership", symmetrical=False, related_name="teams"
    )
    acts_for: "models.ManyToManyField[Principal, Delegation]" = models.ManyToManyField(
        "self", through="Delegation", symmetrical=False, related_name="+"
    )

    USERNAME_FIELD = "handle"

    class Meta:
        indexes = [models.Index(fields=["run_due_at"], condition=Q(run_due_at__isnull=False), name="agent_run_due")]
        constraints = [
            models.UniqueConstraint(fields=["tenant_id", "handle"], name="one_principal_per_handle"),
            models.CheckConstraint(
                condition=Q(kind="agent", owner__isnull=False) | ~Q(kind="agent") & Q(owner=None),
                name="agents_and_only_agents_have_owners",
            ),
            models.CheckConstraint(condition=Q(kind="person") | Q(roles=[]), name="only_people_have_roles"),
        ]

    def __str__(self) -> str:
        return self.name or self.handle

    @property
    def a_kind(self) -> str:
        """Returns the principal's kind with its article, such as "an agent", for use in a sentence."""
        words = {"agent": "an agent", "process": "a built-in process", "external": "an external person"}
        return words.get(self.kind, f"a {self.kind}")

    @property
    def is_overdue(self) -> bool:
        """Says whether an agent's scheduled run is late, which may be so before a worker records it as missed."""
        return bool(self.run_due_at and self.run_due_at <= timezone.now() and self.is_active and not self.paused_at)

    @property
    def is_external(self) -> bool:
        return self.kind == self.Kind.EXTERNAL

    @property
    def agent_path(self) -> str:
        return console_path("agent", self.id)

    def get_full_name(self) -> str:
        return str(self)

    def _get_session_auth_hash(self, secret: str | None = None) -> str:
        # Counting deactivations keeps old browser sessions dead after a reactivation.
        return salted_hmac("session", f"{self.password}:{self.deactivations}", secret, algorithm="sha256").hexdigest()


class Membership(TenantModel):
    team = models.ForeignKey(Principal, models.CASCADE, related_name="+")
    member = models.ForeignKey(Principal, models.CASCADE, related_name="+")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["team", "member"], name="one_membership")]


class Delegation(TenantModel):
    agent = models.ForeignKey(Principal, models.CASCADE, related_name="+")
    person = models.ForeignKey(Principal, models.CASCADE, related_name="+")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["agent", "person"], name="one_delegation")]


class Token(TenantModel):
    principal = models.ForeignKey(Principal, models.PROTECT, related_name="tokens")
    digest = models.CharField(max_length=64, unique=True)
    last_four = models.CharField(max_length=4)
    mode = models.CharField(max_length=10, choices=Mode, default=Mode.MAIN)
    created_by = models.ForeignKey(Principal, models.PROTECT, related_name="+")
    revoked_at = models.DateTimeField(null=True)


class SignInLink(TenantModel):
    person = models.ForeignKey(Principal, models.CASCADE, related_name="links")
    digest = models.CharField(max_length=64, unique=True)
    expires_at = models.DateTimeField()
    is_invitation = models.BooleanField(help_text="Made by an admin, so void once the person has signed in.")
