"""Runs a card's checks in a worker, with no lock, and then stores what they found under the scope's lock."""

from dataclasses import dataclass
from uuid import UUID

from corrections.checks import conflicts
from corrections.checks.clashes import MOST_KEPT, Clash, find_clashes
from corrections.checks.source import judge_changes
from corrections.checks.verdict import NO_SOURCE, awaits_check, check_run_of, save_with_verdict
from corrections.comparison.inference import NoModel, load_models
from corrections.models import UNDECIDED, Card, CheckRun, Comparison, Edition
from corrections.queries import cards
from corrections.queries.sources import sources_of
from memgov.core.tenant import in_tenant

UNREADABLE = "No source of this scope could be read."


@dataclass(frozen=True)
class Checked:
    run: CheckRun
    comparison: Comparison | None


def editions_of(scope_id: UUID) -> list[Edition]:
    return list(Edition.objects.filter(id__in=sources_of(scope_id).values("current")).defer("content").order_by("id"))


def awaits_source(scope_id: UUID) -> bool:
    return sources_of(scope_id).filter(is_unread=True).exists()


def has_newest_editions(run: CheckRun | None, scope_id: UUID) -> bool:
    sources = list(sources_of(scope_id).order_by("current").values_list("current", "is_unread"))
    newest = [str(edition) for edition, _ in sources if edition]
    return run is not None and run.editions == newest and not any(is_unread for _, is_unread in sources)


def is_checked(card: Card) -> bool:
    """Returns whether the card's checks saw its scope and its sources as they are now."""
    is_done = conflicts.is_judged(card) and not awaits_check(card)
    return is_done and has_newest_editions(check_run_of(card), card.scope_id)


def lacked_model(run: CheckRun | None) -> bool:
    """Returns whether there were editions to check against, and no model to do it."""
    return run is not None and bool(run.editions and run.not_run)


def run_checks(card: Card, *, deciding: bool, is_locked: bool = False) -> Checked | None:
    """Returns what was found, unsaved, or None while a source is being read. Reading it queues the checks again.

    While the scope `is_locked`, what the same editions have said is kept, so that no chat model is asked.
    """
    with in_tenant(card.tenant_id):
        if awaits_source(card.scope_id):
            return None
        editions, has_source = editions_of(card.scope_id), sources_of(card.scope_id).exists()
    try:
        models, fault = load_models(), ""
    except NoModel as error:
        models, fault = None, str(error)
    earlier, run = check_run_of(card), CheckRun(revision=card.current, editions=[str(each.id) for each in editions])
    if not editions:
        run.not_run = UNREADABLE if has_source else NO_SOURCE
    # What a change takes away depends on the entries that it leaves, so that is judged again when they change.
    elif (
        earlier
        and earlier.editions == run.editions
        and not earlier.not_run
        and (is_locked or conflicts.is_judged(card) or not card.current.entries)
    ):
        run.statements, run.is_partial = earlier.statements, earlier.is_partial
    elif models:
        run.statements, run.is_partial = judge_changes(card, editions, models)
    else:
        run.not_run = fault
    run.clashes = earlier.clashes if earlier and deciding else find_clashes(card, models)
    if conflicts.is_judged(card) or (conflicts.is_large(card.current.changes) and not deciding):
        return Checked(run, None)  # a large card has a job of its own for that
    with in_tenant(card.tenant_id):
        return Checked(run, conflicts.judge(card, models))


def _is_doubted(run: CheckRun | None) -> bool:
    return run is not None and any(each["result"] != "supported" for each in run.statements)


def store_checks(card: Card, checked: Checked) -> None:
    """Stores what was found on a locked card. The waiting cards that it clashes with are told so too."""
    run, earlier = checked.run, check_run_of(card)
    if earlier:
        run.id, run._state.adding = earlier.id, False
        run.tenant_id = earlier.tenant_id
    run.revision = card.current
    if checked.comparison:
        card.current.comparison = checked.comparison
        checked.comparison.save()
    named = {each["card"] for each in run.clashes} - {str(card.id)}
    others = (
        {str(each.id): each for each in cards().filter(id__in=named, scope=card.scope_id, state__in=UNDECIDED)}
        if named
        else {}
    )
    run.clashes = [each for each in run.clashes if each["card"] in (str(card.id), *others)]
    for other_id, other in others.items():
        ours, theirs = [each for each in run.clashes if each["card"] == other_id], check_run_of(other)
        for clash in ours:
            clash["is_other_doubted"] = _is_doubted(theirs)
        if theirs:
            mirrored = [
                Clash(
                    change=each["other_change"],
                    card=str(card.id),
                    other_change=each["change"],
                    reason=each["reason"],
                    is_other_doubted=_is_doubted(run),
                )
                for each in ours
            ]
            theirs.clashes = [*(each for each in theirs.clashes if each["card"] != str(card.id)), *mirrored][:MOST_KEPT]
            theirs.save()
            save_with_verdict(other)
    run.save()
    save_with_verdict(card)
