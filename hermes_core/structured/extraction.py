"""Checking the values in a model's JSON against the text that they were to come from."""

import re
from collections.abc import Callable, Iterator
from copy import deepcopy
from dataclasses import dataclass, field
from datetime import date
from decimal import Decimal
from functools import cached_property
from typing import Any

from hermes_core.matching.evidence import Evidence
from hermes_core.matching.moments import days_in, relative_days, times_in, without_dates
from hermes_core.matching.numbers import as_number, numbers_in
from hermes_core.matching.text import codes_in, plain
from hermes_core.matching.units import unit_of
from hermes_core.messages import JsonObject, to_json
from hermes_core.tools.ranking import stem
from hermes_core.tools.schemas import schemas_at

IsValid = Callable[[Any], bool]
_CURRENCIES = {
    "USD": r"\$|dollar",
    "EUR": "\u20ac|euro",
    "GBP": "\u00a3|pound",
    "JPY": "\u00a5|yen",
}
_PHONE = re.compile(r"\+?\(?\d[\d ()./-]*\d")
_LEAST_PHONE_DIGITS = 7
_LEAST_WORDS_OF_PROSE = 5


@dataclass
class Checked:
    """A value after a check, with the paths of the parts that the check found fault with."""

    value: Any
    removed: list[str] = field(default_factory=list)
    unsourced: list[str] = field(default_factory=list)  # These are still in the value.
    stated: int = 0  # how many values the text does state


def check_sources(
    value: Any, text: str, schema: JsonObject, is_valid: IsValid, *, remove: bool
) -> Checked:
    """Find what the text does not state. With `remove`, take it out where the schema allows."""
    checked, source = Checked(deepcopy(value)), SourceText(text)
    # Backwards, so that removing an item does not move those that are yet to be checked.
    for holder, key, path in reversed(list(_places(checked.value))):
        part = holder[key]
        if not _needs_a_source(part, path, schema):
            continue
        if source.states(part):
            checked.stated += 1
        elif remove and _try_to_remove(holder, key, lambda: is_valid(checked.value)):
            checked.removed.insert(0, path)
        else:
            checked.unsourced.insert(0, path)
    return checked


def seems_generated(checked: Checked, query: str) -> bool:
    """Whether the query seems to be a request with no text to take values from."""
    return len(checked.unsourced) >= checked.stated and len(to_json(checked.value)) > len(query)


def without_padding(value: Any, schema: JsonObject, is_valid: IsValid) -> Checked:
    """Drop repeats from a full list: a model that cannot end a list repeats until `maxItems`."""
    checked = Checked(deepcopy(value))
    for holder, key, path in reversed([([checked.value], 0, ""), *_places(checked.value)]):
        items = holder[key]
        if not isinstance(items, list):
            continue
        if len(items) not in (each.get("maxItems") for each in schemas_at(path, schema)):
            continue
        for number in reversed(range(len(items))):
            is_a_repeat = isinstance(items[number], str | dict) and items[number] in items[:number]
            if is_a_repeat and _try_to_remove(items, number, lambda: is_valid(checked.value)):
                checked.removed.insert(0, f"{path}[{number}]")
    return checked


