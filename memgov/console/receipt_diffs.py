from collections.abc import Sequence
from typing import Any

from corrections.models import Edition, Receipt
from corrections.queries import shows_text
from memgov.console.diffs import ERASED, Diff, diff, live_content
from memgov.store.queries import Subjects, hidden_fields, may_see, versions_at
from memgov.tenancy.actor import Actor

_SIDES = ("before", "after")


def editions_named_by(receipt: Receipt) -> list[Edition]:
    named = Edition.objects.filter(id__in=receipt.editions).select_related("source").defer("content")
    return list(named.order_by("source__name"))


def receipt_diffs(receipt: Receipt, versions: Sequence[Any], *, actor: Actor) -> list[tuple[Any, Diff]]:
    """Each version is paired with its diff, which is empty for a viewer who may not see the text."""
    history = versions_at((each["entry"], each[side]) for each in versions for side in _SIDES)
    is_shown, hidden = shows_text(receipt, actor=actor), hidden_fields(receipt.scope, actor)

    def diff_of(each: Any) -> Diff:
        before, after = (history.get((each["entry"], each[side])) for side in _SIDES)
        if after is None or after.erased_at:
            return ERASED
        # An erased card may have published entries about other subjects too.
        if not is_shown or (after.subject and not may_see(after, actor, Subjects.ANSWERED_FOR)):
            return diff(None, None)
        return diff(live_content(before), live_content(after), hidden=hidden)

    return [(each, diff_of(each)) for each in versions]
