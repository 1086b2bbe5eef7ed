"""The dates and times that a text states or implies, however they are spelled. English only."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, timedelta

from hermes_core.checks.figures import NUMBER_WORDS

MONTHS = (
    *("january", "february", "march", "april", "may", "june"),
    *("july", "august", "september", "october", "november", "december"),
)
_MONTH = rf"(?P<name>{'|'.join(f'{m[:3]}(?:{m[3:]})?' for m in MONTHS)}|sept)\b\.?"
_DAY, _YEAR = r"(?P<day>\d\d?)(?:st|nd|rd|th)?(?![\d:])", r"(?:,? (?P<year>\d{4})\b)?"
_SPELLINGS = (
    r"(?<![\w.-])(?P<year>\d{4})[-/.](?P<month>\d\d?)[-/.](?P<day>\d\d?)(?!\d)",
    rf"\b{_DAY}\.?[ -]?(?:of )?{_MONTH}{_YEAR}",
    rf"\b{_MONTH} (?:the )?{_DAY}{_YEAR}",
    r"(?<![\w./-])(?P<day>\d\d?)[-/.](?P<month>\d\d?)[-/.](?P<year>\d{4}|\d\d)\b",
    r"(?<![\w./-])(?P<month>\d\d?)[-/.](?P<day>\d\d?)[-/.](?P<year>\d{4}|\d\d)\b",
)
_WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_DAYS_AWAY = {
    **{"today": 0, "tonight": 0, "now": 0, "this (?:morning|afternoon|evening)": 0},
    **{"tomorrow": 1, "after tomorrow": 2, "yesterday": -1, "last night": -1},
}
_PERIODS = {"day": 1, "night": 1, "weekend": 7, "week": 7, "month": 31, "quarter": 92, "year": 366}
_SPAN = re.compile(
    r"\b(?:(in|within|this|next|last|past|of the) )?"
    rf"(?:(\d{{1,3}}|an?|{NUMBER_WORDS.replace(' ', '|')})[ -])?"
    rf"({'|'.join(_PERIODS)})s?\b( ago| from now| later)?"
)
_TIME = re.compile(r"(?<![\d:+-])(\d\d?)(?:[:.h](\d\d))?(?::\d\d)?(?: ?([ap])\.?m\b)?", re.I)
_HOURS = {"noon": [12], "midday": [12], "midnight": [0], "morning": range(6, 12)}
_PARTS_OF_DAY = _HOURS | {
    "afternoon": range(12, 18),
    "evening": range(17, 23),
    "night": range(18, 24),
}


@dataclass(frozen=True)
class Day:
    year: int | None
    month: int
    day: int

    def agrees_with(self, other: "Day") -> bool:
        same_year = self.year == other.year or None in (self.year, other.year)
        return same_year and (self.month, self.day) == (other.month, other.day)


def days_in(text: str) -> Iterator[tuple[Day, str]]:
    """Each with its spelling. One such as 3/4/2026 is given in both of its readings."""
    for found in (match for pattern in _SPELLINGS for match in re.finditer(pattern, text, re.I)):
        parts = found.groupdict()
        month = month_number(parts["name"]) if "name" in parts else int(parts["month"])
        year = int(f"20{parts['year']}"[-4:]) if parts["year"] else None
        if 1 <= month <= 12 and 1 <= int(parts["day"]) <= 31:
            yield Day(year, month, int(parts["day"])), found[0]


def month_number(name: str) -> int:
    return [month[:3] for month in MONTHS].index(name[:3].lower()) + 1


def gives_day(text: str, wanted: Day, today: date) -> bool:
    """Whether the text names the day, or a way to it such as "next Friday" or "in March"."""
    text, named = text.casefold(), [day for day, _ in days_in(text)]
    years = {today.year - 1, today.year, today.year + 1, *map(int, re.findall(r"\d{4}", text))}
    if any(map(wanted.agrees_with, named)) and (wanted.year is None or wanted.year in years):
        return True
    try:
        day = date(wanted.year or today.year, wanted.month, wanted.day)
    except ValueError:
        return False
    away = (day - today).days
    if any(away == n and re.search(rf"\b{words}\b", text) for words, n in _DAYS_AWAY.items()):
        return True
    is_its_weekday = _WEEKDAYS[day.weekday()] in text and abs(away) <= 14
    return (
        is_its_weekday
        or _is_in_a_named_period(text, day, years)
        or _is_near(text, day, today, named)
    )


def _is_in_a_named_period(text: str, day: date, years: set[int]) -> bool:
    """A month or a year gives its first and last days, and 3-5 May gives both of its ends."""
    numbers = set(map(int, re.findall(r"\d{1,4}", text)))
    is_an_edge = day.day == 1 or (day + timedelta(1)).day == 1
    if re.search(rf"\b{MONTHS[day.month - 1]}\b", text) and day.year in years:
        return is_an_edge or day.day in numbers
    is_years_edge = (day.month, day.day) in ((1, 1), (12, 31))
    is_in_other_words = day.day in numbers and not any(days_in(text))  # as in 3. mars 2027
    return day.year in numbers and (is_years_edge or is_in_other_words)


def _is_near(text: str, day: date, today: date, named: list[Day]) -> bool:
    """As in "in three days", "last month", or "two nights from 3 May"."""
    starts = []
    for each in named:
        with suppress(ValueError):
            starts.append(date(each.year or day.year, each.month, each.day))
    for lead, count, period, tail in _SPAN.findall(text):
        words = NUMBER_WORDS.split()
        times = int(count) if count.isdigit() else words.index(count) if count in words else 2
        origins = [*starts, today] if lead or tail else starts
        if any(abs((day - start).days) <= times * _PERIODS[period] for start in origins):
            return True
    return False


def gives_time(text: str, hour: int, minute: int) -> bool:
    for said_hour, said_minute, half in _TIME.findall(text):
        hours = [int(said_hour), int(said_hour) + 12]
        if half:
            hours = [int(said_hour) % 12 + 12 * (half.lower() == "p")]
        if hour in hours and minute == int(said_minute or 0):
            return True
    return any(
        re.search(rf"\b{word}\b", text, re.I) and hour in hours
        for word, hours in _PARTS_OF_DAY.items()
    )
