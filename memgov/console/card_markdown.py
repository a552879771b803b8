"""A card's nine fields can be copied as Markdown, for a pull request."""

import re
from collections.abc import Iterator
from typing import Any

from django.conf import settings

from corrections.models import CaseKind
from memgov.console.card_page import CardPage
from memgov.console.wording import assertions_in_words
from memgov.store.queries import versions_at

PASS_BAR = "Its cases must pass, and no golden case may break."
_PUNCTUATION = re.compile(r"([\\`*_\[\]<>|#!~&@$])")


def _plain(text: object) -> str:
    """The text is put on one line, with every character escaped that Markdown would act on."""
    return _PUNCTUATION.sub(r"\\\1", " ".join(str(text).split()))


def _diff_block(page: CardPage) -> str:
    changes = page.card.current.changes
    history = versions_at((each["entry"], each["version"]) for each in changes if "entry" in each)

    def lines() -> Iterator[str]:
        for change in changes:
            old = history[change["entry"], change["version"]].text if "entry" in change else ""
            new = "" if change["action"] == "retire" else change.get("text", old)
            yield from (f"{sign} {line}" for sign, text in (("-", old), ("+", new)) for line in text.splitlines())

    body = "\n".join(lines())
    fence = "`" * max(3, *(len(run) + 1 for run in re.findall("`*", body)))
    return f"{fence}diff\n{body}\n{fence}" if body else "It changes only the golden set."


def _case_line(case: dict[str, Any]) -> str:
    return _plain(
        f"{CaseKind(case['kind']).label}: when asked “{case['question']}” {assertions_in_words(case['assert'])}"
    )


def as_markdown(page: CardPage) -> str:
    card, revision, scope = page.card, page.card.current, page.card.scope
    checked = (
        f"checked {revision.checked_at:%Y-%m-%d} by {_plain(revision.checked_by)}"
        if revision.checked_at
        else "not checked"
    )
    approved = ", ".join(map(_plain, page.approved_by)) or "nobody yet"
    cases = "".join(f"\n   - {_case_line(case)}" for case in revision.cases)
    replay = (
        f"{card.replay.verdict} ({card.replay.runner} runner). {card.replay.summary}" if card.replay else "Not run yet."
    )
    receipt = f"receipt {card.receipt_id}" if card.receipt else "no receipt yet"
    review = f"by {card.receipt.review_at:%Y-%m-%d}" if card.receipt else f"{scope.review_days} days after publication"
    fields = {
        "Correction": _plain(revision.correction) or "None given.",
        "Source and checked at": f"{_plain(revision.source) or 'None given'}; {checked}.",
        "Target scope": f"`{scope}`",
        "Conflict check": page.checks.summary,
        "Named writer": _plain(scope.named_writer),
        "Approver and pass bar": f"{scope.quorum} needed; approved by {approved}. {PASS_BAR}",
        "Replay set": replay + cases,
        "Version and receipt": f"Revision {card.revision}, {card.get_state_display().lower()}; {receipt}.",
        "Rollback and review": f"{_plain(scope.named_rollback_owner)} owns the rollback. Review {review}.",
    }
    numbered = "\n".join(f"{number}. **{name}:** {value}" for number, (name, value) in enumerate(fields.items(), 1))
    return f"## Correction card\n\n{_diff_block(page)}\n\n{numbered}\n\n<{settings.MEMGOV_URL}{card.path}>\n"
