"""Compares the share of bad answers before a change with the share after it."""

import math
from dataclasses import dataclass

from corrections.models import CardOutcome

ODDS = 20  # by which two rates must be likelier than one
FEWEST, ENOUGH = 5, 30  # answers on each side, to say that the rate has changed and to say that it has not


@dataclass(frozen=True)
class Counts:
    good: int = 0
    bad: int = 0

    @property
    def total(self) -> int:
        return self.good + self.bad

    @property
    def bad_rate(self) -> float:
        return self.bad / (self.total or 1)

    @property
    def interval(self) -> tuple[float, float]:
        """Returns Wilson's 95% interval for the bad rate."""
        z, total = 1.96, self.total
        reach = z * math.sqrt(self.bad * self.good / (total or 1) + z * z / 4)
        low, high = ((self.bad + z * z / 2 + each) / (total + z * z) for each in (-reach, reach))
        return max(low, 0), min(high, 1)


def _log_evidence(counts: Counts) -> float:
    """Returns the log of how likely these answers are under one unknown rate, with Jeffreys' prior."""
    return (
        math.lgamma(counts.good + 0.5)
        + math.lgamma(counts.bad + 0.5)
        - math.lgamma(counts.total + 1)
        - math.log(math.pi)
    )


def compare(before: Counts, after: Counts) -> CardOutcome:
    """Decides by a Bayes factor, which unlike a p-value does not come to mislead by being looked at again and again."""
    fewer, both = min(before.total, after.total), Counts(before.good + after.good, before.bad + after.bad)
    if fewer >= FEWEST and _log_evidence(before) + _log_evidence(after) - _log_evidence(both) >= math.log(ODDS):
        return CardOutcome.HELPED if after.bad_rate < before.bad_rate else CardOutcome.HURT
    return CardOutcome.NO_CHANGE if fewer >= ENOUGH else CardOutcome.TOO_FEW
