"""Reading the dates in a text, however they are spelled. English month names."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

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
