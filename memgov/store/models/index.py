"""The search index of a large scope. It is made from the entries' history, and can be made again."""

from django.contrib.postgres.fields import ArrayField
from django.db import models

from memgov.core.models import CurrentTenant
from memgov.store.models.entry import RealField
from memgov.store.models.scope import Scope


class IndexTable(models.Model):
    """These tables have millions of rows, so they have numbers for ids and no foreign keys between them."""

    tenant_id = models.BigIntegerField(db_default=CurrentTenant(), editable=False)

    class Meta:
        abstract = True

    def __str__(self) -> str:
        return f"{self._meta.verbose_name} {self.pk}"


class StoredIndex(IndexTable):
    """Says how far one scope has been indexed with one embedding model. Whoever changes its rows locks it first."""

    scope = models.ForeignKey(Scope, models.CASCADE, related_name="+", db_index=False)
    model = models.CharField(max_length=300)
    change_seq = models.BigIntegerField(default=-1, help_text="Entries changed up to this number are in the index.")
    is_ready = models.BooleanField(default=False, help_text="It has caught up with its scope at least once.")
    row_count = models.BigIntegerField(default=0, help_text="Of the current rows, windows aside.")
    term_count = models.BigIntegerField(default=0, help_text="In those rows together.")
    open_count = models.BigIntegerField(default=0, help_text="How many of those rows every reader may see.")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["scope", "model"], name="one_index_per_model")]


class IndexRow(IndexTable):
    """A row is one version of an entry, one passage of a file, or one window of a long entry's sentences."""

    index_id = models.BigIntegerField()
    entry_id = models.UUIDField()
    version = models.PositiveIntegerField()
    held_from = models.DateTimeField()
    held_until = models.DateTimeField(null=True)
    is_window = models.BooleanField()
    is_open = models.BooleanField()
    terms = models.BinaryField(help_text="An 8-byte hash of each term.")
    passage = models.JSONField(null=True)
    embedding = ArrayField(RealField(), null=True)

    class Meta:
        indexes = [models.Index(fields=["index_id", "entry_id"], name="index_row_of_entry")]


class Posting(IndexTable):
    """Says that a row has a term. PostgreSQL would not use a GIN index under row-level security, but uses this key."""

    pk = models.CompositePrimaryKey("index_id", "term", "is_current", "row_id", "weight", "tenant_id")
    index_id = models.BigIntegerField()
    term = models.BigIntegerField()
    row_id = models.BigIntegerField()
    weight = models.SmallIntegerField(help_text="BM25's weight for the term's count in the row, in thousandths.")
    is_current = models.BooleanField()


class TermCount(IndexTable):
    """Counts the current rows that have a term."""

    pk = models.CompositePrimaryKey("index_id", "term")
    index_id = models.BigIntegerField()
    term = models.BigIntegerField()
    rows = models.IntegerField()
