"""Keeps Slack's messages in step with their cards.

Beat looks for cards that have changed since their messages were written, so no action needs to know of Slack and no
change is missed. It never gives up, since a message may hold text that has been erased.
"""

import json
import logging
from datetime import timedelta
from functools import cache, partial
from uuid import UUID

from django.db import transaction
from django.db.models import Count, Exists, F, OuterRef, Q, QuerySet
from django.utils import timezone
from django.utils.crypto import salted_hmac

from corrections.models import Card, State
from corrections.queries import cards
from memgov.core import jobs
from memgov.core.models import Job
from memgov.core.outbound import CallFailed
from memgov.core.tenant import in_tenant
from memgov.notify.inbox import send_notice
from memgov.privacy.models import Erasure
from memgov.slack.card_message import CardMessage, Content, is_pending, link_to
from memgov.slack.client import Slack, SlackRefused
from memgov.slack.models import Click, FollowedCard, Message, Workspace
from memgov.slack.people import person_with, user_with
from memgov.tenancy.models import Principal
from memgov.tenancy.queries import admins, current_tenant

logger = logging.getLogger(__name__)

SEND = "slack.send"
BATCH = 50  # cards in one job
RETRY_AFTER = timedelta(minutes=1)
LOOK_AGAIN_AFTER = timedelta(minutes=10)  # for what does not touch the card, such as somebody joining Slack
FOLLOWED_FOR = timedelta(days=30)  # once settled, in case it is rolled back or reopened
CLICK_LASTS = timedelta(days=1)
_UNINSTALLED = ("token_revoked", "account_inactive", "invalid_auth")
_GONE = ("message_not_found", "channel_not_found")
_NOT_EDITABLE = ("cant_update_message", "edit_window_closed")

_Planned = tuple[Principal, Message | None, Content]


def _stamp(workspace: Workspace) -> str:
    """The stamp changes with the settings and with each erasure, which can take a passage and leave its card alone."""
    erasures = Erasure.objects.exclude(state=Erasure.State.DRY_RUN).aggregate(a=Count("id"), b=Count("destroyed_at"))
    return f"{workspace.configured_at.timestamp()}:{erasures['a']}:{erasures['b']}"


def _behind(workspace: Workspace) -> QuerySet[FollowedCard]:
    has_changed = ~Q(seen_at=F("card__updated_at")) | ~Q(stamp__in=["", _stamp(workspace)])
    return FollowedCard.objects.filter(has_changed | Q(due_at__lte=timezone.now()))


def queue_slack_messages() -> None:
    workspace = Workspace.objects.select_for_update(skip_locked=True).filter(paused_until__lte=timezone.now()).first()
    if workspace is None:
        return
    Click.objects.filter(created_at__lt=timezone.now() - CLICK_LASTS).delete()
    if Job.objects.filter(name=SEND).exclude(state=Job.State.DEAD).exists():
        return
    if workspace.is_on:
        waiting = Card.objects.filter(Q(state__in=[State.OPEN, State.INCOMPLETE]) | Q(confirm_by__isnull=False))
        new = waiting.exclude(Exists(FollowedCard.objects.filter(card=OuterRef("id")))).values_list("id", flat=True)
        FollowedCard.objects.bulk_create([FollowedCard(card_id=each) for each in new], ignore_conflicts=True)
    if _behind(workspace).exists():
        jobs.enqueue(SEND, workspace.id, lane=workspace.id)
    elif not (workspace.is_on or FollowedCard.objects.exclude(stamp="").exists()):
        forget(workspace)


def forget(workspace: Workspace) -> None:
    for rows in (Message.objects, FollowedCard.objects, Click.objects):
        rows.all().delete()
    workspace.delete()


def send(workspace_id: UUID, lease: jobs.Lease) -> None:
    with in_tenant(lease.job.tenant_id):
        workspace = Workspace.objects.filter(id=workspace_id, paused_until__lte=timezone.now()).first()
        if workspace is None:
            return
        # Cards that have been sent come first, so that taking text out does not wait behind a flood of new ones.
        is_sent = Exists(Message.objects.filter(card=OuterRef("card")))
        batch = list(_behind(workspace).order_by(is_sent.desc(), "due_at")[:BATCH])
        sender = _Sender(workspace, lease)
    try:
        for followed in batch:
            sender.update_card(followed)
    except CallFailed as failure:
        with in_tenant(workspace.tenant_id):
            now = Workspace.objects.filter(id=workspace_id)
            if isinstance(failure, SlackRefused) and (off := now.filter(is_on=False).first()):
                forget(off)  # the app has been removed from Slack, so its messages are out of reach
                return
            wait = timedelta(seconds=failure.retry_after) if failure.retry_after else RETRY_AFTER
            now.update(paused_until=timezone.now() + wait)
            _report(failure)


