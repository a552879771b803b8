from collections.abc import Iterable
from uuid import UUID

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from audit.actions import record
from memgov.core.errors import NotFound
from memgov.notify.models import Notice
from memgov.tenancy.actor import Actor
from memgov.tenancy.models import Principal


def tell(people: Iterable[Principal], message: str, *, topic: str) -> None:
    notices = [Notice(recipient=person, topic=topic, message=message) for person in people]
    Notice.objects.bulk_create(notices, ignore_conflicts=True)


def unread(*, actor: Actor) -> QuerySet[Notice]:
    return Notice.objects.filter(recipient=actor.id, dismissed_at=None).order_by("created_at")


@transaction.atomic
def dismiss(notice_id: UUID, *, actor: Actor) -> None:
    if not Notice.objects.filter(id=notice_id, recipient=actor.id).update(dismissed_at=timezone.now()):
        raise NotFound("notice")
    record("notice.dismissed", None, actor=actor, notice=notice_id)
