"""The dates and times of day in a text."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from typing import Any

MONTHS = (
    *("january", "february", "march", "april", "may", "june"),
    *("july", "august", "september", "october", "november", "december"),
)
_DATE_LANGUAGES = ("en", "de", "fr", "es", "it", "pt", "nl", "ru", "zh", "ja")
_TIME = re.compile(
    r"(?<![\d:+.])(?P<hour>[01]?\d|2[0-3])"
    r"(?:[:h](?P<minute>[0-5]\d)(?::\d\d)?(?!\d)"
    r"|(?:\.(?P<dotted>[0-5]\d))?(?= ?(?:[ap]\.?m|uhr)\b))"
    r"(?: ?(?:(?P<half>[ap])\.?m|uhr)\b)?",
    re.I,
)


@dataclass(frozen=True)
class Day:
    year: int | None
    month: int
    day: int

    def agrees_with(self, other: "Day") -> bool:
        same_year = self.year == other.year or None in (self.year, other.year)
        return same_year and (self.month, self.day) == (other.month, other.day)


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
