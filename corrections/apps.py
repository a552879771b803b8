from django.apps import AppConfig


class CorrectionsConfig(AppConfig):
    name = "corrections"

    def ready(self) -> None:
        from corrections.actions import consent, move
        from corrections.cards import lifecycle
        from corrections.checks import conflicts
        from corrections.replay import golden
        from corrections.tasks import cards, compaction, daily, upkeep
        from memgov.core.jobs import PATIENTLY, Handler, register
        from memgov.tenancy.actions.principals import RECHECK_CARDS

        register(lifecycle.PREVIEW, Handler(cards.preview, give_up=cards.preview_died))
        register(lifecycle.DECIDE, Handler(cards.decide, give_up=cards.decision_died))
        register(conflicts.COMPARE, Handler(cards.compare))
        register(RECHECK_CARDS, Handler(cards.recheck))
        register(golden.RUN, Handler(golden.run))
        register(daily.DIGEST, Handler(daily.send_digest, delays=PATIENTLY))
        register(upkeep.UPKEEP, Handler(upkeep.run_upkeep))
        register(consent.NOTE, Handler(consent.note_withdrawal, delays=PATIENTLY))
        register(lifecycle.FINISH_MOVE, Handler(move.finish_move))
        register(compaction.SUGGEST, Handler(compaction.suggest, delays=(30, 300)))
