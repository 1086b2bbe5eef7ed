"""The quantities that a text states, and those that follow from them. English number words."""

import re
from collections.abc import Iterator, Sequence
from itertools import permutations, product
from math import isclose

from hermes_core.checks.figures import NUMBER_WORDS, figures_in, values_in

_TEENS = "thirteen fourteen fifteen sixteen seventeen eighteen nineteen"
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
_ORDINALS = "first second third fourth fifth sixth seventh eighth ninth tenth"
_WORDS: dict[str, float] = {
    **{word: n for n, word in enumerate(f"{NUMBER_WORDS} {_TEENS}".split())},
    **{word: 10 * n for n, word in enumerate(_TENS.split(), start=2)},
    **{word: n for n, word in enumerate(_ORDINALS.split(), start=1)},
    **{"single": 1, "once": 1, "twice": 2, "double": 2, "pair": 2, "couple": 2, "both": 2},
    **{"triple": 3, "half": 0.5, "quarter": 0.25},
}
_MULTIPLES = {"dozen": 12, "hundred": 100, "thousand": 1e3, "million": 1e6, "billion": 1e9}
_MEANS_ONE = re.compile(r"\b(?:an?|another|each|per|me|myself|next|last|past|top|latest)\b")
_MEANS_ZERO = re.compile(r"\b(?:no|none|nothing|without|free|off|empty|mute|reset|clear|out of)\b")
_SECONDS = {
    **{"ms": 1e-3, "s": 1, "sec": 1, "second": 1, "min": 60, "minute": 60},
    **{"h": 3600, "hr": 3600, "hour": 3600, "day": 86_400, "night": 86_400},
    **{"week": 604_800, "weekend": 172_800, "fortnight": 1_209_600, "month": 2_592_000},
    **{"year": 31_536_000, "decade": 315_360_000},
}
_MONTHS = {"month": 1, "quarter": 3, "year": 12, "decade": 120}
_METRES = {"mm": 1e-3, "cm": 0.01, "centimet": 0.01, "m": 1, "met": 1, "km": 1e3, "kilomet": 1e3}
_LENGTHS = _METRES | {"inch": 0.0254, "ft": 0.3048, "feet": 0.3048, "foot": 0.3048, "mile": 1609.34}
_GRAMS = {"mg": 1e-3, "g": 1, "gram": 1, "kg": 1e3, "kilo": 1e3, "ton": 1e6, "oz": 28.35}
_MASSES = _GRAMS | {"ounce": 28.35, "lb": 453.6, "pound": 453.6}
_VOLUMES = {"ml": 1, "millilit": 1, "cl": 10, "l": 1e3, "lit": 1e3, "gallon": 3785, "cup": 240}
_BYTES = {"byte": 1, "kb": 2**10, "mb": 2**20, "gb": 2**30, "tb": 2**40}
_UNITS = (_SECONDS, _MONTHS, _LENGTHS, _MASSES, _VOLUMES, _BYTES)
_MONEY_OR_PERCENT = re.compile(r"[$\u20ac\u00a3%]|percent|cent|dollar|euro|pound|usd|eur|gbp")
_PREFIXED = re.compile(r"(?:kilo|mega|giga|milli|micro|nano)\w+|[kmn\u03bc][acfhjnvw]h?$|[kmg]hz")
_CODE = re.compile(r"\b(?![a-z]{5,}-)[A-Za-z]+[-_]?\d[\w-]*")  # The 523 of G-523 is no quantity.
_MOST_OPERANDS, _ROUNDING = 12, 0.005


class Quantities:
    def __init__(self, text: str) -> None:
        written = _CODE.sub(" ", text)  # 300 K may be 300,000, or 300 kelvin.
        text = _in_digits(written.casefold())
        fractions = map(float, re.findall(r"(?<![\d.])\.\d+", text))
        self.stated = sorted({*values_in(written), *values_in(text), *fractions})
        self._implied = [1.0] * bool(_MEANS_ONE.search(text))
        self._implied += [0.0] * bool(_MEANS_ZERO.search(text))
        self._converted = list(_in_other_units(text))

    def has(self, value: float) -> bool:
        size = abs(value)
        is_stated = any(isclose(size, each) for each in (*self.stated, *self._implied))
        return is_stated or any(isclose(size, c, rel_tol=_ROUNDING) for c in self._converted)

    def works_out(self, value: float, others: Sequence[float]) -> bool:
        """Whether one step of arithmetic, on a number of this text and another, gives it."""
        own = self.stated[:_MOST_OPERANDS]
        pairs = [*permutations(own, 2), *product(own, others[: _MOST_OPERANDS * 2])]
        outcomes = [sum(own), *(each for a, b in pairs for each in _combined(a, b))]
        # An empty sum, or a small share that is rounded, would be a source for any zero.
        return value != 0 and any(isclose(abs(value), round(each, 2)) for each in outcomes)


def _combined(a: float, b: float) -> Iterator[float]:
    yield from (a + b, abs(a - b), a * b)
    yield from (a / b, b / a) if a and b else ()


def _in_digits(text: str) -> str:
    def digits(found: re.Match[str]) -> str:
        total = part = 0.0
        for word in re.findall("[a-z]+", found[0]):
            part = (part or 1) * _MULTIPLES[word] if word in _MULTIPLES else part + _WORDS[word]
            if word in _MULTIPLES and _MULTIPLES[word] >= 1000:
                total, part = total + part, 0
        return f"{found[0]} {total + part:g}"

    word = "|".join([*_WORDS, *_MULTIPLES])
    return re.sub(rf"(?<!\d )\b(?:{word})\b(?:[ -](?:{word})\b)*", digits, text)


def _in_other_units(text: str) -> Iterator[float]:
    text = re.sub(r"\b(?:an?|per|next|last|past) (?=[a-z])", "1 ", text.replace("0.5 an ", "0.5 "))
    durations = []
    for found in re.finditer(
        r"([$\u20ac\u00a3]?)(\d[\d,.]*(?: [mb]illion)?)[ -]?([^\W\d]+|%|\u00b0)?", text
    ):
        value, unit = next(figures_in(found[2])).value, found[3] or ""
        if _MONEY_OR_PERCENT.match(found[1] or unit) or re.search(r"\.\d\d\b", found[2]):
            yield from (value * 100, value / 100)
        if _PREFIXED.match(unit):
            yield from (value * 1000.0**power for power in (-3, -2, -1, 1, 2, 3))
        if unit.startswith(("\u00b0", "degree", "celsius", "fahrenheit")):
            yield from (value * 1.8 + 32, (value - 32) / 1.8, value + 273.15)
        for table in _UNITS:
            if size := next((table[name] for name in table if _is_unit(unit, name)), None):
                durations += [value * size] * (table is _SECONDS)
                yield from (value * size / other for other in table.values())
    if durations:  # as in 1 hour 30 minutes
        yield from (sum(durations) / each for each in (1, 60, 3600))


def _is_unit(word: str, name: str) -> bool:
    return bool(
        re.fullmatch(name + ("s?" if len(name) < 3 else "(?:e?s|ers?|res?|grams?|nes?)?"), word)
    )
