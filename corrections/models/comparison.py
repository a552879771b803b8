from django.db import models

from memgov.core.models import TenantModel


class Comparison(TenantModel):
    """The entries that a revision conflicts with, duplicates or resembles. It holds no memory text."""

    revision = models.OneToOneField("Revision", models.PROTECT, related_name="comparison")
    related = models.JSONField(default=list)
    seen = models.JSONField(default=dict, help_text="For each scope compared: its stamp, and its latest write.")
    complete = models.BooleanField(default=False)
    about = models.UUIDField(null=True, help_text="The entry that a new text would supersede. The queue groups by it.")


class CheckRun(TenantModel):
    """A check run holds what the worker found on a revision. It points at statements and passages, and has no text."""

    revision = models.OneToOneField("Revision", models.PROTECT, related_name="check_run")
    editions = models.JSONField(default=list, help_text="The ids of the editions that it was checked against.")
    not_run = models.CharField(max_length=300, blank=True, help_text="Why the source check did not run.")
    statements = models.JSONField(default=list, help_text="What the sources say of each statement.")
    is_partial = models.BooleanField(default=False, help_text="The card has more statements than are checked.")
    clashes = models.JSONField(default=list, help_text="Conflicts with its own changes and with other waiting cards.")


class ScopeComparison(TenantModel):
    """A scope comparison lists the live entries that conflict with each other, for the scope's review."""

    scope = models.OneToOneField("store.Scope", models.CASCADE, related_name="+")
    change_seq = models.BigIntegerField(default=-1, help_text="Entries changed up to this number have been compared.")
    notes_seq = models.BigIntegerField(
        null=True, help_text="Up to which its notes were compared with approved entries."
    )
    pairs = models.JSONField(default=list, help_text="[entry, version, other entry, its version] of each conflict.")
