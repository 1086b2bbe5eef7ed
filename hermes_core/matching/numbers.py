"""The numbers in a text, in figures or in words."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from decimal import Decimal

from hermes_core.matching.moments import without_dates
from hermes_core.matching.text import CODE, SPACED

# Numbers of other languages that are also English words, and words that identify a language.
_FALSE_FRIENDS = re.compile(r"(?i)\b(?:cents?|sept|seize|elf|null|mil|dos|un|primer|seconde?s?)\b")
_COMMON_WORDS = {
    "de": "der|das|und|ich|bitte|mit|f\u00fcr|auf|um|zu",
    "fr": "le|les|des|du|et|je|avec|pour|une|\u00e0",
    "es": "el|los|las|por|para|con|del|una|que",
}
_COUNTING_WORDS = {"once": 1, "twice|double|both": 2, "half(?: an?)?": 0.5, "dozen": 12}
_POWERS = {"k": 3, "m": 6, "b": 9, "t": 12, "bn": 9}
_POWERS |= {"thousand": 3, "million": 6, "billion": 9, "trillion": 12}

_NUMBER = re.compile(
    rf"(?P<minus>(?<!{SPACED})(?<![%\u00b0])[-\u2212])?"
    r"(?:(?P<currency>[$\u20ac\u00a3\u00a5] ?)(?P<late_minus>-)?)?"
    r"(?P<digits>\d{1,3}(?:[ \u00a0\u202f']\d{3}(?!\d))++(?:[.,]\d+)?|\d++(?:[.,]\d++)*+"
    r"|(?<![\w.])\.\d++)"
    r"(?:e(?P<exponent>[-+]?\d\d?)\b)?"
    r"(?P<scale>[kKMBT]\b| ?(?i:thousand|[mb]illion|trillion|bn)\b)?"
    r"(?=[ -]?(?P<unit>%|[\u20ac$]|\u00b0?[^\W\d_]+))?"
)


@dataclass(frozen=True)
class Number:
    """A number as it is written. 1.500 has two readings, as countries differ on the point."""

    text: str
    readings: tuple[Decimal, ...]
    unit: str = ""  # the currency sign before it, or else the word after it, in lower case


def numbers_in(text: str) -> Iterator[Number]:
    """The numbers in a text, but not the digits of a code, a date or a time."""
    return map(_number, _NUMBER.finditer(CODE.sub(" ; ", without_dates(text))))


def number_at(text: str, start: int) -> Number | None:
    found = _NUMBER.match(text, start)
    return _number(found) if found else None


def _number(found: re.Match[str]) -> Number:
    is_negative = found["minus"] or found["late_minus"]
    power = _POWERS.get((found["scale"] or "").strip().lower(), int(found["exponent"] or 0))
    sizes = [size.scaleb(power) if power else size for size in readings(found["digits"])]
    values = tuple(size.copy_negate() if is_negative else size for size in sizes)
    unit = (found["currency"] or found["unit"] or "").strip().casefold()
    return Number(found[0], values, unit)


def readings(digits: str) -> list[Decimal]:
    """What some digits and separators may mean. A version such as 1.2.3 means no number."""
    if re.fullmatch(r"\d*(\.\d+)?", digits) and not re.fullmatch(r"[1-9]\d{0,2}\.\d{3}", digits):
        return [Decimal(digits)]
    groups = re.split(r"\D", digits)
    thousands = re.fullmatch(r"([1-9]\d{0,2}(\D)\d{3}(?:\2\d{3})*)(?:(?!\2)[.,](\d+))?", digits)
    values = []
    if thousands:
        whole = thousands[1].replace(thousands[2], "")
        values.append(Decimal(f"{whole}.{thousands[3]}" if thousands[3] else whole))
    if re.fullmatch(r"\d+[.,]\d+", digits):
        values.append(Decimal(".".join(groups)))
    if "." not in digits and (not thousands or thousands[2] == " "):  # a list, such as 3,4,5
        values += map(Decimal, groups)
    return values


def as_number(value: object) -> Number | None:
    """The number that a value is, also if it is a text such as "$1,250.50" or "8 GB"."""
    if not isinstance(value, str):
        return Number(str(value), (Decimal(str(value)),))
    number = next(numbers_in(value), None)
    if number is None or re.match(r"0\d", value):  # Leading zeros make a code.
        return None
    rest = value.replace(number.text, "", 1).strip().casefold()
    return number if rest in ("", number.unit) else None


def in_digits(text: str) -> str:
    """The text with its numbers in words, such as "twenty-five" or "zwei", written in digits."""
    from text_to_num import alpha2digit

    for word, count in _COUNTING_WORDS.items():
        text = re.sub(rf"(?i)\b(?:{word})\b", str(count), text)
    text = re.sub(r"(?<=\d) (?=(?:thousand|[mb]illion)\b)", "", text)  # Keep it as one number.
    text = re.sub(r"(?<=[a-z])-(?=[a-z])", " ", text)  # as in two-hour
    text = alpha2digit(re.sub(r"(?i)\bper cent\b", "percent", text), "en", threshold=0)
    for language, words in _COMMON_WORDS.items():
        unmistakable = _FALSE_FRIENDS.sub(";", text)
        has_a_number = alpha2digit(unmistakable, language, threshold=0) != unmistakable
        if has_a_number or re.search(rf"\b(?:{words})\b", text):
            text = alpha2digit(text, language, threshold=0)
    return re.sub(r"(?i)\bminus (?=\d)", "-", text)
