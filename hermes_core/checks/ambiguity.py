"""Noticing that a value picks one of several records, though the user has not said which."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import date
from typing import Any

from hermes_core.checks.dates import MONTHS, days_in
from hermes_core.checks.evidence import tokens
from hermes_core.checks.value_kinds import leaves
from hermes_core.messages import Message, ToolResult, is_query

_ALL = re.compile(r"\b(?:all|both|every|each|any|them|whichever)\b", re.I)
_EXTREME = re.compile(r"\b(?:\w{3,}est|best|worst|most|least|first|last|next|\w+er one)\b", re.I)
_PLACES = ("first", "second", "third", "fourth", "fifth")
_STEM_CHARS = 5
_EMPTY_WORDS = {
    *("the", "and", "for", "with", "from", "are", "has", "its", "not"),
    *("on", "of", "in", "to", "is", "a"),
}


@dataclass(frozen=True)
class Choice:
    record: Any
    among: int
    better: Any = None  # one of the others, if the user's words set that apart


def unexplained_choice(value: Any, history: Sequence[Message]) -> Choice | None:
    """The record that has the value, if it is one of several and nothing sets it apart."""
    said = " ".join(message.content for message in history if is_query(message))
    results = [m for m in history if isinstance(m, ToolResult) and m.status == "ok"]
    if any(_is_the_one_found(value, result) for result in results):
        return None
    choice = None
    for records in (each for result in results for each in _lists(result.content)):
        holders = [
            n for n, record in enumerate(records) if any(v == value for _, v in leaves(record))
        ]
        if len(holders) == 1:
            if len(records) == 1 or _is_singled_out(holders[0], records, said):
                return None
            *_, second, best = sorted(scores := _scores(records, said))
            better = records[scores.index(best)] if best > second else None
            choice = Choice(records[holders[0]], len(records), better)
    return choice


def _is_the_one_found(value: Any, result: ToolResult) -> bool:
    """A look-up by the user's own words gave this value, and no list."""
    is_by_the_user = {*result.call.sources.values()} == {"user"}
    is_alone = not any(_lists(result.content))
    return is_by_the_user and is_alone and any(v == value for _, v in leaves(result.content))


def _lists(content: Any) -> Iterator[list[Any]]:
    if isinstance(content, list):
        yield content
    inner = content.values() if isinstance(content, dict) else content
    for item in inner if isinstance(content, dict | list) else ():
        yield from _lists(item)


def _scores(records: list[Any], said: str) -> list[int]:
    return [len(_stems(said) & _words_for(record)) for record in records]


def _is_singled_out(number: int, records: list[Any], said: str) -> bool:
    scores = _scores(records, said)
    if sorted(scores)[-2] < scores[number]:
        return True
    rivals = [record for record, score in zip(records, scores, strict=True) if score == max(scores)]
    if scores[number] < max(scores):
        return False
    is_by_place = any(place in tokens(said) for place in _PLACES[number : number + 1])
    is_by_degree = _EXTREME.search(said) and _is_an_extreme(records[number], rivals)
    return bool(_ALL.search(said) or is_by_place or is_by_degree)


def _words_for(record: Any) -> set[str]:
    """A date is also its month and its weekday, and a field that is true is its name."""
    texts = [str(value) for _, value in leaves(record)]
    for day, _ in days_in(" ".join(texts)):
        texts.append(MONTHS[day.month - 1])
        with suppress(ValueError, TypeError):
            when = date(day.year, day.month, day.day)  # type: ignore[arg-type]
            texts += [f"{when:%A}", {0: "today", 1: "tomorrow"}.get((when - date.today()).days, "")]
    texts += (
        [key for key, value in record.items() if value is True] if isinstance(record, dict) else []
    )
    return _stems(" ".join(texts))


def _stems(text: str) -> set[str]:
    words = [word for word in tokens(text) if word not in _EMPTY_WORDS]
    return {
        word.lstrip("0") if word.isdigit() else word.removesuffix("s")[:_STEM_CHARS]
        for word in words
    }


def _is_an_extreme(record: Any, records: list[Any]) -> bool:
    for path, value in leaves(record):
        column = [
            v for each in records for p, v in leaves(each) if p == path and type(v) is type(value)
        ]
        is_ordered = not isinstance(value, str) or any(days_in(value))
        if is_ordered and len(set(column)) > 1 and value in (min(column), max(column)):
            return True
    return record in (records[0], records[-1])
