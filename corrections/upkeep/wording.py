"""What a review's card says for itself."""

from collections import Counter
from collections.abc import Sequence

from django.utils import formats, timezone

from corrections.models import Verb
from corrections.proposals import Evidence
from memgov.store.models import Scope

_DONE = {
    Verb.EDIT: "edited",
    Verb.MERGE: "merged",
    Verb.RENEW: "renewed",
    Verb.RETIRE: "retired",
    Verb.MOVE: "moved",
    Verb.FILE: "made a file",
}


def evidence_of_review(scope: Scope, verbs: Sequence[Verb], source: str | None = None) -> Evidence:
    """The review is the source for what it tidies. New wording needs one of its own."""
    counts = Counter(verbs)
    now = timezone.now()
    if Verb.EDIT not in counts:
        source = source or f"Review of {scope}, {formats.date_format(timezone.localtime(now), 'j M Y')}"
    done = ", ".join(f"{counts[verb]} {word}" for verb, word in _DONE.items() if verb in counts)
    return Evidence(correction=f"Its owner's review: {done}.", source=source, checked_at=now if source else None)
