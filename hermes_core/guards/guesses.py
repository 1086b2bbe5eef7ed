"""Withdrawing the calls that a model only guessed at, for profiles that ask for it.

A small model would rather call something than nothing, and fills in what it does not know with
"London" or 12345. Its own probabilities give it away.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from math import prod

from hermes_core.backends.base import Choice, Request
from hermes_core.dialect import Doubts
from hermes_core.messages import JsonObject, System, ToolCall, ToolResult, is_query, to_json
from hermes_core.parser import CALL_OPEN


@dataclass(frozen=True)
class Sifted:
    """A repeat of a call of this turn is in neither list if it failed, or the model hesitated."""

    sound: tuple[ToolCall, ...]
    guessed: tuple[ToolCall, ...]
    call_chance: float  # the probability that the model gave to calling at all
    name_chance: float  # and to the first call's tool


def sift(
    calls: Sequence[ToolCall], choices: Sequence[Choice], request: Request, doubts: Doubts
) -> Sifted:
    text = "".join(choice.text for choice in choices)
    position = text.find(CALL_OPEN)
    call_chance = _chance(choices, position, text.find("{", position) + 1)
    name_chance = _chance(choices, text.find("{", position), text.find('"arguments"', position))
    is_hesitant = call_chance < doubts.hesitant_below
    spent = [r.call for r in results_of_turn(request) if r.status != "ok" or is_hesitant]
    known = _words([m.content for m in request.messages if not isinstance(m, System)])
    sound, guessed, earlier_values = list[ToolCall](), list[ToolCall](), list[str]()
    for call in calls:
        chances, position = [1.0], text.find('"arguments"', position + 1)
        values = _open_values(call, request.tools)
        for name, value in values.items():
            position = max(position, text.find(key := f"{to_json(name)}: ", position + 1))
            start = position + len(key) + len(re.findall(r'^["\[]*', value)[0])
            if value.strip('"') in earlier_values:  # It may stand in for that call's result.
                chances.append(_chance(choices, start, position + len(key) + len(value)))
            elif is_hesitant or known.isdisjoint(_words(value)):
                # The first token commits to a word, but says little of a whole number.
                length = len(value) if value.isdigit() else 1
                chances.append(_chance(choices, start, start + length))
        earlier_values += [value.strip('"') for value in values.values()]
        if call not in spent:
            (guessed if min(chances) < doubts.guess_below else sound).append(call)
    return Sifted(tuple(sound), tuple(guessed), call_chance, name_chance)


def results_of_turn(request: Request) -> list[ToolResult]:
    start = max((i for i, m in enumerate(request.messages) if is_query(m)), default=0)
    return [m for m in request.messages[start:] if isinstance(m, ToolResult)]


def query_of_turn(request: Request) -> str:
    return next((m.content for m in reversed(request.messages) if is_query(m)), "")


def is_asked_for(call: ToolCall, request: Request) -> bool:
    """Whether the query has a word of the tool's name."""
    return any(len(word) > 3 for word in _words(call.name) & _words(query_of_turn(request)))


def _open_values(call: ToolCall, tools: Sequence[JsonObject]) -> dict[str, str]:
    """As JSON, the arguments that the model had to give and had no list to choose from."""
    functions = (tool["function"] for tool in tools)
    parameters: JsonObject = next(
        (f["parameters"] for f in functions if f["name"] == call.name), {}
    )
    return {
        name: to_json(value)
        for name, value in call.arguments.items()
        if name in parameters.get("required", ())
        and not isinstance(value, bool)
        and not re.search(r'"(enum|\$ref)"', to_json(parameters.get("properties", {}).get(name)))
    }


def _chance(choices: Sequence[Choice], start: int, end: int) -> float:
    """The probability of the tokens that wrote this stretch of the reply."""
    position, chances = 0, []
    for choice in choices:
        if start - len(choice.text) < position < end:
            chances.append(choice.chance)
        position += len(choice.text)
    return prod(chances)


def _words(value: object) -> set[str]:
    text = value if isinstance(value, str) else to_json(value)
    return set(re.findall(r"[^\W\d_]+|\d+", text.replace("\\n", " ").casefold()))
