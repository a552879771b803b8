from django.apps import AppConfig


class CorrectionsConfig(AppConfig):
    name = "corrections"

    def ready(self) -> None:
        from corrections.actions import consent, correct, feedback, move, rollback
        from corrections.actions import sources as source_actions
        from corrections.cards import lifecycle
        from corrections.checks import conflicts, impact
        from corrections.checks.notes import CHECK_NOTES
        from corrections.replay import bisect, golden
        from corrections.tasks import (
            access,
            cards,
            compaction,
            corrections,
            daily,
            leavers,
            notes,
            outcomes,
            sources,
            upkeep,
            urgent,
        )
        from corrections.upkeep import comparing
        from memgov.core.jobs import PATIENTLY, Handler, register
        from memgov.core.shares import Priority
        from memgov.tenancy.access import ANNOUNCE
        from memgov.tenancy.actions.principals import RECHECK_CARDS, REPORT_LEAVER

        register(lifecycle.PREVIEW, Handler(cards.preview, give_up=cards.preview_died))
        register(lifecycle.DECIDE, Handler(cards.decide, give_up=cards.decision_died, priority=Priority.URGENT))
        register(conflicts.COMPARE, Handler(cards.compare, priority=Priority.BULK))
        register(conflicts.CHECK, Handler(cards.check, give_up=cards.check_died))
        register(correct.DRAFT, Handler(corrections.draft, give_up=corrections.drafting_died))
        register(
            source_actions.READ, Handler(sources.read_source, give_up=sources.reading_died, priority=Priority.BULK)
        )
        register(
            source_actions.FIND_DRIFT, Handler(sources.find_drift, give_up=sources.drift_died, priority=Priority.BULK)
        )
        register(source_actions.ANSWER, Handler(sources.answer_query, delays=(), priority=Priority.URGENT))
        register(comparing.COMPARE_ENTRIES, Handler(comparing.compare_entries, priority=Priority.BULK))
        register(CHECK_NOTES, Handler(notes.check_notes))
        register(urgent.LAPSE, Handler(urgent.lapse, delays=PATIENTLY, priority=Priority.URGENT))
        register(RECHECK_CARDS, Handler(cards.recheck))
        register(REPORT_LEAVER, Handler(leavers.report_leaver))
        register(
            impact.MEASURE, Handler(outcomes.measure_impact, give_up=outcomes.store_impact, priority=Priority.BULK)
        )
        register(feedback.COUNT, Handler(outcomes.count_feedback))
        register(bisect.BISECT, Handler(bisect.run, give_up=bisect.died, priority=Priority.BULK))
        register(ANNOUNCE, Handler(access.announce, priority=Priority.URGENT))
        register(rollback.NOTE, Handler(rollback.note_rollback, delays=PATIENTLY))
        register(golden.RUN, Handler(golden.run, priority=Priority.BULK))
        register(daily.DIGEST, Handler(daily.send_digest, delays=PATIENTLY, priority=Priority.BULK))
        register(upkeep.UPKEEP, Handler(upkeep.run_upkeep, priority=Priority.BULK))
        register(consent.NOTE, Handler(consent.note_withdrawal, delays=PATIENTLY))
        register(lifecycle.FINISH_MOVE, Handler(move.finish_move, priority=Priority.URGENT))
        register(compaction.SUGGEST, Handler(compaction.suggest, delays=(30, 300), priority=Priority.BULK))
