"""Finding figures in an answer that nothing in the query or the results supports."""

import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import permutations
from typing import Any

_SCALES = {
    **dict.fromkeys(("thousand", "k", "K"), 1e3),
    **dict.fromkeys(("million", "M", "MM", "mn"), 1e6),
    **dict.fromkeys(("billion", "B", "bn"), 1e9),
    **dict.fromkeys(("trillion", "T", "tn"), 1e12),
}
_FIGURE = re.compile(
    r"(?P<digits>(?:\d{1,3}(?:,\d{3}(?!\d))++|\d{1,99}+)(?:\.\d{1,99}+)?)(?P<exponent>e[-+]?\d\d?\b)?"
    rf"(?: ?(?P<scale>(?i:thousand|[mb]illion|trillion)|{'|'.join(_SCALES)})\b)?"
    r"(?P<percent> ?(?:%|percent))?"
)
_NOT_A_CLAIM = re.compile(
    r"(?m:^[ \t#*]*+\(?\d{1,2}[.)](?=[ *]))"  # list numbering
    r"|\b\d{1,3}[- ](?:week|day|month)\b"  # the name of a measure, as in 52-week high
    r"|\b[A-Za-z]++\d[\w.]*+"  # names such as Q3 and H100
    r"|(?<=\d):00\b"
)
_CLOCK_HOUR = re.compile(r"(?<!\d)([01]\d|2[0-3]):[0-5]\d")
MAX_OPERANDS = 40
FEW_NUMBERS = 6


@dataclass(frozen=True)
class _Figure:
    text: str
    value: float
    tolerance: float
    is_percent: bool

    def is_among(self, ascending: Sequence[float]) -> bool:
        for factor in (1, 0.01) if self.is_percent else (1,):
            low, high = ((self.value + s * self.tolerance) * factor for s in (-1, 1))
            index = bisect_left(ascending, low)
            if index < len(ascending) and ascending[index] <= high:
                return True
        return False


def unsupported_numbers(answer: str, queries: Sequence[str], results: Sequence[Any]) -> list[str]:
    """The figures, as the answer spells them, that rounding and simple arithmetic cannot reach."""
    asked = [value for query in queries for value in _values_in(query)]
    columns: defaultdict[str, list[float]] = defaultdict(list)
    counts = [float(len(results))]
    _collect(list(results), "", columns, counts)
    stated = [*asked, *(value for column in columns.values() for value in column)]
    known = sorted(stated + counts)

    figures = list(_figures_in(_NOT_A_CLAIM.sub(" ", answer)))
    unknown = [figure for figure in figures if not figure.is_among(known)]
    # Among many numbers some pair yields almost any figure, so only likely operands are tried:
    # those the answer or the query mentions, and values of one field.
    cited = [value for value in set(stated) if any(f.is_among([value]) for f in figures[:99])]
    operands = [*(stated if len(set(stated)) <= FEW_NUMBERS else asked + cited)]
    groups = [column for column in columns.values() if 1 < len(column) <= MAX_OPERANDS]
    derived = sorted(value for group in (operands, *groups) for value in _arithmetic(group))
    unsupported = []
    for figure in unknown:
        if figure.is_among(derived):
            derived = sorted(derived + [v for o in operands for v in _combine(figure.value, o)])
        else:
            unsupported.append(figure.text)
    return list(dict.fromkeys(unsupported))


def _figures_in(text: str) -> Iterator[_Figure]:
    for match in _FIGURE.finditer(text):
        digits, word = match["digits"].replace(",", ""), match["scale"] or ""
        scale = _SCALES.get(word, _SCALES.get(word.lower(), 1)) * float(
            f"1{match['exponent'] or ''}"
        )
        whole, _, decimals = digits.partition(".")
        last_place = 10.0 ** -len(decimals)
        if not decimals and len(whole) > 2:  # 12,000 may be rounded to the thousand.
            last_place = 10.0 ** min(len(whole) - len(whole.rstrip("0")), len(whole) - 2)
        tolerance = last_place * scale * 0.5001
        yield _Figure(match[0], float(digits) * scale, tolerance, bool(match["percent"]))


def _values_in(text: str) -> list[float]:
    values = [figure.value for figure in _figures_in(text)]
    values += [float(run) for run in re.findall(r"\d{1,99}", text) if "," in text or "-" in text]
    return values + [float(int(hour) % 12 or 12) for hour in _CLOCK_HOUR.findall(text)]


def _collect(
    value: Any, key: str, columns: defaultdict[str, list[float]], counts: list[float]
) -> None:
    if isinstance(value, dict):
        for name, item in value.items():
            counts += _values_in(name)
            _collect(item, name, columns, counts)
    elif isinstance(value, list):
        counts.append(len(value))
        for item in value:
            _collect(item, key, columns, counts)
    elif isinstance(value, str):
        columns[f"{key} (text)"] += _values_in(value)
        counts.append(len(value.splitlines()))
    elif isinstance(value, int | float) and not isinstance(value, bool) and abs(value) < 1e99:
        columns[key].append(abs(value))


def _arithmetic(values: Sequence[float]) -> Iterable[float]:
    if values:
        yield from (sum(values), sum(values) / len(values))
    for a, b in permutations(values[:MAX_OPERANDS], 2):
        yield from _combine(a, b)


def _combine(a: float, b: float) -> Iterator[float]:
    yield from (a + b, abs(a - b), a * b, (a + b) / 2)
    if b:
        yield from (a / b, abs(a - b) / b)
