"""Whether some words or data give a value, allowing for case, spacing, spelling and units."""

import re
from collections.abc import Iterable, Iterator, Sequence
from datetime import date, timedelta, tzinfo
from decimal import Decimal
from functools import cached_property, partial
from itertools import chain
from typing import Any

from hermes_core.matching.moments import (
    Day,
    as_dates,
    days_in,
    in_zones,
    is_moment,
    moment_of,
    month_names,
    relative_days,
    times_in,
    without_dates,
    zones_in,
)
from hermes_core.matching.numbers import as_number, in_digits, numbers_in
from hermes_core.matching.text import plain, whole
from hermes_core.matching.units import Unit, is_converted, named_units, unit_of
from hermes_core.memo import Memo
from hermes_core.messages import field_name, leaves

Measure = tuple[Decimal, Unit | None]
_LONGEST_PATTERN = 200  # A longer one is slow to compile.
_MAY_AS_A_VERB = re.compile(
    r"\b(?:i|you|we|he|she|it|they|that|which|who) may\b|\bmay (?:i|we|be|have|not|need)\b"
)
_NAMED_HOURS = {"noon": 12, "midday": 12, "midnight": 0}


class _Reading:
    """What one text or result states. Each step asks again, so it is read once and kept."""

    def __init__(self, data: Any, spoken: bool) -> None:
        self._leaves = [(path, plain(v) if isinstance(v, str) else v) for path, v in leaves(data)]
        self._spoken, self.texts = spoken, [str(value) for _, value in self._leaves]

    @cached_property
    def measures(self) -> list[Measure]:
        found: list[Measure] = []
        for path, value in self._leaves:
            of_field = next(iter(named_units(field_name(path))), None)
            if not isinstance(value, str):
                found.append((Decimal(str(value)), of_field))
                continue
            for number in numbers_in(in_digits(value) if self._spoken else value):
                found += [(size, unit_of(number.unit) or of_field) for size in number.readings]
        return found


_readings = Memo[_Reading]()


