"""Units of measure, for telling that "8 GB" is 8192 to a parameter in megabytes."""

import re
from decimal import Decimal
from functools import cache
from typing import NamedTuple

from hermes_core.matching.moments import calendar_words

DAY_SECONDS = 86_400
_PERIODS = {"second": 1, "minute": 60, "hour": 3600, "day": DAY_SECONDS, "week": 604_800}
_PERIODS |= {"month": 30 * DAY_SECONDS, "year": 365 * DAY_SECONDS}
_SIZES: dict[str, dict[str, float]] = {
    "time": {"ms millisecond": 1e-3, "night": DAY_SECONDS, "fortnight": 14 * DAY_SECONDS},
    "length": {
        "mm millimetre millimeter": 1e-3,
        "cm centimetre centimeter": 0.01,
        "m metre meter": 1,
        "km kilometre kilometer": 1e3,
        "inch inches": 0.0254,
        "ft foot feet": 0.3048,
        "mi mile": 1609.344,
    },
    "mass": {
        "mg milligram": 1e-3,
        "g gram gramm": 1,
        "kg kilo kilogram": 1e3,
        "oz ounce": 28.3495,
        "lb pound": 453.592,
    },
    "volume": {"ml millilitre milliliter": 1, "l litre liter": 1e3, "gal gallon": 3785.41},
    "data": {
        "byte": 1,
        "kb kib kilobyte": 2**10,
        "mb mib megabyte": 2**20,
        "gb gib gigabyte": 2**30,
        "tb tib terabyte": 2**40,
    },
    "money": {"cent pence": 1, "$ \u20ac \u00a3 dollar euro usd eur gbp": 100},
    "share": {"% percent pct": 1, "fraction": 100},
    "temperature": {"\u00b0c celsius": 1, "\u00b0f fahrenheit": 5 / 9},
}


class Unit(NamedTuple):
    dimension: str
    size: float


def unit_of(word: str) -> Unit | None:
    return _units().get(word) or (_units().get(word.removesuffix("s")) if word[2:] else None)


def every_unit() -> list[Unit]:
    return sorted(set(_units().values()))


def named_units(name: str, description: str = "") -> list[Unit]:
    """The units that a parameter or field names, at the end of its name or in its description."""
    last_word = re.findall(r"[A-Z]?[a-z]+|[A-Z]+", name)[-1:]
    words = [*last_word, *re.findall(r"[^\W\d_]{2,}", description)]
    words = [word.lower() for word in words]
    words += ["%", "fraction"] if {"rate", "ratio"} & {*words} else []  # 5 or 0.05
    return [unit for word in words if (unit := unit_of(word))]


def is_converted(value: Decimal, unit: Unit, stated: Decimal, stated_unit: Unit) -> bool:
    """Whether two measures agree, allowing for rounding and for months of any length."""
    if unit == stated_unit:
        return value == stated
    if unit.dimension == "temperature":
        celsius = float(stated) if unit.size < 1 else (float(stated) - 32) / 1.8
        return abs(float(value) - (celsius * 1.8 + 32 if unit.size < 1 else celsius)) <= 0.5
    error = {"data": 0.075, "time": 0.015, "money": 1e-9}.get(unit.dimension, 0.005)
    wanted = float(stated) * stated_unit.size
    return abs(float(value) * unit.size - wanted) <= abs(wanted) * error


@cache
def _units() -> dict[str, Unit]:
    periods = {
        name.lower(): Unit("time", seconds)
        for words in calendar_words()
        for period, seconds in _PERIODS.items()
        for name in words[period]
        if len(name) > 2 or name in ("h", "s", "hr") or not name.isascii()
    }
    return periods | {
        name: Unit(dimension, size)
        for dimension, sizes in _SIZES.items()
        for names, size in sizes.items()
        for name in names.split()
    }
