from django.apps import AppConfig


class PrivacyConfig(AppConfig):
    name = "memgov.privacy"

    def ready(self) -> None:
        from memgov.core.jobs import PATIENTLY, Handler, register
        from memgov.core.shares import Priority
        from memgov.privacy import sweep
        from memgov.privacy.actions import erase, holds

        register(erase.DESTROY, Handler(sweep.destroy, delays=(1, *PATIENTLY), priority=Priority.URGENT))
        register(erase.NOTE, Handler(erase.write_note, delays=PATIENTLY))
        register(holds.NOTE, Handler(holds.write_note, delays=PATIENTLY))
