"""Carries out a click in a worker, as the person who made it, and tells them if it was refused."""

from uuid import UUID

from django.db import transaction

from audit.actions import record, record_refusal
from corrections.actions.approve import approve_card
from corrections.actions.review import reject_card
from corrections.cards.lifecycle import lock_card_for
from corrections.cards.proposals import Reason
from memgov.core import jobs
from memgov.core.errors import Refusal
from memgov.core.inputs import parse
from memgov.core.links import console_path
from memgov.core.tenant import in_tenant
from memgov.slack.blocks import buttons, plain
from memgov.slack.client import Slack
from memgov.slack.models import Click, Workspace
from memgov.slack.people import actor_with, email_of
from memgov.tenancy.actor import Actor
from memgov.tenancy.queries import current_tenant

DECIDE = "slack.decide"
REFUSED = "memgov did not record your decision."


def decide(click_id: UUID, lease: jobs.Lease) -> None:
    tenant_id, row = lease.job.tenant_id, Click.objects.filter(id=click_id)
    with in_tenant(tenant_id):
        click, workspace, slack = row.first(), Workspace.objects.filter(is_on=True).first(), Slack(current_tenant())
    if click is None or workspace is None:
        return
    if not click.refusal:
        email = email_of(click.user, workspace, slack)
        with in_tenant(tenant_id):
            if (click := row.first()) is None:  # it has been erased meanwhile
                return
            click.refusal = _attempt(click, email, workspace)
            lease.hold()
            if not click.refusal:
                row.delete()
                return
            row.update(refusal=click.refusal, reason="")
    blocks = [plain(f"{REFUSED} {click.refusal}"), buttons(path=console_path("card", click.card_id))]
    slack.chat_postMessage(channel=click.user, text=REFUSED, blocks=blocks, unfurl_links=False)
    with in_tenant(tenant_id):
        row.delete()


def _attempt(click: Click, email: str, workspace: Workspace) -> str:
    """Returns why the click was refused, or "" if it was carried out."""
    actor = None
    try:
        with transaction.atomic():
            actor = actor_with(email, workspace)
            _act(click, actor)
    except Refusal as refusal:
        record_refusal(refusal, actor=actor, attempted=f"{click.verb} in Slack", target_id=click.card_id)
        return refusal.detail
    return ""


def _act(click: Click, actor: Actor) -> None:
    if click.verb == Click.Verb.APPROVE:
        card = approve_card(click.card_id, revision=click.revision, override=click.reason, actor=actor)
    else:
        _, permissions = lock_card_for(click.card_id, actor=actor)
        permissions.check_reject()
        permissions.check_revision(click.revision)
        card = reject_card(click.card_id, parse(Reason, {"reason": click.reason}), actor=actor)
    record("slack.clicked", card, actor=actor, scope_id=card.scope_id, verb=click.verb, slack_user=click.user)
