import pgtrigger
from django.db import models
from django.db.models import Q
from django.utils import timezone

from memgov.core.models import CurrentTenant, TenantModel

SHORTEST_RETENTION_DAYS = 364  # the database itself refuses to delete a younger event


class Event(models.Model):
    """An event records one thing done or refused. It holds ids, codes and salted commitments, never memory text."""

    tenant_id = models.BigIntegerField(db_default=CurrentTenant(), editable=False)
    at = models.DateTimeField(default=timezone.now)
    action = models.CharField(max_length=60)
    actor_id = models.UUIDField(null=True)
    user_id = models.UUIDField(null=True, help_text="The person whom an agent acted for.")
    target_type = models.CharField(max_length=30, blank=True)
    target_id = models.UUIDField(null=True)
    scope_id = models.UUIDField(null=True)
    details = models.JSONField(default=dict)

    # The seal: empty when written, and set once.
    seq = models.BigIntegerField(null=True)
    chain_hash = models.BinaryField(null=True)

    class Meta:
        indexes = [
            models.Index(fields=["tenant_id", "-id"], name="event_newest"),
            models.Index(fields=["target_id"], name="event_target"),
        ]
        constraints = [
            models.UniqueConstraint(fields=["tenant_id", "seq"], name="one_event_per_seq"),
            models.CheckConstraint(
                condition=Q(seq=None, chain_hash=None) | Q(seq__isnull=False, chain_hash__isnull=False),
                name="seal_is_whole",
            ),
        ]
        triggers = [
            pgtrigger.Trigger(
                name="never_removed",
                when=pgtrigger.Before,
                level=pgtrigger.Statement,
                operation=pgtrigger.Truncate,
                func="RAISE EXCEPTION 'Audit events cannot be deleted';",
            ),
            pgtrigger.Trigger(
                name="kept_for_a_year",
                when=pgtrigger.Before,
                operation=pgtrigger.Delete,
                func=f"""
                    IF OLD.seq IS NULL OR OLD.at > now() - interval '{SHORTEST_RETENTION_DAYS} days' THEN
                        RAISE EXCEPTION 'Only old, sealed audit events can be deleted';
                    END IF;
                    RETURN OLD;
                """,
            ),
            pgtrigger.Trigger(
                name="only_sealed_once",
                when=pgtrigger.Before,
                operation=pgtrigger.Update,
                func="""
                    IF OLD.seq IS NOT NULL OR NEW.seq IS NULL
                        OR to_jsonb(NEW) - 'seq' - 'chain_hash' <> to_jsonb(OLD) - 'seq' - 'chain_hash' THEN
                        RAISE EXCEPTION 'Audit events cannot be changed';
                    END IF;
                    RETURN NEW;
                """,
            ),
        ]

    def __str__(self) -> str:
        return f"event {self.pk}"


class Checkpoint(TenantModel):
    """A checkpoint stores the `chain.Statement` signed when the events from `after` + 1 to `seq` were sealed."""

    after = models.BigIntegerField()
    seq = models.BigIntegerField()
    statement = models.JSONField()
    copied = models.BooleanField(default=False)

    class Meta:
        indexes = [
            models.Index(fields=["tenant_id", "created_at"], name="checkpoint_age"),
            models.Index(fields=["tenant_id", "seq"], condition=Q(copied=False), name="checkpoint_uncopied"),
        ]
        constraints = [models.UniqueConstraint(fields=["tenant_id", "seq"], name="one_checkpoint_per_seq")]
