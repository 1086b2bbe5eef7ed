"""Whether some text or data gives a value, allowing for case, units and spelling."""

import re
from collections.abc import Iterable
from datetime import date
from functools import cached_property
from typing import Any

from hermes_core.checks.dates import days_in, gives_day, gives_time
from hermes_core.checks.quantities import Quantities
from hermes_core.checks.value_kinds import EMAIL, ValueKind, leaves

_LEAST_PHONE_DIGITS = 7


def tokens(text: object) -> list[str]:
    """Runs of letters and runs of digits, so that PX-4471 and px 4471 are the same."""
    return re.findall(r"[a-z]+|\d+|[^\W\d_]", str(text).casefold())


class Evidence:
    def __init__(self, data: Iterable[Any]) -> None:
        self._texts = [str(value) for each in data for _, value in leaves(each)]
        self.text = "\n".join(self._texts)

    @cached_property
    def quantities(self) -> Quantities:
        return Quantities(self.text)

    @cached_property
    def _tokens(self) -> str:
        return " | ".join(f" {' '.join(tokens(text))} " for text in self._texts)

    def holds(self, value: object) -> bool:
        """As whole tokens, in a row."""
        return bool(tokens(value)) and f" {' '.join(tokens(value))} " in self._tokens

    def gives(self, kind: ValueKind, value: Any) -> bool:
        if kind == "quantity":
            return self.quantities.has(float(value)) or (
                len(str(value)) > 3 and self._has_word(value)
            )
        if kind == "date":
            return self._gives_date(value)
        if kind == "contact detail" and re.fullmatch(EMAIL, value):
            return value.casefold() in re.findall(EMAIL, self.text.casefold())
        if kind == "contact detail" and not re.search(r"[^\W\d]", value):
            return self._has_phone(value)
        if kind in ("name", "contact detail"):  # in any order, and perhaps filled out
            words = tokens(value)
            return self.holds(value) or 2 * sum(map(self.holds, words)) > len(words)
        if kind == "identifier" and not re.search(r"\d", str(value)):  # Ana Ruiz is not ana_ruiz.
            return self._has_word(value)
        return self.holds(int(value) if isinstance(value, float) and value.is_integer() else value)

    def _has_word(self, value: object) -> bool:
        return bool(re.search(rf"(?<![\w.-]){re.escape(str(value))}(?![\w-])", self.text, re.I))

    def _gives_date(self, value: str) -> bool:
        days, today = [day for day, _ in days_in(value)], date.today()
        has_day = not days or any(gives_day(self.text, day, today) for day in days)
        clock = re.search(r"(?<![\d+:-])(\d\d?):(\d\d)(?::\d\d)?( ?pm)?", value, re.I)
        if not clock or (days and clock[0][:5] in ("00:00", "23:59")):
            return has_day
        hour = int(clock[1]) % 12 + 12 if clock[3] else int(clock[1])
        return has_day and (self.holds(clock[0]) or gives_time(self.text, hour, int(clock[2])))

    def _has_phone(self, value: str) -> bool:
        """A country code may take the place of a leading zero."""
        written = re.findall(r"\d[\d ().-]*\d", self.text)
        wanted, *known = (re.sub(r"\D", "", each).lstrip("0") for each in (value, *written))
        pairs = (sorted((wanted, each), key=len) for each in known)
        return self.holds(value) or any(
            len(a) >= _LEAST_PHONE_DIGITS and b.endswith(a) for a, b in pairs
        )
