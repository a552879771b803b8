from django.apps import AppConfig


class NotifyConfig(AppConfig):
    name = "memgov.notify"

    def ready(self) -> None:
        from memgov.core import jobs
        from memgov.core.shares import Priority
        from memgov.notify import agents, email, webhooks
        from memgov.tenancy.actions.agents import ANNOUNCE_PAUSE
        from memgov.tenancy.actions.runs import ALERT

        jobs.register(email.URGENT, jobs.Handler(email.send_urgent, delays=jobs.PATIENTLY, priority=Priority.URGENT))
        jobs.register(webhooks.DELIVER, jobs.Handler(webhooks.deliver, delays=jobs.PATIENTLY))
        jobs.register(ALERT, jobs.Handler(agents.alert, priority=Priority.URGENT))
        jobs.register(ANNOUNCE_PAUSE, jobs.Handler(agents.announce_pause, priority=Priority.URGENT))
