"""Connects a tenant to Slack, and disconnects it."""

from collections.abc import Sequence

from django.db import transaction
from django.db.models import Q
from django.utils import timezone

from audit.actions import record
from corrections.models import UNDECIDED
from memgov.core.errors import Conflict, Invalid
from memgov.core.links import console_path
from memgov.core.outbound import CallFailed
from memgov.notify.inbox import send_notice
from memgov.slack.client import SIGNING_SECRET, Slack, secret_of
from memgov.slack.models import FollowedCard, Workspace
from memgov.slack.sending import forget
from memgov.store.models import Level, Scope
from memgov.tenancy.actions.tenants import lock_tenant
from memgov.tenancy.actor import Actor
from memgov.tenancy.queries import compliance_officers, current_tenant
from memgov.tenancy.sign_in_policy import secret_variable


def _opted_in(address: str) -> Scope:
    level, _, name = address.partition("/")
    if level == Level.USER:
        raise Invalid("personal_scope", "A person's memory is never sent to Slack. Leave user/ scopes out.")
    scope = Scope.objects.filter(level=level, name=name).first() if address.isprintable() else None
    if scope is None:
        raise Invalid("unknown_scope", f"There is no scope {address!r}: name it like workflow/kyc.")
    return scope


@transaction.atomic
def connect_slack(text_from: Sequence[str] = (), *, trust_sign_in: bool = False, actor: Actor) -> Workspace:
    """Checks the token with Slack, and saves these settings in place of any earlier ones."""
    actor.require_admin()
    tenant, scopes = current_tenant(), [_opted_in(each) for each in sorted(set(text_from))]
    if not secret_of(tenant, SIGNING_SECRET):
        raise Invalid("no_secret", f"Set {secret_variable(tenant, SIGNING_SECRET)} to the Slack app's signing secret.")
    try:
        identity = Slack(tenant).auth_test()
    except CallFailed as failure:
        raise Conflict("slack_failed", f"Nothing has changed. {failure}") from None
    if not identity.get("bot_id"):
        raise Invalid("not_a_bot_token", "That is a person's token. Use the app's bot token, which starts with xoxb-.")
    lock_tenant()
    if other := Workspace.objects.exclude(team=identity["team_id"]).first():
        if other.is_on:
            raise Conflict("other_workspace", "Another Slack workspace is connected. Disconnect it first.")
        forget(other)
    now = timezone.now()
    chosen = {"text_scopes": [each.id for each in scopes], "trusts_sign_in": trust_sign_in}
    workspace, _ = Workspace.objects.update_or_create(
        team=identity["team_id"], defaults={**chosen, "is_on": True, "configured_at": now, "paused_until": now}
    )
    pending = Q(card__state__in=UNDECIDED) | Q(card__confirm_by__isnull=False)
    FollowedCard.objects.filter(pending).update(seen_at=None)  # a disconnection may have marked them as settled
    record("slack.connected", workspace, actor=actor, team=workspace.team, **chosen)
    sent = f"Memory text goes there from {', '.join(map(str, scopes))}." if scopes else "No memory text goes there."
    trust = " Its sign-in is trusted in place of codes and single sign-on." * trust_sign_in
    topic, path = f"slack:{now.timestamp()}", console_path("outbound")
    send_notice(compliance_officers(), f"Slack was connected. {sent}{trust}", topic=topic, path=path)
    return workspace


@transaction.atomic
def disconnect_slack(*, actor: Actor) -> None:
    """Refuses clicks at once. A worker then takes the text and buttons out of the messages, and forgets them."""
    actor.require_admin()
    workspace = Workspace.objects.select_for_update().filter(is_on=True).first()
    if workspace is None:
        raise Conflict("not_connected", "Slack is not connected.")
    workspace.is_on, workspace.configured_at = False, timezone.now()
    workspace.save()
    record("slack.disconnected", workspace, actor=actor, team=workspace.team)
