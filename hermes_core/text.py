"""The one reader of the numbers, dates, times and codes in a text."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from decimal import Decimal
from functools import cache
from typing import Any

MONTHS = (
    *("january", "february", "march", "april", "may", "june"),
    *("july", "august", "september", "october", "november", "december"),
)
_DATE_LANGUAGES = ("en", "de", "fr", "es", "it", "pt", "nl", "ru", "zh", "ja")
_NUMBER_LANGUAGES = ("en", "de", "fr", "es")
_COUNTING_WORDS = {"once": 1, "twice|double|both": 2, "half(?: an?)?": 0.5, "dozen": 12}
_POWERS = {"k": 3, "m": 6, "b": 9, "t": 12, "bn": 9}
_POWERS |= {"thousand": 3, "million": 6, "billion": 9, "trillion": 12}

# Letters and digits of scripts that put spaces between words. In the others, a word ends anywhere.
_SPACED = r"[^\W\u0e00-\u0eff\u2e80-\u9fff\uac00-\ud7af]"
_CODE = re.compile(
    r"(?<![\w.+-])[\w.+-]++@[\w-]+(?:\.[\w-]+)+"
    r"|(?<![\w-])(?!-?\d+e-?\d\d?\b)(?=[\w-]*?[A-Za-z][-_]?\d)[\w-]++",
    re.ASCII,
)
_NUMBER = re.compile(
    rf"(?P<minus>(?<!{_SPACED})[-\u2212])?(?P<currency>[$\u20ac\u00a3\u00a5] ?)?(?P<late_minus>-)??"
    r"(?P<digits>\d{1,3}(?:[ \u00a0\u202f']\d{3}(?!\d))++(?:[.,]\d+)?|\d++(?:[.,]\d++)*+"
    r"|(?<![\w.])\.\d++)"
    r"(?:e(?P<exponent>[-+]?\d\d?)\b)?"
    r"(?P<scale>[kKMBT]\b| ?(?i:thousand|[mb]illion|trillion|bn)\b)?"
    r"(?=[ -]?(?P<unit>%|[\u20ac$]|\u00b0?[^\W\d_]+))?"
)
_TIME = re.compile(
    r"(?<![\d:+.])(?P<hour>[01]?\d|2[0-3])"
    r"(?:[:h](?P<minute>[0-5]\d)(?::\d\d)?(?!\d)"
    r"|(?:\.(?P<dotted>[0-5]\d))?(?= ?(?:[ap]\.?m|uhr)\b))"
    r"(?: ?(?:(?P<half>[ap])\.?m|uhr)\b)?",
    re.I,
)
_SPACING = r"[\s()\u2010-\u2015-]"


@dataclass(frozen=True)
class Number:
    """A number as it is written. 1.500 has two readings, as countries differ on the point."""

    text: str
    readings: tuple[Decimal, ...]
    unit: str = ""  # the currency sign before it, or else the word after it, in lower case


@dataclass(frozen=True)
class Day:
    year: int | None
    month: int
    day: int

    def agrees_with(self, other: "Day") -> bool:
        same_year = self.year == other.year or None in (self.year, other.year)
        return same_year and (self.month, self.day) == (other.month, other.day)


def codes_in(text: str) -> list[str]:
    """Email addresses, and words in which a digit follows a letter, such as PX-4471."""
    return _CODE.findall(text)


def numbers_in(text: str) -> Iterator[Number]:
    """The numbers that stand alone: the digits of a code, a date or a time are none."""
    for found in _NUMBER.finditer(_CODE.sub(" ; ", without_dates(text))):
        is_negative = found["minus"] or (found["currency"] and found["late_minus"])
        power = _POWERS.get((found["scale"] or "").strip().lower(), int(found["exponent"] or 0))
        sizes = [size.scaleb(power) if power else size for size in readings(found["digits"])]
        values = tuple(size.copy_negate() if is_negative else size for size in sizes)
        unit = (found["currency"] or found["unit"] or "").strip().casefold()
        yield Number(found[0] if is_negative else found[0].lstrip("-"), values, unit)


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
    for language in _NUMBER_LANGUAGES:
        text = alpha2digit(text, language, threshold=0)
    return re.sub(r"(?i)\bminus (?=\d)", "-", text)


def days_in(text: str) -> Iterator[tuple[Day, str]]:
    """Each date with its spelling. One such as 3/4/2026 is given in both of its readings."""
    for found in (match for pattern in _date_patterns() for match in pattern.finditer(text)):
        parts = found.groupdict()
        month = month_names().get(parts["name"].lower(), 0) if "name" in parts else parts["month"]
        year = int(f"20{parts['year']}"[-4:]) if parts["year"] else None
        for day in filter(None, [parts["day"], parts.get("other_day")]):
            if 1 <= int(month) <= 12 and 1 <= int(day) <= 31:
                yield Day(year, int(month), int(day)), found[0]


def times_in(text: str) -> Iterator[tuple[int, str]]:
    """Each time of day, in minutes since midnight, with its spelling."""
    for found in _TIME.finditer(text):
        hour, half = int(found["hour"]), (found["half"] or "").lower()
        if half:
            hour = hour % 12 + (12 if half == "p" else 0)
        yield hour * 60 + int(found["minute"] or found["dotted"] or 0), found[0]


def without_dates(text: str) -> str:
    """The text with its dates and times blanked out."""
    for pattern in _date_patterns():
        text = pattern.sub(lambda found: " ; " if any(days_in(found[0])) else found[0], text)
    return _TIME.sub(" ; ", text)


def whole(value: str) -> re.Pattern[str]:
    """Finds the value in any case and spacing, but not as a part of a longer word or code."""
    text = value.strip(" .!?")
    characters = re.sub(_SPACING, "", text)
    if not characters:
        return re.compile("(?!)")
    start = end = ""
    if re.match(_SPACED, characters[0]):
        start = rf"(?<!{_SPACED})(?<!{_SPACED}[-.@])"
    if re.match(_SPACED, characters[-1]):
        end = rf"(?!{_SPACED})(?![-.@]{_SPACED})"
    if re.search(r"\d{8}$", characters):  # An account number that lacks its last group is another.
        end += r"(?! \d{2,4}\b)"
    return re.compile(start + f"{_SPACING}*".join(map(re.escape, characters)) + end, re.I)


@cache
def calendar_words() -> list[dict[str, Any]]:
    """Each language's words for months, weekdays, periods and days such as tomorrow.

    Only dateparser's words are used, as its search reads "$20" as the 20th of the month.
    """
    from dateparser.languages.loader import default_loader

    return [default_loader.get_locale(language).info for language in _DATE_LANGUAGES]


@cache
def month_names() -> dict[str, int]:
    """Only English ones may be short: the Portuguese "out" and "set" are English words."""
    return {
        name.lower(): number
        for words in calendar_words()
        for number, month in enumerate(MONTHS, start=1)
        for name in words[month]
        if name.isalpha() and (words["name"] == "en" or len(name) > 3 or len(words[month]) == 1)
    }


@cache
def _date_patterns() -> list[re.Pattern[str]]:
    month = rf"(?P<name>{'|'.join(sorted(month_names(), key=len, reverse=True))})\b\.?"
    ordinal, until = r"(?:st|nd|rd|th|er)?", r"(?: ?[-\u2013] ?| (?:to|and|bis|au|al) )"
    day, year = rf"(?P<day>\d\d?){ordinal}(?![\d:])", r"(?:,? (?:de )?(?P<year>\d{4})\b)?"
    other_day, alone = rf"(?P<other_day>\d\d?){ordinal}", r"(?<![\w./-])"
    spellings = (
        r"(?<![\d.-])(?<![a-z])(?P<year>\d{4})[-/.](?P<month>\d\d?)[-/.](?P<day>\d\d?)(?!\d)",
        r"(?:(?P<year>\d{4})\u5e74)?(?P<month>\d\d?)\u6708(?P<day>\d\d?)[\u65e5\u53f7]",
        rf"{alone}(?:{other_day}\.?{until})?{day}\.?[ -]?(?:of |de )?{month}{year}",
        rf"\b{month} (?:the )?{day}(?:{until}{other_day}\b(?!:| ?[ap]m))?{year}",
        rf"{alone}(?P<day>\d\d?)[-/.](?P<month>\d\d?)[-/.](?P<year>\d{{4}}|\d\d)\b(?![.-]\d)",
        rf"{alone}(?P<month>\d\d?)[-/.](?P<day>\d\d?)[-/.](?P<year>\d{{4}}|\d\d)\b(?![.-]\d)",
    )
    return [re.compile(spelling, re.I) for spelling in spellings]
