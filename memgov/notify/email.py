"""Sends email, at least once, through whichever of Django's backends EMAIL_URL names."""

from collections import Counter
from collections.abc import Sequence
from uuid import UUID

from django.conf import settings
from django.core.mail import send_mail
from django.utils import timezone

from memgov.core.jobs import Lease
from memgov.core.links import console_path
from memgov.core.shares import waiting_outside
from memgov.core.tenant import in_tenant
from memgov.notify.models import Notice
from memgov.tenancy.models import Principal

URGENT = "email.urgent"
MAX_LINES = 30


def send_urgent(person_id: UUID, lease: Lease) -> None:
    send_unread(person_id, lease, subject="memgov: something needs your attention", only_urgent=True)


def send_unread(
    person_id: UUID, lease: Lease, *, subject: str, lead: Sequence[str] = (), only_urgent: bool = False
) -> None:
    """Sends `lead` and the unread notices that no email has carried yet, unless both are empty."""
    with in_tenant(lease.job.tenant_id):
        person = Principal.objects.get(id=person_id)
        unsent = Notice.objects.filter(recipient=person, read_at=None, emailed_at=None).order_by("created_at")
        notices = list(unsent.filter(urgent=True) if only_urgent else unsent)
    if not (person.email and person.is_active and (notices or lead)):
        return
    body = "\n\n".join([*lead, *_lines(notices), settings.MEMGOV_URL + console_path("index")])
    with waiting_outside():
        send_mail(subject, body, None, [person.email])
    with in_tenant(lease.job.tenant_id):
        Notice.objects.filter(id__in=[notice.id for notice in notices]).update(emailed_at=timezone.now())


def _lines(notices: Sequence[Notice]) -> list[str]:
    """Formats notices for an email. Those with the same message become one line, with a count and the first link."""
    counts = Counter(notice.message for notice in notices)
    paths = {notice.message: notice.path for notice in reversed(notices)}
    lines = [
        message
        + f" ({count} like this)" * (count > 1)
        + f"\n{settings.MEMGOV_URL}{paths[message]}" * bool(paths[message])
        for message, count in counts.items()
    ]
    more = len(lines) - MAX_LINES
    return lines if more <= 0 else [*lines[:MAX_LINES], f"{more} more are in your inbox."]
