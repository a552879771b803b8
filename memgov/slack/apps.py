from django.apps import AppConfig


class SlackConfig(AppConfig):
    name = "memgov.slack"

    def ready(self) -> None:
        from memgov.core.jobs import Handler, register
        from memgov.core.shares import Priority
        from memgov.slack import decisions, sending
        from memgov.slack.models import Workspace
        from memgov.tenancy.sign_in_policy import FINDING_BY_EMAIL

        register(sending.SEND, Handler(sending.send))
        register(decisions.DECIDE, Handler(decisions.decide, delays=(1, 2, 4, 8, 30, 60), priority=Priority.URGENT))
        FINDING_BY_EMAIL["Slack"] = lambda: Workspace.objects.filter(is_on=True).exists()
