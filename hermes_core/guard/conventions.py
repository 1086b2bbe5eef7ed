"""What examples teach about a parameter: fixed values, its unit, and how it abbreviates words."""

import re
from collections import defaultdict
from typing import Any

from hermes_core.matching.evidence import Evidence
from hermes_core.matching.units import Unit, every_unit

# A value split into words and separators. None stands for a word that abbreviates the user's.
Spelling = tuple[str | None, ...]


class Conventions:
    """What the examples show of each parameter, by the parameter's name."""

    def __init__(self) -> None:
        self.not_reusable = Evidence(())  # example values that a call must not copy
        self.arguments = defaultdict[str, list[Any]](list)
        self.units = defaultdict[tuple[str, str], list[Unit]](list)  # by tool and parameter
        self._spellings = defaultdict[str, set[Spelling]](set)

    def learn_unit(self, tool: str, name: str, value: Any, said: Evidence) -> bool:
        """Learn a unit, as seconds from 300 for "5 minutes". Returns whether there was one."""
        if isinstance(value, str) or said.gives(value):
            return False
        fitting = [unit for unit in every_unit() if said.gives(value, [unit])]
        self.units[tool, name] += fitting
        return bool(fitting)

    def learn_spelling(self, name: str, value: Any, said: Evidence) -> bool:
        """Learn a value's pattern. Returns whether it is reusable: dahl.i for Ivo Dahl is not."""
        parts = _parts(value)
        spelling = tuple(None if parts[1:] and _starts_a_word(p, said) else p for p in parts)
        has_fixed_part = any(spelling[::2])
        self._spellings[name] |= {spelling, parts} if has_fixed_part else {spelling}
        return has_fixed_part

    def allows_spelling(self, name: str, value: Any, said: Evidence) -> bool:
        parts = _parts(value)
        return any(
            all(
                _starts_a_word(part, said) if shown is None else part == shown
                for part, shown in zip(parts, spelling, strict=True)
            )
            for spelling in self._spellings[name]
            if len(spelling) == len(parts)
        )


def _parts(value: Any) -> tuple[str, ...]:
    return tuple(re.split(r"([\W_]+)", str(value).casefold()))


def _starts_a_word(part: str, said: Evidence) -> bool:
    return part.isalpha() and bool(re.search(rf"\b{part}", said.text.casefold()))
