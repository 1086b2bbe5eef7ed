"""Accuracy with its interval, and the paired comparison of two cells on the same tasks."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from math import sqrt
from statistics import fmean

from scipy import stats

from hermes_core.messages import JsonObject

CONFIDENCE = 0.95


@dataclass(frozen=True)
class Estimate:
    value: float
    low: float
    high: float

    def percent(self, sign: str = "") -> str:
        value, low, high = (f"{100 * x:{sign}.0f}" for x in (self.value, self.low, self.high))
        return f"{value}{'' if sign else '%'} [{low}, {high}]"


@dataclass(frozen=True)
class Summary:
    right: int
    total: int
    accuracy: Estimate
    difference: Estimate | None  # from the first cell
    p_value: float | None
    prompt_tokens: float
    completion_tokens: float
    seconds: float
    failures: dict[str, int]


def accuracy(outcomes: Sequence[bool]) -> Estimate:
    """With Wilson's interval."""
    test = stats.binomtest(sum(outcomes), len(outcomes))
    return Estimate(fmean(outcomes), *map(float, test.proportion_ci(CONFIDENCE, method="wilson")))


def compare(first: Sequence[bool], second: Sequence[bool]) -> tuple[Estimate, float]:
    """Second minus first, with Agresti and Min's interval and McNemar's exact p-value."""
    pairs = Counter(zip(first, second, strict=True))
    gained, lost = pairs[False, True], pairs[True, False]
    # Half a pair is added to each of the four counts, which keeps small samples honest.
    count = len(first) + 2
    centre = (gained - lost) / count
    error = sqrt(gained + lost + 1 - (gained - lost) ** 2 / count) / count
    low, high = map(float, stats.norm.interval(CONFIDENCE, centre, error))
    p_value = float(stats.binomtest(gained, gained + lost).pvalue) if gained + lost else 1.0
    return Estimate((gained - lost) / len(first), max(low, -1), min(high, 1)), p_value


def summarise(rows: Sequence[JsonObject], first: Sequence[JsonObject]) -> Summary:
    outcomes, baseline = ([row["verdict"] == "right" for row in cell] for cell in (rows, first))
    difference, p_value = (None, None) if rows is first else compare(baseline, outcomes)
    prompt_tokens, completion_tokens, seconds = (
        fmean(row["usage"][name] for row in rows)
        for name in ("prompt_tokens", "completion_tokens", "seconds")
    )
    failures = Counter(row["verdict"] for row in rows if row["verdict"] != "right")
    return Summary(
        sum(outcomes),
        len(rows),
        accuracy(outcomes),
        difference,
        p_value,
        prompt_tokens,
        completion_tokens,
        seconds,
        dict(failures.most_common()),
    )
