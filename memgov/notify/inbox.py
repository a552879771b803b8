from collections.abc import Iterable
from datetime import timedelta
from uuid import UUID

from django.conf import settings
from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from audit.actions import record
from memgov.core import jobs
from memgov.core.errors import NotFound
from memgov.notify import email
from memgov.notify.models import Delivery, Notice
from memgov.tenancy.actor import Actor
from memgov.tenancy.models import Principal

KEPT_FOR = timedelta(days=90)


def send_notice(people: Iterable[Principal], message: str, *, topic: str, path: str = "", urgent: bool = False) -> None:
    """Puts a notice in each active person's inbox. `message` goes into email, so it must hold no memory text."""
    # In order of id, so that two transactions which notify the same people cannot deadlock.
    active = sorted(
        {each for each in people if each.kind == Principal.Kind.PERSON and each.is_active}, key=lambda p: p.id
    )
    notices = [Notice(recipient=person, topic=topic, message=message, path=path, urgent=urgent) for person in active]
    Notice.objects.bulk_create(notices, ignore_conflicts=True)
    if urgent and settings.MEMGOV_EMAIL_ON:
        for person in active:
            jobs.enqueue(email.URGENT, person.id, lane=person.id)


def notices_of(actor: Actor) -> QuerySet[Notice]:
    return Notice.objects.filter(recipient=actor.id)


def unread(actor: Actor) -> QuerySet[Notice]:
    return notices_of(actor).filter(read_at=None).order_by("created_at")


def clear_notices(path: str, *, topic_prefix: str) -> None:
    """Deletes a page's unread notices on a topic, once what they asked for has been dealt with."""
    Notice.objects.filter(path=path, read_at=None, topic__startswith=topic_prefix).delete()


def seen(path: str, *, actor: Actor) -> None:
    """Marks the notices about a page as read when it is opened. An urgent one stays until it is dismissed."""
    unread(actor).filter(path=path, urgent=False).update(read_at=timezone.now())


@transaction.atomic
def dismiss(notice_id: UUID | None, *, actor: Actor) -> None:
    """Marks one notice as read, or with no id all of them."""
    notices = notices_of(actor).filter(id=notice_id) if notice_id else unread(actor)
    if not notices.update(read_at=timezone.now()) and notice_id:
        raise NotFound("notice")
    record("notice.dismissed", None, actor=actor, notice=notice_id)


def forget_old() -> None:
    before = timezone.now() - KEPT_FOR
    Notice.objects.filter(read_at__lt=before).delete()
    Delivery.objects.filter(created_at__lt=before).delete()
