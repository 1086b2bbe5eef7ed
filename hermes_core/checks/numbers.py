"""Finding figures in an answer that nothing in the query or the results supports."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import combinations, permutations
from typing import Any

from hermes_core.checks.figures import (
    CLOCK_TIME,
    SWAPPED_SEPARATORS,
    Figure,
    figures_in,
    has_decimal_comma,
    values_in,
)

_NOT_A_CLAIM = re.compile(
    r"(?m:^[ \t#*]*+\(?\d{1,2}[.)](?=[ *]))"  # list numbering
    r"|\b\d{1,3}[- ](?:week|day|month)\b"  # the name of a measure, as in 52-week high
    r"|\b[A-Za-z]++\d[\w.]*+"  # names such as Q3 and H100
    r"|(?<=\d):00\b"
)
MAX_OPERANDS = 40
FEW_NUMBERS = 6
MAX_ADDENDS = 10


def unsupported_numbers(answer: str, queries: Sequence[str], results: Sequence[Any]) -> list[str]:
    """The figures, as the answer spells them, that rounding and simple arithmetic cannot reach."""
    evidence, claims = _Evidence(queries, results), _NOT_A_CLAIM.sub(" ", answer)
    readings = [evidence.lacks(list(figures_in(claims)))]
    if has_decimal_comma(claims):
        lacking = evidence.lacks(list(figures_in(claims.translate(SWAPPED_SEPARATORS))))
        readings.append([text.translate(SWAPPED_SEPARATORS) for text in lacking])
    fewest = min(readings, key=len)
    return list(dict.fromkeys(fewest))


class _Evidence:
    def __init__(self, queries: Sequence[str], results: Sequence[Any]) -> None:
        self._asked = [value for query in queries for value in values_in(query)]
        self._columns: defaultdict[str, list[float]] = defaultdict(list)
        self._counts: list[float] = []
        self._collect(list(results), "")

    def lacks(self, figures: list[Figure]) -> list[str]:
        stated = sorted({*self._asked, *(v for column in self._columns.values() for v in column)})
        known = sorted(stated + self._counts)
        # Among many numbers some pair yields almost any figure, so only likely operands are tried:
        # those that the answer or the query mentions, and values of one field.
        cited = [value for value in stated if any(f.is_among([value]) for f in figures[:99])]
        operands = [*(stated if len(stated) <= FEW_NUMBERS else {*self._asked, *cited})]
        operands = operands[:MAX_OPERANDS]
        groups = [column for column in self._columns.values() if 1 < len(column) <= MAX_OPERANDS]
        near = sorted(value for group in (operands, *groups) for value in _arithmetic(group))
        ratios = sorted(value for group in (operands, *groups) for value in _ratios(group))
        exact = sorted(_sums_and_differences(cited[-MAX_ADDENDS:], stated[:MAX_OPERANDS]))
        lacking = []
        for figure in figures:
            if figure.is_among(known):
                continue
            is_near = figure.is_among(ratios if figure.is_percent else near)
            if not (is_near or _is_exactly_among(figure, exact)):
                lacking.append(figure.text)
            elif len(operands) < MAX_OPERANDS:  # A worked sum goes on from its own steps.
                near = sorted(near + [v for o in operands for v in _combine(figure.value, o)])
                operands.append(figure.value)
                ratios = sorted({*ratios, *_ratios(operands)})
        return lacking

    def _collect(self, value: Any, key: str) -> None:
        if isinstance(value, dict):
            for name, item in value.items():
                self._counts += values_in(name)
                self._collect(item, name)
        elif isinstance(value, list):
            self._counts.append(len(value))
            for item in value:
                self._collect(item, key)
        elif isinstance(value, str):
            self._columns[f"{key} (text)"] += values_in(value)
            self._columns["(minutes)"] += [
                int(h) * 60 + int(m) for h, m in CLOCK_TIME.findall(value)
            ]
            lines = len(value.splitlines())
            self._counts += [lines, lines - 1]  # with and without a heading or a total
        elif isinstance(value, int | float) and not isinstance(value, bool) and abs(value) < 1e99:
            self._columns[key].append(abs(value))
            self._counts += _in_other_units(key.lower(), value)


def _in_other_units(key: str, value: float) -> list[float]:
    if key.endswith("cents"):
        return [abs(value) / 100]
    if key.endswith(("_c", "celsius")):
        return [abs(value * 1.8 + 32)]
    return [*divmod(value, 60)] if key.endswith(("min", "minutes", "seconds")) else []


def _is_exactly_among(figure: Figure, ascending: Sequence[float]) -> bool:
    """Three digits that match with no rounding are seldom a coincidence."""
    has_three_digits = len(re.sub(r"\D", "", figure.text).lstrip("0")) >= 3
    return has_three_digits and replace(figure, tolerance=figure.value * 1e-9).is_among(ascending)


def _sums_and_differences(cited: Sequence[float], stated: Sequence[float]) -> Iterator[float]:
    yield from (abs(a - b) for a in cited for b in stated)
    for *others, largest in (*combinations(cited, 3), *combinations(cited, 4)):
        yield from (largest + sum(others), largest - sum(others))


def _arithmetic(values: Sequence[float]) -> Iterator[float]:
    if values:
        yield from (sum(values), sum(values) / len(values))
    for a, b in permutations(values, 2):
        yield from _combine(a, b)


def _ratios(values: Sequence[float]) -> Iterator[float]:
    """What a percentage can be: a share, a change, or a gap between two others."""
    for a, b in permutations(filter(None, values), 2):
        yield from (a / b, abs(a - b) / b, a / sum(values), abs(a - b))


def _combine(a: float, b: float) -> Iterator[float]:
    yield from (a + b, abs(a - b), a * b, (a + b) / 2)
    if a and b:
        yield from (a / b, b / a, abs(a - b) / b)
