"""Runs users' regular expressions on RE2, which takes linear time."""

from collections.abc import Iterable

import re2

# In RE2's instructions, for all the patterns of one card or schema. They take about half a second to compile.
MOST_INSTRUCTIONS = 500_000
LEAST_INSTRUCTIONS = 100  # what the smallest pattern counts as

_NOT_RE2 = "A pattern must be an RE2 regex, which has no lookaround, no backreferences and no count above 1,000"
_QUIET = re2.Options()
_QUIET.log_errors = False  # RE2 would print the pattern


def finds(pattern: str, text: str) -> bool:
    return re2.search(pattern, text, _QUIET) is not None


def size_of(pattern: str) -> int:
    try:
        return max(int(re2.compile(pattern, _QUIET).programsize), LEAST_INSTRUCTIONS)
    except re2.error:
        raise ValueError(_NOT_RE2) from None


def check_together(patterns: Iterable[str], *, skipping_bad: bool = False) -> None:
    """Refuses patterns that RE2 cannot run, and stops as soon as they are too large together."""
    total = 0
    for pattern in dict.fromkeys(patterns):
        try:
            total += size_of(pattern)
        except ValueError:
            if not skipping_bad:
                raise
            total += MOST_INSTRUCTIONS // 20  # it may have failed only after much work
        if total > MOST_INSTRUCTIONS:
            raise ValueError("The patterns are too large together. Use + or * in place of counts such as {1,100}")
