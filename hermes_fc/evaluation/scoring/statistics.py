"""Accuracy with its interval, and paired comparisons. The unit is the task.

A task's score is the share of its seeds that got it right, so with one seed it is 0 or 1.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from math import sqrt
from statistics import NormalDist, fmean

from scipy import stats

ALPHA = 0.05


@dataclass(frozen=True)
class Estimate:
    value: float
    low: float
    high: float

    def percent(self, sign: str = "") -> str:
        value, low, high = (f"{100 * x:{sign}.0f}" for x in (self.value, self.low, self.high))
        return f"{value}{'' if sign else '%'} [{low}, {high}]"


def accuracy(scores: Sequence[float]) -> Estimate:
    """With Wilson's interval."""
    mean, spread = fmean(scores), NormalDist().inv_cdf(1 - ALPHA / 2) ** 2 / len(scores)
    reach = sqrt(spread * (mean * (1 - mean) + spread / 4))
    low, high = ((mean + spread / 2 + side * reach) / (1 + spread) for side in (-1, 1))
    return Estimate(mean, min(abs(low), mean), max(high, mean))


def compare(
    first: Sequence[float], second: Sequence[float], comparisons: int = 1
) -> tuple[Estimate, float]:
    """Second minus first, with Agresti and Min's interval and McNemar's exact p-value.

    Both are corrected for the number of `comparisons` by Bonferroni's rule.
    """
    changes = [after - before for before, after in zip(first, second, strict=True)]
    # Half a pair is added for each of the four outcomes, which keeps small samples honest.
    count = len(changes) + 2
    centre = sum(changes) / count
    error = sqrt(sum(change**2 for change in changes) + 1 - count * centre**2) / count
    reach = error * NormalDist().inv_cdf(1 - ALPHA / 2 / comparisons)
    gained, moved = sum(change > 0 for change in changes), sum(map(bool, changes))
    p_value = float(stats.binomtest(gained, moved).pvalue) if moved else 1.0
    difference = Estimate(fmean(changes), max(centre - reach, -1), min(centre + reach, 1))
    return difference, min(p_value * comparisons, 1)
