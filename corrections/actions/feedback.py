"""Records whether an answer was good, and lets an owner keep a card that was put to them."""

from typing import Literal
from uuid import UUID, uuid5

from django.db import transaction

from audit.actions import record
from corrections.cards import lifecycle
from corrections.cards.proposals import Prose
from corrections.cards.revisions import subjects_of_origins
from corrections.models import Card, Feedback, FeedbackEntry
from memgov.core import jobs
from memgov.core.errors import Forbidden
from memgov.core.inputs import Input
from memgov.core.models import Job
from memgov.core.scanning import masked
from memgov.core.tenant import current_tenant_id
from memgov.gateway.manifests import BUILT_ON, access_manifest, is_reader_of
from memgov.gateway.models import Manifest
from memgov.notify.inbox import clear_notices
from memgov.store.models import Subject
from memgov.tenancy.actor import Actor

COUNT = "feedback.count"


class NewFeedback(Input):
    manifest: str
    outcome: Literal["good", "bad"]
    comment: Prose | None = None


@transaction.atomic
def give_feedback(given: NewFeedback, *, actor: Actor) -> Feedback:
    manifest, _ = access_manifest(given.manifest, actor=actor)
    if not is_reader_of(manifest, actor):
        raise Forbidden("not_reader", "Feedback on a read is given by whoever was served it.")
    return record_feedback(manifest, is_good=given.outcome == "good", comment=given.comment or "", actor=actor)


def record_feedback(manifest: Manifest, *, is_good: bool, comment: str | None = None, actor: Actor) -> Feedback:
    """Stores feedback in place of any earlier feedback on the same read. With no `comment`, an earlier one stays."""
    subjects = Subject.objects.filter(ref__in=subjects_of_origins([], manifest.id)).values_list("id", flat=True)
    fields = {"is_good": is_good, "is_counted": False, **({} if comment is None else {"comment": masked(comment)})}
    first = {"reader_id": manifest.reader_id, "user_id": manifest.user_id, "subjects": list(subjects), **fields}
    first["is_ranked"] = manifest.limit is not None
    feedback, is_new = Feedback.objects.update_or_create(
        manifest_id=manifest.id, defaults=fields, create_defaults=first
    )
    if is_new:
        served = list(zip(manifest.entries, manifest.versions, strict=True))[: BUILT_ON if manifest.limit else None]
        FeedbackEntry.objects.bulk_create(FeedbackEntry(feedback=feedback, entry_id=e, version=v) for e, v in served)
    record("feedback.given", feedback, actor=actor, manifest=manifest.id, good=is_good)
    queue_counting()
    return feedback


def queue_counting() -> None:
    """Queues one job for all the feedback that is not yet counted. Beat calls this too, for what that job missed."""
    is_queued = Job.objects.filter(name=COUNT, state=Job.State.QUEUED).exists()
    if not is_queued and Feedback.objects.filter(is_counted=False).exists():
        lane = uuid5(UUID(int=current_tenant_id()), COUNT)
        jobs.enqueue(COUNT, lane, lane=lane)


@transaction.atomic
def keep_card(card_id: str | UUID, *, actor: Actor) -> Card:
    """Answers a card's alarm by leaving it published."""
    card, permissions = lifecycle.lock_card_for(card_id, actor=actor)
    permissions.check_rollback()
    if card.alarm:
        lifecycle.log("card.kept", card, actor=actor, why=card.alarm)
        card.alarm = ""
        card.save()
        clear_notices(card.path, topic_prefix="alarm:")
    return card
