"""The dates and times of day in a text."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, datetime, timedelta, timezone, tzinfo
from functools import cache
from typing import Any
from zoneinfo import ZoneInfo

from hermes_core.matching.text import SPACED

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
_WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_PERIOD_DAYS = {"week": 7, "month": 31, "year": 366}
_LAST_MINUTE = 24 * 60 - 1
# Hours from UTC. People also write a zone's winter name in summer, and leave out the season.
_ZONES = {"Z": [0], "UTC": [0], "GMT": [0], "BST": [1], "CET": [1, 2], "CEST": [2], "JST": [9]}
_ZONES |= {
    f"{letter}{season}T": [winter + 1] if season == "D" else [winter, winter + 1]
    for letter, winter in {"E": -5, "C": -6, "M": -7, "P": -8}.items()
    for season in ("S", "D", "")
}
_ZONE = re.compile(
    r"(?:\.\d+)?\.? ?\(?(?:(?:UTC|GMT|(?<=:\d\d:\d\d)|(?<=T\d\d:\d\d)|(?<=\.\d{3}))"
    r"(?P<hours>[-+][01]?\d)(?::?(?P<minutes>[0-5]\d))?"
    rf"|(?P<name>{'|'.join(_ZONES)})|(?P<place>[A-Z][a-z]+/[A-Z]\w+))\b"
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


def date_at(text: str, start: int) -> str:
    """The spelling of the date that starts there, or "" if none does."""
    matches = filter(None, (pattern.match(text, start) for pattern in _date_patterns()))
    return next((found[0] for found in matches if any(days_in(found[0]))), "")


def times_in(text: str) -> Iterator[tuple[int, str]]:
    """Each time of day, in minutes since midnight, with its spelling."""
    return map(_time, _TIME.finditer(text))


def time_at(text: str, start: int) -> tuple[int, str] | None:
    found = _TIME.match(text, start)
    return _time(found) if found else None


def _time(found: re.Match[str]) -> tuple[int, str]:
    hour, half = int(found["hour"]), (found["half"] or "").lower()
    if half:
        hour = hour % 12 + (12 if half == "p" else 0)
    return hour * 60 + int(found["minute"] or found["dotted"] or 0), found[0]


def zones_in(text: str) -> Iterator[tzinfo]:
    """The time zones that are named right after a time of day."""
    for time in _TIME.finditer(text):
        if not (zone := _ZONE.match(text, time.end())):
            continue
        if zone["place"]:
            with suppress(KeyError, ValueError):
                yield ZoneInfo(zone["place"])
        elif zone["name"]:
            yield from (timezone(timedelta(hours=hours)) for hours in _ZONES[zone["name"]])
        else:
            minutes = int(zone["hours"][0] + (zone["minutes"] or "0"))
            yield timezone(timedelta(hours=int(zone["hours"]), minutes=minutes))


def in_zones(value: str, zones: Iterable[tzinfo]) -> list[str]:
    """What the clocks of these zones show at that instant. With no offset, it stays as it is."""
    with suppress(ValueError, OverflowError):
        if (instant := datetime.fromisoformat(value)).tzinfo:
            return [f"{instant.astimezone(zone):%Y-%m-%d %H:%M}" for zone in zones] or [value]
    return [value]


def is_moment(value: object) -> bool:
    """Whether the value is a date, a time or both, and nothing else."""
    if not isinstance(value, str) or len(value) > 50:
        return False
    rest = without_dates(value)
    return rest != value and bool(re.fullmatch(r"(?:[\s;,TZ]|at|UTC|\.\d+|[+-][\d:]*)*", rest))


def moment_of(value: str) -> tuple[list[Day], int | None]:
    """The value's possible dates, and its time. Beside a date, 00:00 and 23:59 count as no time."""
    days = [day for day, _ in days_in(value)]
    time = next((minutes for minutes, _ in times_in(value)), None)
    return days, None if days and time in (0, _LAST_MINUTE) else time


def as_dates(days: Iterable[Day], today: date) -> Iterator[date]:
    """The days as dates. One with no year gives this year's and the next's; 31 June gives none."""
    for day in days:
        for year in [day.year] if day.year else [today.year, today.year + 1]:
            with suppress(ValueError):
                yield date(min(year, date.max.year - 1), day.month, day.day)


def relative_days(text: str, today: date, periods: str = "day|week|month|year|second") -> set[int]:
    """How many days from today its words may mean, as in "tomorrow", "Friday" or "next month"."""
    pattern, meanings = _relative_words(periods)
    found: set[int] = set()
    for side, phrase in pattern.findall(text.lower()):
        if isinstance(meaning := meanings[phrase], range):
            found.update(meaning)
        elif side or not (phrase.isascii() and len(phrase) < 4):  # "sat" and "sun" are also words.
            near = range(1 if side == "next" else -14, 0 if side == "last" else 15)
            found.update(away for away in near if (today.weekday() + away) % 7 == meaning)
    return found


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
    """Each month's number by name. Most abbreviations are left out: "out" is also October."""
    return {
        name.lower(): number
        for words in calendar_words()
        for number, month in enumerate(MONTHS, start=1)
        for name in words[month]
        if name.isalpha()
        and (words["name"] in ("en", "ru") or len(name) > 3 or len(words[month]) == 1)
    }


@cache
def _relative_words(periods: str) -> tuple[re.Pattern[str], dict[str, range | int]]:
    """A pattern of phrases, and what each means: a range of days from today, or a weekday."""
    meanings: dict[str, range | int] = {}
    for words in reversed(calendar_words()):  # English comes last, so it wins a clash.
        for number, weekday in enumerate(_WEEKDAYS):
            shortest = {"en": 3, "ja": 3, "zh": 2}.get(words["name"], 4)
            names = [name for name in words[weekday] if len(name) >= shortest]
            meanings |= {name.lower(): number for name in names}
        for meaning, phrases in words["relative-type"].items():
            if found := re.fullmatch(rf"(in )?(\d) ({periods})( ago)?", meaning):
                length = _PERIOD_DAYS.get(found[3], 1)
                middle = int(found[2]) * length * (1 if found[1] else -1)
                days = range(middle - length + 1, middle + length)
                meanings |= {phrase.lower(): days for phrase in phrases}
    meanings |= {"tonight": range(1), "day after tomorrow": range(2, 3)}
    meanings |= {"day before yesterday": range(-2, -1)}
    phrases = "|".join(map(re.escape, sorted(meanings, key=len, reverse=True)))
    edge = rf"(?:(?<!{SPACED})|(?!{SPACED}))"
    pattern = rf"{edge}(?:(next|last|this|on) )?({phrases}){edge}"
    return re.compile(pattern), meanings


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
