from django.apps import AppConfig


class NotifyConfig(AppConfig):
    name = "memgov.notify"

    def ready(self) -> None:
        from memgov.core import jobs
        from memgov.notify import email, webhooks

        jobs.register(email.URGENT, jobs.Handler(email.send_urgent, delays=jobs.PATIENTLY))
        jobs.register(webhooks.DELIVER, jobs.Handler(webhooks.deliver, delays=jobs.PATIENTLY))
