"""Matches Slack's users to people, by an email address that Slack has confirmed and that only one person has."""

from typing import Any

from memgov.core.errors import Forbidden
from memgov.slack.client import Slack, SlackRefused
from memgov.slack.models import Workspace
from memgov.tenancy.actions.totp import has_totp
from memgov.tenancy.actor import Actor
from memgov.tenancy.models import Principal
from memgov.tenancy.queries import current_tenant
from memgov.tenancy.sign_in_policy import sign_in_of


def _confirmed_email(user: dict[str, Any], workspace: Workspace) -> str:
    is_member = user.get("team_id") == workspace.team and not any(map(user.get, ("deleted", "is_bot", "is_stranger")))
    email = user.get("profile", {}).get("email") or ""
    return email if is_member and user.get("is_email_confirmed") is True and email.isascii() else ""


def email_of(user_id: str, workspace: Workspace, slack: Slack) -> str:
    """Asks Slack for a member's confirmed email, and returns "" if they have none."""
    try:
        return _confirmed_email(slack.users_info(user=user_id)["user"], workspace)
    except SlackRefused as refused:
        if refused.code in ("user_not_found", "user_not_visible"):
            return ""
        raise


def user_with(email: str, workspace: Workspace, slack: Slack) -> str | None:
    """Asks Slack for the id of the member who has confirmed this email."""
    try:
        user = slack.users_lookupByEmail(email=email)["user"]
    except SlackRefused as refused:
        if refused.code in ("users_not_found", "user_not_found"):
            return None
        raise
    return str(user["id"]) if _confirmed_email(user, workspace).lower() == email.lower() else None


def person_with(email: str) -> Principal | None:
    people = Principal.objects.filter(kind=Principal.Kind.PERSON, is_active=True, email__iexact=email)
    found = list(people[:2]) if email else []
    return found[0] if len(found) == 1 else None


def needs_console(person: Principal, workspace: Workspace) -> bool:
    """Says whether the console would ask this person for a code or for single sign-on, which a click cannot give."""
    return not workspace.trusts_sign_in and bool(sign_in_of(current_tenant()).require or has_totp(person))


def actor_with(email: str, workspace: Workspace) -> Actor:
    if (person := person_with(email)) is None:
        raise Forbidden(
            "unknown_identity", "No single person in memgov has your confirmed Slack email. Ask an admin to add you."
        )
    if needs_console(person, workspace):
        raise Forbidden("console_only", "You sign in to memgov with a code or single sign-on, so use its console.")
    return Actor(person)
