"""Withdrawing the calls that a model only guessed at, for profiles that ask for it.

A small model would rather call something than nothing, and fills in what it does not know with
"London" or 12345. Its own probabilities give it away.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from math import prod

from hermes_core.backends.base import Choice, Request
from hermes_core.dialect import Doubts
from hermes_core.guards.chances import Chances, Value
from hermes_core.guards.relevance import stems
from hermes_core.messages import Assistant, System, ToolCall, ToolResult, is_query, to_json


@dataclass(frozen=True)
class Sifted:
    """A repeated call is in neither list if it failed before, or the model hesitated over it."""

    sound: tuple[ToolCall, ...]
    guessed: tuple[ToolCall, ...]
    call_chance: float  # the probability that the model gave to calling at all
    name_chance: float  # and to the first call's tool


def sift(
    calls: Sequence[ToolCall], choices: Sequence[Choice], request: Request, doubts: Doubts
) -> Sifted:
    chances = Chances(choices)
    is_hesitant = chances.of_calling < doubts.hesitant_below
    # Once it has seen a reply of its own, the model hesitates over good calls too.
    is_suspect = is_hesitant and not any(isinstance(m, Assistant) for m in request.messages)
    is_unwilling = is_suspect and chances.of_calling < doubts.unwilling_below
    spent = [r.call for r in results_of_turn(request) if r.status != "ok" or is_hesitant]
    known = _words([m.content for m in request.messages if not isinstance(m, System)])
    sound, guessed = list[ToolCall](), list[ToolCall]()
    earlier, uncalled_for = list[tuple[str, Value]](), set[tuple[str, str]]()
    for call, (going_on, values) in zip(calls, chances.of_calls(calls, request.tools), strict=True):
        doubtful = [1.0]
        for value in values:
            is_new = known.isdisjoint(_words(value.json))
            if not value.is_required:
                if is_new and value.commitment < doubts.guess_below:
                    uncalled_for.add((value.name, value.json))
            elif _may_stand_for_a_result(call, value, earlier):
                doubtful.append(value.whole)
            elif is_new or (is_hesitant and not _is_paraphrase(value, request)):
                doubtful.append(value.strict if is_suspect else value.commitment)
        earlier += [(call.name, value) for value in values if value.is_required]
        kept = {n: v for n, v in call.arguments.items() if (n, to_json(v)) not in uncalled_for}
        if (trimmed := replace(call, arguments=kept)) in spent:
            continue
        if (
            (prod(doubtful) if is_suspect else min(doubtful)) < doubts.guess_below
            or trimmed in guessed
            or (is_suspect and not sound and call.name in (guess.name for guess in guessed))
            or (is_unwilling and not is_asked_for(call, request))
        ):
            guessed.append(trimmed)
        elif going_on >= doubts.guess_below or not any(_restates(trimmed, c) for c in sound):
            sound.append(trimmed)
    return Sifted(tuple(sound), tuple(guessed), chances.of_calling, chances.of_first_tool)


def results_of_turn(request: Request) -> list[ToolResult]:
    start = max((i for i, m in enumerate(request.messages) if is_query(m)), default=0)
    return [m for m in request.messages[start:] if isinstance(m, ToolResult)]


def query_of_turn(request: Request) -> str:
    return next((m.content for m in reversed(request.messages) if is_query(m)), "")


def is_asked_for(call: ToolCall, request: Request) -> bool:
    """Whether the query has a word of the tool's name."""
    return any(len(word) > 3 for word in _words(call.name) & _words(query_of_turn(request)))


def _may_stand_for_a_result(
    call: ToolCall, value: Value, earlier: Sequence[tuple[str, Value]]
) -> bool:
    """Whether it copies an earlier call's value. Two tools may well share a `city`, though."""
    return any(
        value.json.strip('"') == other.json.strip('"')
        and (tool == call.name or other.name != value.name)
        for tool, other in earlier
    )


def _is_paraphrase(value: Value, request: Request) -> bool:
    """A search or a message can be worded in many ways, so each way is unlikely."""
    shared = stems(value.json) & stems(query_of_turn(request))
    return value.json.startswith('"') and len(value.json.split()) > 2 and len(shared) > 1


def _restates(call: ToolCall, earlier: ToolCall) -> bool:
    return call.name == earlier.name and call.arguments | earlier.arguments == call.arguments


def _words(value: object) -> set[str]:
    text = value if isinstance(value, str) else to_json(value)
    return set(re.findall(r"[^\W\d_]+|\d+", text.replace("\\n", " ").casefold()))
