from django.db import models

from memgov.core.links import console_path
from memgov.core.models import TenantModel
from memgov.store.models import Entry, Scope
from memgov.tenancy.models import Principal


class Source(TenantModel):
    """A source is an authoritative document that the memory of its scopes must agree with."""

    class State(models.TextChoices):
        PROCESSING = "processing"
        READY = "ready"
        FAILED = "failed"

    name = models.CharField(max_length=200)
    scopes: "models.ManyToManyField[Scope, SourceScope]" = models.ManyToManyField(
        Scope, through="SourceScope", related_name="sources"
    )
    added_by = models.ForeignKey(Principal, models.PROTECT, related_name="+")
    url = models.CharField(max_length=2000, blank=True)
    refresh_hours = models.PositiveSmallIntegerField(null=True)
    refresh_at = models.DateTimeField(null=True, help_text="When its URL is next fetched.")
    state = models.CharField(max_length=10, choices=State, default=State.PROCESSING)
    error = models.CharField(max_length=500, blank=True)
    latest = models.PositiveIntegerField(default=0, help_text="The number of its newest edition.")
    current = models.ForeignKey(
        "Edition", models.PROTECT, null=True, related_name="+", help_text="The newest edition that could be read."
    )
    is_unread = models.BooleanField(default=True, help_text="An edition is on its way, so no card is published yet.")
    retired_at = models.DateTimeField(null=True)

    @property
    def path(self) -> str:
        return console_path("source", self.id)


class SourceScope(TenantModel):
    source = models.ForeignKey(Source, models.CASCADE, related_name="+")
    scope = models.ForeignKey(Scope, models.PROTECT, related_name="+")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["source", "scope"], name="one_source_scope")]


class Edition(TenantModel):
    """An edition is one version of a source. Once it is read, only an erasure changes its passages."""

    source = models.ForeignKey(Source, models.PROTECT, related_name="editions")
    number = models.PositiveIntegerField()
    supplier = models.ForeignKey(Principal, models.PROTECT, related_name="+")
    format = models.CharField(max_length=10)
    digest = models.CharField(max_length=64)
    content = models.BinaryField(null=True, help_text="The file, which is dropped once its passages are masked.")
    error = models.CharField(max_length=500, blank=True, help_text="Why it could not be read.")
    passage_count = models.PositiveIntegerField(default=0)
    embedder = models.CharField(max_length=300, blank=True, help_text="The model that made its passages' vectors.")
    compared_at = models.DateTimeField(null=True, help_text="When the live entries were checked against it.")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["source", "number"], name="one_edition_per_number")]


class Passage(TenantModel):
    """A passage is one paragraph, list item or table row of an edition."""

    edition = models.ForeignKey(Edition, models.PROTECT, related_name="passages", db_index=False)
    position = models.PositiveIntegerField()
    heading = models.TextField(blank=True, help_text="With the headings above it, as in Billing > Refunds.")
    page = models.PositiveIntegerField(null=True)
    text = models.TextField()
    is_row = models.BooleanField(default=False)
    vectors = models.BinaryField(default=b"", help_text="One for each sentence, in 16-bit floats.")
    erased_at = models.DateTimeField(null=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["edition", "position"], name="one_passage_per_position")]

    @property
    def path(self) -> str:
        return f"{console_path('passage', self.id)}#passage"


class Finding(TenantModel):
    """A finding says that one version of an entry is at odds with an edition. It holds no text of either."""

    class Result(models.TextChoices):
        CONTRADICTED = "contradicted"
        NO_LONGER_SUPPORTED = "no_longer_supported"

    edition = models.ForeignKey(Edition, models.PROTECT, related_name="findings")
    entry = models.ForeignKey(Entry, models.CASCADE, related_name="+")
    version = models.PositiveIntegerField()
    result = models.CharField(max_length=20, choices=Result)
    reason = models.CharField(max_length=200)
    statement = models.PositiveIntegerField(help_text="The position of the entry's statement that is at odds.")
    passage = models.ForeignKey(Passage, models.PROTECT, null=True, related_name="+")
    sentence = models.PositiveIntegerField(default=0, help_text="The position of the passage's sentence.")
    marks = models.JSONField(default=dict, help_text="Where the words that differ start and end, on each side.")
    old_passage = models.ForeignKey(Passage, models.PROTECT, null=True, related_name="+")
    card = models.ForeignKey("Card", models.PROTECT, null=True, related_name="+", help_text="The card that mends it.")


class SourceQuery(TenantModel):
    """A query carries a text to the worker, which has the model, and the answer back. It lasts for one request."""

    scope = models.ForeignKey(Scope, models.CASCADE, related_name="+")
    text = models.TextField()
    answer = models.JSONField(null=True)
