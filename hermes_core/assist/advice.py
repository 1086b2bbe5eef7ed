"""Advice on what to do next, after a round of results."""

import re
from collections.abc import Sequence
from itertools import pairwise

from hermes_core.assist.levels import runner_message
from hermes_core.files.wording import say, with_query
from hermes_core.messages import (
    Assistant,
    Message,
    ToolResult,
    is_query,
    last_query,
    results_of_turn,
    rounds_of_turn,
)
from hermes_core.prompting.chat_format import ChatFormat

_MESSAGES_REREAD = 32  # So that the time stays linear in a conversation's length.
_UNKNOWN = re.compile(r"\b(?:unknown|no such|invalid) ([a-z]+)|\b([a-z]+) not found")


def advice_after_round(history: Sequence[Message], chat: ChatFormat) -> str:
    """Where to get a value that a tool has rejected, or else the profile's line. May be empty.

    A profile's line may hold real tags, so the values are escaped here and not when it is rendered.
    """
    (*earlier, latest), dialect = rounds_of_turn(history), chat.dialect
    if advice := _advice_on_rejected_values(results_of_turn(history), len(latest)):
        return chat.escape.text(advice)
    line = (
        not earlier and len(latest) == 1 and dialect.after_first_result
    ) or dialect.after_results
    has_failed = any(result.status in ("error", "invalid") for result in latest)
    return with_query(
        dialect.after_error if has_failed else line, chat.escape.text(last_query(history))
    )


def with_advice(history: Sequence[Message], chat: ChatFormat) -> list[Message]:
    """Another program's conversation, with the advice that our own loop would have given in it."""
    advised: list[Message] = []
    turn: list[Message] = []
    for message, following in pairwise([*history, Assistant()]):
        advised.append(message)
        turn = (
            [message] if is_query(message) else [*turn[:1], *turn[1:][-_MESSAGES_REREAD:], message]
        )
        ends_a_round = isinstance(message, ToolResult) and isinstance(following, Assistant)
        if ends_a_round and (advice := advice_after_round(turn, chat)):
            advised.append(runner_message("advice", advice))
    return advised


def request_for_an_answer(history: Sequence[Message]) -> str:
    if any(result.status == "ok" for result in results_of_turn(history)):
        return say("answer_now")
    return say("report_failure" if results_of_turn(history) else "answer_at_once")


def _advice_on_rejected_values(results: Sequence[ToolResult], round_size: int) -> str | None:
    """Left with the error alone, a model gives up. Each parameter is pointed out once."""
    earlier, latest = _rejected(results[:-round_size]), _rejected(results[-round_size:])
    tool, name = next((each for each in latest if each not in earlier), ("", ""))
    if not tool:
        return _advice_after_a_lookup(results[:-round_size], results[-round_size:])
    gave_values = [result.status == "ok" and result.call.name != tool for result in results]
    if any(gave_values[-round_size:]):  # It did not wait for the call that it made beside this one.
        return say("take_from_results", tool=tool, name=name)
    return say("look_it_up", name=name, source=say("a_result" if any(gave_values) else "the_error"))


def _advice_after_a_lookup(
    earlier: Sequence[ToolResult], latest: Sequence[ToolResult]
) -> str | None:
    """With the value in hand, a model tends to make up what the failed call would have given."""
    for tool, name in _rejected(earlier[-1:]):
        if all(result.status == "ok" and result.call.name != tool for result in latest):
            return say("call_again", tool=tool, name=name)
    return None


def _rejected(results: Sequence[ToolResult]) -> list[tuple[str, str]]:
    """The tools and parameters that an error is about."""
    failed = [result for result in results if result.status == "error"]
    return [(result.call.name, name) for result in failed for name in _blamed(result)]


def _blamed(result: ToolResult) -> list[str]:
    """The error quotes the value, or else calls its kind unknown, as in "no such customer"."""
    error = str(result.content).casefold()
    values = {name: v for name, v in result.call.arguments.items() if type(v) in (str, int)}
    quoted = [name for name, value in values.items() if str(value).casefold() in error]
    kinds = {word for found in _UNKNOWN.findall(error) for word in found if word}
    return quoted or [name for name in values if kinds & set(re.findall("[a-z]+", name.lower()))]
