from typing import Annotated

import typer
from django.conf import settings

from memgov.cli.database import tenant_named

app = typer.Typer(help="Approving and correcting in Slack.", no_args_is_help=True)


@app.command()
def connect(
    tenant: str,
    text_from: Annotated[
        list[str] | None, typer.Option(metavar="SCOPE", help="A scope whose memory text may go to Slack. Repeat it.")
    ] = None,
    trust_sign_in: Annotated[
        bool, typer.Option("--trust-sign-in", help="Let Slack's sign-in stand in for codes and single sign-on.")
    ] = False,
) -> None:
    """Send a tenant's cards to their approvers in Slack. Each run replaces the earlier settings."""
    with tenant_named(tenant):
        from django.urls import reverse

        from memgov.slack.actions import connect_slack
        from memgov.tenancy.actor import Actor
        from memgov.tenancy.queries import current_tenant
        from memgov.tenancy.sign_in_policy import sign_in_of

        workspace = connect_slack(text_from or (), trust_sign_in=trust_sign_in, actor=Actor.process())
        required = sign_in_of(current_tenant()).require
    print(f"{tenant} is connected to the Slack workspace {workspace.team}.")
    print(f"The app's request URL must be {settings.MEMGOV_URL}{reverse('slack', args=[tenant])}")
    if required and not trust_sign_in:
        print(f"Messages hold only a link: the tenant requires {' and '.join(required)}. See --trust-sign-in.")
    elif text_from:
        print(f"Memory text is sent from {', '.join(text_from)}.")
    else:
        print("Messages hold only a link. To decide a scope's cards in Slack, name it with --text-from.")


@app.command()
def disconnect(tenant: str) -> None:
    """Stop sending cards and taking clicks, and take memory text out of the messages that were sent."""
    with tenant_named(tenant):
        from memgov.slack.actions import disconnect_slack
        from memgov.tenancy.actor import Actor

        disconnect_slack(actor=Actor.process())
    print("Slack is disconnected. Keep the app and its token until Slack leaves the console's What can leave.")
