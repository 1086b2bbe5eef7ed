"""Technical indicators over daily closing prices, oldest first."""

from collections.abc import Sequence
from itertools import accumulate, pairwise
from statistics import fmean


def latest(closes: Sequence[float]) -> dict[str, float]:
    """Today's value of each indicator for which the history is long enough."""
    values = {f"sma_{days}": fmean(closes[-days:]) for days in (20, 50, 200) if len(closes) >= days}
    if len(closes) >= 20:
        values["ema_20"] = ema(closes, 20)[-1]
    if len(closes) > 14:
        values["rsi_14"] = rsi(closes, 14)
    if len(closes) >= 26 + 9 - 1:
        slow = ema(closes, 26)
        macd = [a - b for a, b in zip(ema(closes, 12)[-len(slow) :], slow, strict=True)]
        values |= {"macd": macd[-1], "macd_signal": ema(macd, 9)[-1]}
    return values


def ema(values: Sequence[float], days: int) -> list[float]:
    return _smoothed(values, days, weight=2 / (days + 1))


def rsi(closes: Sequence[float], days: int) -> float:
    """The relative strength index, with Wilder's smoothing."""
    moves = [today - yesterday for yesterday, today in pairwise(closes)]
    gain = _smoothed([max(move, 0) for move in moves], days, weight=1 / days)[-1]
    loss = _smoothed([max(-move, 0) for move in moves], days, weight=1 / days)[-1]
    return 100 * gain / (gain + loss) if gain + loss else 50.0


def _smoothed(values: Sequence[float], days: int, weight: float) -> list[float]:
    """An exponential average that starts from the plain mean of the first days."""
    first = fmean(values[:days])
    return list(accumulate(values[days:], lambda a, b: a + weight * (b - a), initial=first))
