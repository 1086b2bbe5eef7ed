"""Withdrawing the calls that a model only guessed at, for profiles that ask for it.

A small model would rather call something than nothing, and fills in what it does not know with
"London" or 12345. Its own probabilities give it away.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from math import prod

from hermes_core.backends.base import Choice, Request
from hermes_core.dialect import Doubts
from hermes_core.messages import (
    Assistant,
    JsonObject,
    System,
    ToolCall,
    ToolResult,
    is_query,
    to_json,
)
from hermes_core.parser import CALL_OPEN


@dataclass(frozen=True)
class Sifted:
    """A repeat of a call of this turn is in neither list if it failed, or the model hesitated."""

    sound: tuple[ToolCall, ...]
    guessed: tuple[ToolCall, ...]
    call_chance: float  # the probability that the model gave to calling at all
    name_chance: float  # and to the first call's tool


@dataclass(frozen=True)
class _Value:
    """An argument that the model had no list to choose from, with the probabilities of its text."""

    name: str
    json: str
    is_required: bool
    commitment: float  # of the first token, which settles a word, or of all a whole number's digits
    whole: float
    strict: float  # for text, the commitment; otherwise of the whole, and of stopping there


def sift(
    calls: Sequence[ToolCall], choices: Sequence[Choice], request: Request, doubts: Doubts
) -> Sifted:
    text = "".join(choice.text for choice in choices)
    opening = text.find(CALL_OPEN)
    call_chance = _chance(choices, opening, text.find("{", opening) + 1)
    name_chance = _chance(choices, text.find("{", opening), text.find('"arguments"', opening))
    is_hesitant = call_chance < doubts.hesitant_below
    # Once it has seen a reply of its own, the model hesitates over good calls too.
    is_suspect = is_hesitant and not any(isinstance(m, Assistant) for m in request.messages)
    spent = [r.call for r in results_of_turn(request) if r.status != "ok" or is_hesitant]
    known = _words([m.content for m in request.messages if not isinstance(m, System)])
    sound, guessed = list[ToolCall](), list[ToolCall]()
    earlier, uncalled_for = set[str](), set[tuple[str, str]]()
    for call, values in zip(calls, _open_values(calls, choices, request.tools), strict=True):
        chances = [1.0]
        for value in values:
            is_new = known.isdisjoint(_words(value.json))
            if not value.is_required:
                if is_new and value.commitment < doubts.guess_below:
                    uncalled_for.add((value.name, value.json))
            elif value.json.strip('"') in earlier:  # It may stand in for that call's result.
                chances.append(value.whole)
            elif is_hesitant or is_new:
                chances.append(value.strict if is_suspect else value.commitment)
        earlier |= {value.json.strip('"') for value in values if value.is_required}
        kept = {n: v for n, v in call.arguments.items() if (n, to_json(v)) not in uncalled_for}
        if (trimmed := replace(call, arguments=kept)) not in spent:
            chance = prod(chances) if is_suspect else min(chances)
            is_guess = chance < doubts.guess_below or trimmed in guessed
            (guessed if is_guess else sound).append(trimmed)
    return Sifted(tuple(sound), tuple(guessed), call_chance, name_chance)


def results_of_turn(request: Request) -> list[ToolResult]:
    start = max((i for i, m in enumerate(request.messages) if is_query(m)), default=0)
    return [m for m in request.messages[start:] if isinstance(m, ToolResult)]


def query_of_turn(request: Request) -> str:
    return next((m.content for m in reversed(request.messages) if is_query(m)), "")


def is_asked_for(call: ToolCall, request: Request) -> bool:
    """Whether the query has a word of the tool's name."""
    return any(len(word) > 3 for word in _words(call.name) & _words(query_of_turn(request)))


def _open_values(
    calls: Sequence[ToolCall], choices: Sequence[Choice], tools: Sequence[JsonObject]
) -> Iterator[list[_Value]]:
    text = "".join(choice.text for choice in choices)
    schemas = {tool["function"]["name"]: tool["function"]["parameters"] for tool in tools}
    position = text.find(CALL_OPEN)
    for call in calls:
        values, schema = [], schemas.get(call.name, {})
        position = text.find('"arguments"', position + 1)
        for name, value in call.arguments.items():
            position = max(position, text.find(key := f"{to_json(name)}: ", position + 1))
            allowed = to_json(schema.get("properties", {}).get(name))
            if isinstance(value, bool) or re.search(r'"(enum|\$ref)"', allowed):
                continue
            json = to_json(value)
            start = position + len(key) + len(json) - len(json.lstrip('"['))
            end = position + len(key) + len(json.rstrip('"]'))
            commitment = _chance(choices, start, end if json.isdigit() else start + 1)
            is_text = json.lstrip("[").startswith('"')
            values.append(
                _Value(
                    name,
                    json,
                    is_required=name in schema.get("required", ()),
                    commitment=commitment,
                    whole=_chance(choices, start, end),
                    strict=commitment if is_text else _chance(choices, start, end + 1),
                )
            )
        yield values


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
