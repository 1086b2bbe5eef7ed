"""Accuracy with its interval, and paired comparisons. The unit is the task.

A task's score is the share of its seeds that got it right, so with one seed it is 0 or 1.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from math import ceil, floor, log10, sqrt
from statistics import NormalDist, fmean

import numpy as np
from scipy import optimize, stats

ALPHA, _POWER = 0.05, 0.8
_POINTS = 2000  # at which a distribution is sampled, to integrate over it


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
    """Second minus first, with McNemar's exact p-value and Fay and Lumbard's interval for it.

    They are one test: the interval holds 0 just when p is over `ALPHA`. Both are corrected for the
    number of `comparisons` by Bonferroni's rule.
    """
    (gained, lost), count, tail = _changes(first, second), len(first), ALPHA / 2 / comparisons
    low, high = _lower_limit(gained, lost, count, tail), -_lower_limit(lost, gained, count, tail)
    return Estimate((gained - lost) / count, low, high + 0.0), p_value(first, second, comparisons)


def p_value(first: Sequence[float], second: Sequence[float], comparisons: int = 1) -> float:
    gained, lost = _changes(first, second)
    one_sided = min(_tail(0, gained, lost, len(first)), _tail(0, lost, gained, len(first)))
    return min(2 * one_sided * comparisons, 1)


def tasks_needed(first: Sequence[float], second: Sequence[float], comparisons: int = 1) -> int:
    """About how many tasks like these would show their difference four times in five.

    It is the normal approximation for McNemar's test, with a correction for continuity, rounded
    up to two figures.
    """
    gained, lost = (share / len(first) for share in _changes(first, second))
    changed, gap, quantile = gained + lost, abs(gained - lost), NormalDist().inv_cdf
    reach = quantile(1 - ALPHA / 2 / comparisons) * sqrt(changed)
    reach += quantile(_POWER) * sqrt(max(changed - gap**2, 0))
    needed = max((reach / gap) ** 2 + 1 / gap, len(first) + 1)
    step = 10 ** max(floor(log10(needed)) - 1, 0)
    return int(ceil(needed / step) * step)


def _changes(first: Sequence[float], second: Sequence[float]) -> tuple[float, float]:
    """How many tasks the second gains, and how many it loses."""
    changes = [after - before for before, after in zip(first, second, strict=True)]
    return sum(max(change, 0) for change in changes), sum(max(-change, 0) for change in changes)


def _lower_limit(gained: float, lost: float, count: int, tail: float) -> float:
    def excess(difference: float) -> float:
        return _tail(difference, gained, lost, count) - tail

    side = (0, 1) if excess(0) < 0 else (-1, 0)
    return -1.0 if excess(-1) >= 0 else float(optimize.brentq(excess, *side))


def _tail(difference: float, gained: float, lost: float, count: int) -> float:
    """The p-value against a true difference of at most this.

    It is the share of tasks that change, times the lead of gains among those, and each of the two
    has the beta distribution that gives its exact interval.
    """
    changed, points = gained + lost, (np.arange(_POINTS) + 0.5) / _POINTS
    shape = (changed, count - changed + 1) if difference > 0 else (changed + 1, count - changed)
    shares = stats.beta.ppf(points, *np.maximum(shape, 1e-9)).clip(1e-12)
    wins = (1 + difference / shares) / 2
    return float(np.mean(stats.beta.cdf(wins, gained, lost + 1) if gained else wins >= 0))