class Evidence:
    """Texts or JSON data. A person's words are `spoken`: they may say "two" or "tomorrow"."""

    def __init__(
        self, data: Iterable[Any], *, spoken: bool = False, today: date | None = None
    ) -> None:
        self._read = [_readings.get((d, spoken), partial(_Reading, d, spoken)) for d in data]
        self._spoken, self._today = spoken, today or date.today()
        # Joined by a bar, so that a match cannot run from one text into the next.
        self.text = " | ".join(chain.from_iterable(each.texts for each in self._read))

    def gives(self, value: str | float, units: Sequence[Unit] = ()) -> bool:
        """Whether the value is stated. `units` are those that its parameter or field names."""
        if is_moment(value):
            return any(map(self._gives_moment, in_zones(str(value), self.zones)))
        if abroad := re.fullmatch(r"\+\d{1,3} ([\d -]{7,})", str(value)):  # a phone number
            return any(self.holds(text) for text in (abroad[0], abroad[1], f"0{abroad[1]}"))
        if number := as_number(value):
            own_unit = unit_of(number.unit)
            units = [own_unit] if own_unit else units
            is_grouped = len(str(value)) > 6 and self.holds(str(value))  # as a phone number is
            return is_grouped or any(self._gives_number(n, units) for n in number.readings[:1])
        return self.holds(str(value))

    def holds(self, text: str) -> bool:
        """Whether the text is there as whole words, in any case and spacing."""
        if len(text) > _LONGEST_PATTERN:
            return plain(text) in self.text
        return bool(whole(text).search(self.text))

    @cached_property
    def measures(self) -> list[Measure]:
        """Every number in order, with its unit: the word after it, or the one its field names."""
        return [*chain.from_iterable(each.measures for each in self._read)]

    @cached_property
    def days(self) -> list[Day]:
        return [day for day, _ in days_in(self._words)]

    @cached_property
    def months(self) -> set[int]:
        """The months that are named outside any date."""
        words = re.findall(r"\w+", _MAY_AS_A_VERB.sub(";", without_dates(self._words).lower()))
        return {month_names()[word] for word in words if word in month_names()}

    @cached_property
    def relative_days(self) -> set[int]:
        return relative_days(self.text, self._today)

    @cached_property
    def zones(self) -> set[tzinfo]:
        return set(zones_in(self._words))

    @cached_property
    def times(self) -> set[int]:
        """Times of day, in minutes since midnight. A person's "at 3" may be 3:00 or 15:00."""
        times = {minutes for minutes, _ in times_in(self._words)}
        if self._spoken:
            bare = [int(size) * 60 for size, unit in self.measures if 0 < size < 24 and not unit]
            bare += [m for m, spelling in times_in(self._words) if spelling[-1].isdigit()]
            times |= {*bare, *(minutes + 720 for minutes in bare)}
            times |= {hour * 60 for word, hour in _NAMED_HOURS.items() if self.holds(word)}
        return times

    @cached_property
    def durations(self) -> set[float]:
        """Durations in seconds. A period with no number, as in "a week later", counts as one."""
        text = re.sub("day (?:after tomorrow|before yesterday)", ";", self._words.lower())
        words = re.findall(r"(?<!\d[ -])\b[^\W\d_]{3,}", text)
        singles = [(Decimal(1), unit_of(word)) for word in words]
        spans = [(n, u) for n, u in [*self.measures, *singles] if u and u.dimension == "time"]
        return {float(count) * unit.size for count, unit in spans}

    @cached_property
    def _words(self) -> str:
        return in_digits(self.text) if self._spoken else self.text

    def _gives_number(self, value: Decimal, units: Sequence[Unit]) -> bool:
        for stated, stated_unit in self.measures:
            alike = [u for u in units if stated_unit and u.dimension == stated_unit.dimension]
            if not alike and value == stated:
                return True
            if not stated_unit and unit_of("cent") in units and value == stated * 100:
                return True
            if stated_unit and any(is_converted(value, u, stated, stated_unit) for u in alike):
                return True
        # A parameter in days, months or years may also take that part of a date.
        is_a_period = any(unit.dimension == "time" for unit in units)
        return is_a_period and any(value == part for part in self._parts_of_moments())

    def _parts_of_moments(self) -> Iterator[int | None]:
        yield from (part for day in self.days for part in (day.year, day.month, day.day))
        yield from (part for minutes in self.times for part in divmod(minutes, 60))

    def _gives_moment(self, value: str) -> bool:
        days, time = moment_of(value)
        has_day = not days or any(map(self.gives_day, days))
        return has_day and (time is None or time in self.times)

    def gives_day(self, wanted: Day) -> bool:
        is_near = wanted.year is None or abs(wanted.year - self._today.year) <= 1
        if any(wanted.agrees_with(day) and (day.year or is_near) for day in self.days):
            return True
        return self._spoken and any(map(self._may_mean, as_dates([wanted], self._today)))

    def _may_mean(self, day: date) -> bool:
        """Whether words such as "tomorrow", "3/5", "the 24th" or "in March" may mean this day."""
        away, m, d = (day - self._today).days, f"0?{day.month}", f"0?{day.day}"
        in_figures = rf"(?<![\w./-])(?:{m}/{d}|{d}[/.]{m})(?![./-]?\w)"
        if away in self.relative_days or re.search(in_figures, self.text):
            return True
        undated, has_month = without_dates(self._words), day.month in self.months
        if re.search(rf"\b{day.day}(?:st|nd|rd|th)\b", undated):
            return has_month or 0 <= away <= 62
        if has_month and 1 in (day.day, (day + timedelta(1)).day):  # its first or last day
            return True
        is_a_years_end = (day.month, day.day) in ((1, 1), (12, 31))
        return is_a_years_end and bool(whole(str(day.year)).search(undated))
