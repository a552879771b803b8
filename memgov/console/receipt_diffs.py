from collections.abc import Sequence
from typing import Any

from corrections.models import Receipt
from corrections.queries import shows_text
from memgov.console.diffs import Diff, diff, live_content
from memgov.store.queries import hidden_fields, versions_at
from memgov.tenancy.actor import Actor

_SIDES = ("before", "after")


def receipt_diffs(receipt: Receipt, versions: Sequence[Any], *, actor: Actor) -> list[tuple[Any, Diff]]:
    """Some of a receipt's versions, each with its diff, which is empty for a viewer who may not see the text."""
    shown = versions if shows_text(receipt, actor=actor) else []
    history = versions_at((each["entry"], each[side]) for each in shown for side in _SIDES)
    hidden = hidden_fields(receipt.scope, actor)
    return [
        (each, diff(*(live_content(history.get((each["entry"], each[side]))) for side in _SIDES), hidden=hidden))
        for each in versions
    ]
