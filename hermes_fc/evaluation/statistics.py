"""Accuracy with its interval, and paired comparisons. The unit is the task.

A task has one score, or one for each repeat. A repeat shows all tasks the same draw of examples,
so a lucky draw lifts them together, and more tasks do not average that out.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from math import ceil, floor, hypot, log10, sqrt
from statistics import NormalDist

import numpy as np
from numpy.typing import NDArray
from scipy import optimize, stats

Scores = Sequence[float] | Sequence[Sequence[float]]
ALPHA, _POWER = 0.05, 0.8
_DRAWS_ALPHA = 0.1  # A few repeats can hide a real difference between draws, so this is lenient.
_POINTS = 2000  # at which a distribution is sampled, to integrate over it


@dataclass(frozen=True)
class Estimate:
    value: float
    low: float
    high: float

    def percent(self, sign: str = "") -> str:
        value, low, high = (f"{100 * x:{sign}.0f}" for x in (self.value, self.low, self.high))
        return f"{value}{'' if sign else '%'} [{low}, {high}]"


def accuracy(scores: Scores, best_of: int = 1) -> Estimate:
    """The mean, with Wilson's interval.

    The best of several settings is partly lucky, so its interval is one that holds for all at once.
    """
    runs, tail = _table(scores), ALPHA / 2 / best_of
    mean, spread = float(runs.mean()), NormalDist().inv_cdf(1 - tail) ** 2 / len(runs)
    reach = sqrt(spread * (mean * (1 - mean) + spread / 4))
    below, above = (abs((mean + spread / 2 + s * reach) / (1 + spread) - mean) for s in (-1, 1))
    if variance := _variance_of_draws(runs):
        of_draws = stats.t.isf(tail, runs.shape[1] - 1) * sqrt(variance)
        below, above = hypot(below, of_draws), hypot(above, of_draws)
    return Estimate(mean, max(mean - below, 0), min(mean + above, 1))


def compare(first: Scores, second: Scores, comparisons: int = 1) -> tuple[Estimate, float]:
    """Second minus first, and its p-value. The interval holds 0 just when p is over `ALPHA`.

    If tasks are only gained or lost wholly, that is McNemar's exact test with Fay and Lumbard's
    interval, and otherwise the paired t-test. Bonferroni's rule corrects for `comparisons`.
    """
    if not _are_all_or_nothing(first, second):
        return _paired_t_test(first, second, comparisons)
    changes, tail = _changes(first, second), ALPHA / 2 / comparisons
    gained, lost, count = sum(changes > 0), sum(changes < 0), len(changes)
    low, high = _lower_limit(gained, lost, count, tail), -_lower_limit(lost, gained, count, tail)
    return Estimate(float(changes.mean()), low, high + 0.0), p_value(first, second, comparisons)


def p_value(first: Scores, second: Scores, comparisons: int = 1) -> float:
    if not _are_all_or_nothing(first, second):
        return _paired_t_test(first, second, comparisons)[1]
    changes = _changes(first, second)
    gained, lost = sum(changes > 0), sum(changes < 0)
    return min(2 * float(stats.binom.cdf(min(gained, lost), gained + lost, 0.5)) * comparisons, 1)


def tasks_needed(first: Scores, second: Scores, comparisons: int = 1) -> int:
    """About how many tasks like these would show their difference four times in five.

    It is the normal approximation, with a correction for continuity, rounded up to two figures.
    """
    changes, quantile = _changes(first, second), NormalDist().inv_cdf
    gap, step = abs(changes.mean()), 1 / _table(first).shape[1]
    reach = quantile(1 - ALPHA / 2 / comparisons) * sqrt(np.mean(changes**2))
    reach += quantile(_POWER) * changes.std()
    needed = max((reach / gap) ** 2 + step / gap, len(changes) + 1)
    place = 10 ** max(floor(log10(needed)) - 1, 0)
    return int(ceil(needed / place) * place)


def _paired_t_test(first: Scores, second: Scores, comparisons: int) -> tuple[Estimate, float]:
    """The t-test on task means, plus the repeats' variance by Satterthwaite's approximation."""
    changes = _changes(first, second)
    gain, count = float(changes.mean()), len(changes)
    if count < 2:
        return Estimate(gain, -1, 1), 1
    parts = [(max(stats.sem(changes) ** 2, 1e-12), count - 1)]
    tables = [runs for runs in map(_table, (first, second)) if runs.shape[1] > 1]
    parts += [(_variance_of_draws(runs), runs.shape[1] - 1) for runs in tables]
    variance = sum(part for part, _ in parts)
    t = stats.t(variance**2 / sum(part**2 / freedom for part, freedom in parts))
    reach = t.isf(ALPHA / 2 / comparisons) * sqrt(variance)
    # A few tasks that all move alike have no spread, but their signs may still be chance.
    by_signs = 0.5 ** np.count_nonzero(changes)
    p = min(2 * max(t.sf(abs(gain) / sqrt(variance)), by_signs) * comparisons, 1)
    reach = max(reach, abs(gain)) if p >= ALPHA else reach
    return Estimate(gain, max(gain - reach, -1), min(gain + reach, 1)), float(p)


def _variance_of_draws(runs: NDArray[np.float64]) -> float:
    """What the repeats add to the mean's variance, if they differ by more than tasks explain.

    It comes from a two-way analysis of variance, by task and by repeat.
    """
    tasks, repeats = runs.shape
    if min(tasks, repeats) < 2:
        return 0
    freedom = (tasks - 1) * (repeats - 1)
    residuals = runs - runs.mean(axis=0) - runs.mean(axis=1, keepdims=True) + runs.mean()
    between, within = tasks * runs.mean(axis=0).var(ddof=1), np.sum(residuals**2) / freedom
    is_clear = between > within * stats.f.isf(_DRAWS_ALPHA, repeats - 1, freedom) + 1e-12
    return float(between - within) / runs.size if is_clear else 0


def _table(scores: Scores) -> NDArray[np.float64]:
    """A row for each task, and a column for each repeat."""
    return np.array(scores, float).reshape(len(scores), -1)


def _changes(first: Scores, second: Scores) -> NDArray[np.float64]:
    changes: NDArray[np.float64] = _table(second).mean(axis=1) - _table(first).mean(axis=1)
    return changes.round(12)


def _are_all_or_nothing(first: Scores, second: Scores) -> bool:
    """Whether each task is gained wholly, lost wholly, or stays as it was."""
    return bool(np.isin(_changes(first, second), (-1, 0, 1)).all())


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
