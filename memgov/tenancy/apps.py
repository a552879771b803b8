from django.apps import AppConfig


class TenancyConfig(AppConfig):
    name = "memgov.tenancy"

    def ready(self) -> None:
        from memgov.core import jobs
        from memgov.tenancy import stops

        jobs.register(stops.NOTE, jobs.Handler(stops.write_note, delays=jobs.PATIENTLY))