def _report(failure: CallFailed) -> None:
    logger.warning("Messages to Slack will be tried again: %s", failure)
    if failure.retry_after is None:  # it will not pass by itself
        send_notice(admins(), f"memgov cannot keep its Slack messages up to date. {failure}", topic="slack:failing")


def _digest(text: str) -> str:
    return salted_hmac("slack", text, algorithm="sha256").hexdigest()


def _digest_of(content: Content) -> str:
    return _digest(json.dumps([block.to_dict() for block in content.blocks]))


class _Sender:
    """Each call to Slack is made outside any transaction, and what it did is saved straight afterwards."""

    def __init__(self, workspace: Workspace, lease: jobs.Lease) -> None:
        self.lease, self.slack = lease, Slack(current_tenant())
        self.inside = partial(in_tenant, workspace.tenant_id)
        self.user_with = cache(partial(user_with, workspace=workspace, slack=self.slack))

    def update_card(self, followed: FollowedCard) -> None:
        with self.inside():
            self.lease.hold()
            if (workspace := Workspace.objects.filter(id=self.lease.job.target).first()) is None:
                return
            stamp = _stamp(workspace)  # before the card is read, so that an erasure in between is noticed next time
            card = cards().get(id=followed.card_id)
            sent = Message.objects.filter(card=card).select_related("person")
            if not followed.stamp and followed.seen_at == card.updated_at:  # settled, and followed for long enough
                sent.delete()
                followed.delete()
                return
            contents = _contents(CardMessage(card, workspace), list(sent))
        wait = LOOK_AGAIN_AFTER
        if is_settled := not (workspace.is_on and is_pending(card)):
            wait = FOLLOWED_FOR
        for person, message, content in contents:
            try:
                self._update_person(card, person, message, content)
            except SlackRefused as refused:
                if refused.code in _UNINSTALLED:
                    raise
                is_settled, wait = False, RETRY_AFTER
                with self.inside():
                    _report(refused)
        with self.inside():
            FollowedCard.objects.filter(id=followed.id).update(
                seen_at=card.updated_at, stamp="" if is_settled else stamp, due_at=timezone.now() + wait
            )

    def _update_person(self, card: Card, person: Principal, message: Message | None, content: Content) -> None:
        # An edit alerts nobody, so a card that comes back to somebody gets a new message.
        if message and (message.email_digest != _digest(person.email) or content.is_waiting > message.is_waiting):
            self._delete(message)
            message = None
        if message is None and content.is_waiting:
            message = self._post(card, person)
        if message and message.digest != _digest_of(content):
            self._edit(message, content)

    def _post(self, card: Card, person: Principal) -> Message | None:
        """Posts only a link. If Slack's reply is lost, the copy that we then know nothing of holds no memory text."""
        if (user := self.user_with(person.email)) is None:
            return None
        link = link_to(card, is_waiting=True)
        posted = self.slack.chat_postMessage(channel=user, text=link.text, blocks=link.blocks, unfurl_links=False)
        with self.inside():
            return Message.objects.create(
                card=card, person=person, email_digest=_digest(person.email), channel=posted["channel"], ts=posted["ts"]
            )

    def _edit(self, message: Message, content: Content) -> None:
        row = Message.objects.filter(id=message.id)
        with self.inside():
            row.update(digest="")  # if the reply is lost, it may say either
        try:
            self.slack.chat_update(channel=message.channel, ts=message.ts, text=content.text, blocks=content.blocks)
        except SlackRefused as refused:
            if refused.code not in (*_GONE, *_NOT_EDITABLE):
                raise
            self._delete(message)
            return
        with self.inside():
            row.update(digest=_digest_of(content), is_waiting=content.is_waiting)

    def _delete(self, message: Message) -> None:
        try:
            self.slack.chat_delete(channel=message.channel, ts=message.ts)
        except SlackRefused as refused:
            if refused.code not in _GONE:
                raise
        with self.inside():
            message.delete()


def _contents(about: CardMessage, sent: list[Message]) -> list[_Planned]:
    """Returns each person who has a message or needs one, with that message and what it should say."""
    messages = {each.person: each for each in sent}
    try:
        with transaction.atomic():
            return _contents_by_person(about, messages)
    except Exception:  # one card that cannot be shown must not keep its text in Slack, or hold up the others
        logger.exception("Card %s could not be put in a Slack message.", about.card.id)
        return [(each.person, each, link_to(about.card, is_waiting=each.is_waiting)) for each in sent]


def _contents_by_person(about: CardMessage, messages: dict[Principal, Message]) -> list[_Planned]:
    known = {each for each in (*messages, *about.waits_for) if person_with(each.email) == each}
    people = dict.fromkeys([*messages, *(each for each in about.waits_for if each in known)])
    return [
        (each, messages.get(each), about.content_for(each) if each in known else link_to(about.card)) for each in people
    ]
