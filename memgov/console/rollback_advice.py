"""Says what agents will get once a card is rolled back, before anybody presses the button."""

from collections import Counter

from django.template.defaultfilters import pluralize

from corrections.actions.rollback import released_by_rollback
from corrections.models import Receipt
from memgov.store.plans import Step
from memgov.tenancy.actor import Actor

_EFFECTS = {
    "restored": "Agents get the earlier text of {entries} from their next read.",
    "released": "The quarantine of {entries} ends, and agents get the earlier text from their next read.",
    "withheld": "The quarantine of {entries} stays, so agents get no text there until somebody presses Release.",
    "removed": "Agents stop getting {entries} that this card added.",
}


def rollback_advice(receipt: Receipt, steps: list[Step], actor: Actor) -> str:
    released, own = released_by_rollback(receipt, steps, actor=actor), {each["entry"] for each in receipt.versions}
    counts = Counter[str]()
    for step in steps:
        if step.entry is None or str(step.entry.id) not in own:
            continue
        if step.retire:
            counts["removed"] += 1
        elif step.entry.quarantined_at:
            counts["released" if step.entry.id in released else "withheld"] += 1
        else:
            counts["restored"] += 1
    said = [
        sentence.format(entries=f"{counts[effect]} entr{pluralize(counts[effect], 'y,ies')}")
        for effect, sentence in _EFFECTS.items()
        if counts[effect]
    ]
    return " ".join([*(said or ["Only the golden set changes."]), "No approval is needed."])