class SourceText:
    """Tells whether a text states a value, in any usual spelling. A field's name plays no part."""

    def __init__(self, text: str) -> None:
        self._evidence, self._text = Evidence([text], spoken=True), plain(text)

    def states(self, value: str | float) -> bool:
        if not isinstance(value, str):
            return Decimal(str(value)) in self._numbers
        if self._evidence.holds(value := plain(value)):
            return True
        if value in _CURRENCIES:
            return bool(re.search(_CURRENCIES[value], self._text, re.I))
        if self._has_phone(value):
            return True
        if re.match(r"\d{4}-\d\d-\d\d[T ]\d", value):  # Its seconds and zone are only the format.
            value = f"{value[:10]} {value[11:16]}"
        return self._has_its_figures(value) and self._has_its_words(value)

    def _has_its_figures(self, value: str) -> bool:
        """Whether the text has each of the value's dates, times, codes and numbers."""
        days: dict[str, bool] = {}  # A spelling such as 3/4/2026 has two readings.
        for day, spelling in days_in(value):
            is_stated = any(map(day.agrees_with, self._evidence.days))
            days[spelling] = days.get(spelling) or is_stated
        times = {0, *self._evidence.times}
        return (
            (all(days.values()) or self._has_a_relative_day())
            and all(minutes in times for minutes, _ in times_in(value))
            and all(map(self._evidence.holds, codes_in(without_dates(value))))
            and all(not self._numbers.isdisjoint(each.readings) for each in numbers_in(value))
        )

    def _has_its_words(self, value: str) -> bool:
        """A name needs all of its words. Prose may be the model's own, so it needs only one."""
        if number := as_number(value):
            return bool(number.readings)
        stems = _stems(without_dates(value))
        if len(value.split()) >= _LEAST_WORDS_OF_PROSE and stems:
            return not stems.isdisjoint(self._stems)
        return stems <= self._stems if stems else any(map(str.isdigit, value))

    def _has_phone(self, value: str) -> bool:
        """Whether the text has this phone number, perhaps with a country code for its zero."""
        if not _PHONE.fullmatch(value):
            return False
        wanted, *written = (
            re.sub(r"\D", "", each).lstrip("0") for each in (value, *_PHONE.findall(self._text))
        )
        pairs = (sorted((wanted, each), key=len) for each in written)
        return any(
            len(short) >= max(_LEAST_PHONE_DIGITS, len(long) - 3) and long.endswith(short)
            for short, long in pairs
        )

    def _has_a_relative_day(self) -> bool:
        """Which date "next Friday" means depends on when the text was written, so any may be."""
        return bool(relative_days(self._text, date.today(), "day|week"))

    @cached_property
    def _numbers(self) -> set[Decimal]:
        """With each percentage also as a fraction, and the parts of dates, times and codes."""
        measures = self._evidence.measures
        found = {size for size, _ in measures}
        found |= {size / 100 for size, unit in measures if unit == unit_of("%")}
        spellings = [spelling for _, spelling in (*days_in(self._text), *times_in(self._text))]
        found.update(map(Decimal, re.findall(r"\d+", " ".join(spellings + codes_in(self._text)))))
        return found | {Decimal(day.month) for day in self._evidence.days}

    @cached_property
    def _stems(self) -> set[str]:
        return _stems(self._text)


def _stems(text: str) -> set[str]:
    return set(map(stem, re.findall(r"[^\W\d_]{3,}", text.casefold())))


def _needs_a_source(value: Any, path: str, root: JsonObject) -> bool:
    """Text and numbers do, unless the schema itself offers them."""
    return type(value) in (str, int, float) and not any(
        value in (*each.get("enum", ()), each.get("const"), each.get("default"))
        for each in schemas_at(path, root)
    )


def _places(value: Any, path: str = "") -> Iterator[tuple[Any, str | int, str]]:
    """Each part of a value, as its container, its key there, and a path such as items[0].sku."""
    if isinstance(value, dict):
        paths: dict[Any, str] = {key: f"{path}.{key}" if path else key for key in value}
    elif isinstance(value, list):
        paths = {index: f"{path}[{index}]" for index in range(len(value))}
    else:
        return
    for key, inner in paths.items():
        yield value, key, inner
        yield from _places(value[key], inner)


def _try_to_remove(holder: Any, key: str | int, is_valid: Callable[[], bool]) -> bool:
    """Set it to null, or else delete it. If neither is valid, put it back."""
    before = holder.copy()
    if isinstance(holder, dict):
        holder[key] = None
        if is_valid():
            return True
    del holder[key]
    if is_valid():
        return True
    holder.clear()
    (holder.update if isinstance(holder, dict) else holder.extend)(before)
    return False
