"""Reading the figures in a text, each with the precision that its spelling claims."""

import re
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

_SCALES = {
    **dict.fromkeys(("thousand", "k", "K", "kB", "KB"), 1e3),
    **dict.fromkeys(("million", "M", "MM", "mn", "MB"), 1e6),
    **dict.fromkeys(("billion", "B", "bn", "GB"), 1e9),
    **dict.fromkeys(("trillion", "T", "tn", "TB"), 1e12),
    "quadrillion": 1e15,
    **{"KiB": 2**10, "MiB": 2**20, "GiB": 2**30, "TiB": 2**40},
}
_FIGURE = re.compile(
    r"(?P<bound>\b(?i:over|under|more than|less than|nearly|almost) \W?)?"
    r"(?P<digits>(?:\d{1,3}(?:,\d{3}(?!\d)){1,33}+|\d{1,99}+)(?:\.\d{1,99}+)?)"
    r"(?:(?:e| ?[x\u00d7*] ?10\^)(?P<exponent>[-+]?\d\d?)\b)?"
    rf"(?: ?(?P<scale>(?i:thousand|[mb]illion|trillion)|{'|'.join(_SCALES)})\b)?"
    r"(?P<percent> ?(?:%|percent))?"
)
NUMBER_WORDS = "zero one two three four five six seven eight nine ten eleven twelve"
_DECIMAL_COMMA = re.compile(r"\d,\d\d?(?![\d,])")
SWAPPED_SEPARATORS = str.maketrans(".,", ",.")
CLOCK_TIME = re.compile(r"(?<![\d:])([01]\d|2[0-3]):([0-5]\d)")


@dataclass(frozen=True)
class Figure:
    text: str
    value: float
    tolerance: float
    is_percent: bool
    factors: tuple[float, ...]  # A result may hold 24% as 0.24, or 5 GB as plain 5.

    def is_among(self, ascending: Sequence[float]) -> bool:
        for factor in self.factors:
            low, high = ((self.value + s * self.tolerance) * factor for s in (-1, 1))
            index = bisect_left(ascending, low)
            if index < len(ascending) and ascending[index] <= high:
                return True
        return False


def figures_in(text: str) -> Iterator[Figure]:
    for match in _FIGURE.finditer(text):
        digits, word = match["digits"].replace(",", ""), match["scale"] or ""
        scale = _SCALES.get(word, _SCALES.get(word.lower(), 1)) * 10 ** int(match["exponent"] or 0)
        whole, _, decimals = digits.partition(".")
        last_place = 10.0 ** -len(decimals)
        if not decimals and len(whole) > 2:  # 12,000 may be rounded to the thousand.
            last_place = 10.0 ** min(len(whole) - len(whole.rstrip("0")), len(whole) - 2)
        # "Over 6,000" claims only its first digit.
        slack = (
            10.0 ** (len(whole) - len(whole.rstrip("0"))) if match["bound"] and not decimals else 0
        )
        factors = [1, 0.01] if match["percent"] else [1.0]
        if len(word) == 2 and word.endswith("B"):
            factors += [1 / scale, 1.024 ** ("KMGT".index(word[0].upper()) + 1)]
        tolerance = max(last_place * 0.5001, slack) * scale
        yield Figure(
            match[0], float(digits) * scale, tolerance, bool(match["percent"]), tuple(factors)
        )


def has_decimal_comma(text: str) -> bool:
    return bool(_DECIMAL_COMMA.search(text))


def values_in(text: str) -> list[float]:
    """Every value that the text can be taken to state."""
    values = [figure.value for figure in figures_in(text)]
    if has_decimal_comma(text):
        values += [figure.value for figure in figures_in(text.translate(SWAPPED_SEPARATORS))]
    values += [float(run) for run in re.findall(r"\d{1,99}", text) if "," in text or "-" in text]
    values += [int(hour) % 12 or 12 for hour, _ in CLOCK_TIME.findall(text)]
    words = set(re.findall("[a-z]+", text.lower()))
    return values + [value for value, word in enumerate(NUMBER_WORDS.split()) if word in words]
