"""Saved conversations: the spellings of public data sets, and writing ShareGPT's."""

import json
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import groupby
from typing import Any

from hermes_core.errors import UsageError
from hermes_core.messages import Assistant, JsonObject, Message, ToolCall, ToolResult, User
from hermes_core.parser.completion import (
    CALL_CLOSE,
    RESPONSE_CLOSE,
    RESPONSE_OPEN,
    StreamParser,
    read_arguments,
)
from hermes_core.parser.literals import python_calls, read_literal
from hermes_core.prompting.escaping import Escaper
from hermes_core.prompting.syntax import HermesCalls
from hermes_core.tools.failures import given_result
from hermes_core.wire.openai import HistoryBuilder, chat_message, text_of

_ROLES = {
    "human": "user",
    "gpt": "assistant",
    "function": "tool",
    "observation": "tool",
    "function_response": "tool",
    "ipython": "tool",
}
# How other formats begin a call in JSON, as in <TOOLCALL>[...] or <functioncall> {...}.
_CALL_MARK = re.compile(
    r"[<\[]\|?(?:(?:tool|function)_?calls?|python_tag)\|?[>\]]\s*+(?=[\[{])", re.I
)
_CLOSING_MARKS = re.compile(r"\s*+(?:(?:</\w+>|\[/\w+\]|<\|\w+\|>)\s*+)*+")


def read_history(turns: Sequence[JsonObject]) -> list[Message]:
    """Read the earlier messages that a caller gives."""
    try:
        if any(turn.get("role") in ("system", "developer") for turn in turns):
            raise ValueError("give a system message as the Agent's instructions")
        return read_transcript(turns)
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise UsageError(f"history must be a list of OpenAI messages: {error}") from error


def read_transcript(turns: Sequence[JsonObject]) -> list[Message]:
    """Read OpenAI messages or ShareGPT turns. Calls get new ids, as given ones may repeat."""
    history = HistoryBuilder(lambda call, text: given_result(call, json.loads(text)))
    unanswered: list[tuple[str | None, ToolCall]] = []  # each call's given id, and the call
    for turn in turns:
        role: str = turn.get("role") or turn["from"]
        role, text = _ROLES.get(role, role), text_of(turn.get("content") or turn.get("value"))
        if role in ("assistant", "function_call"):
            if role == "function_call":
                reply = Assistant("", _calls(_data(text)))
            else:
                reply = _reply(text, is_openai="role" in turn)
            unanswered = [*((None, call) for call in reply.calls), *_listed_calls(turn)]
            reply = Assistant(reply.content, tuple(call for _, call in unanswered))
            history.add_chat_message(chat_message(reply))
        elif role == "tool" or (role == "user" and text.lstrip().startswith(RESPONSE_OPEN)):
            given_id = turn.get("tool_call_id")
            for name, content in _results(text, len(unanswered), given_id):
                by_id = [call for its_id, call in unanswered if given_id and its_id == given_id]
                calls = by_id or [call for _, call in unanswered if name in (None, call.name)]
                if not calls:
                    raise ValueError("a result follows no call")
                unanswered = [each for each in unanswered if each[1] is not calls[0]]
                history.add_result(calls[0].id, json.dumps(content))
        else:
            history.add_text(role, text)
    return history.messages()


def _listed_calls(turn: JsonObject) -> Iterator[tuple[str | None, ToolCall]]:
    """The calls beside a reply's text, with their ids. `function_call` is OpenAI's older form."""
    for call in turn.get("tool_calls") or []:
        yield call.get("id"), _calls(call["function"])[0]
    if turn.get("function_call"):
        yield None, _calls(turn["function_call"])[0]


def _reply(text: str, *, is_openai: bool) -> Assistant:
    """Read the calls in a reply's text, in Python's spelling, Hermes's or another markup."""
    if re.fullmatch(r"\[\s*[A-Za-z_][\w .-]*\((\w+\s*=.*)?\)\s*\]", text.strip(), re.S):
        return Assistant("", _calls(python_calls(text)))
    (reader := StreamParser(opened=None)).feed(text)
    reply = reader.finish()[1].message
    if fault := next(filter(None, (call.fault for call in reply.calls)), None):
        if is_openai and CALL_CLOSE not in text:  # The text only mentions <tool_call>.
            return Assistant(text)
        raise ValueError(f"a call cannot be read: {fault}")
    if not reply.calls:
        with suppress(ValueError, LookupError, TypeError):
            return _with_marked_calls(reply.content)
    return reply


def _with_marked_calls(text: str) -> Assistant:
    """Read the calls that follow another format's mark."""
    prose, calls, position = "", list[ToolCall](), 0
    while mark := _CALL_MARK.search(text, position):
        given, end = read_literal(text, mark.end())
        calls += _calls(given)
        prose += text[position : mark.start()]
        closing = _CLOSING_MARKS.match(text, end)
        position = closing.end() if closing else end
    return Assistant((prose + text[position:]).strip(), tuple(calls))


def _calls(given: JsonObject | list[JsonObject]) -> tuple[ToolCall, ...]:
    given = given if isinstance(given, list) else [given]
    named = [(call["name"], call.get("arguments") or call.get("parameters")) for call in given]
    return tuple(ToolCall(name, read_arguments(arguments)) for name, arguments in named)


def _results(text: str, awaited: int, call_id: str | None) -> Iterator[tuple[str | None, Any]]:
    """Each result's tool name, if given, and its content. One list may answer all the calls."""
    bodies = re.findall(f"{RESPONSE_OPEN}(.*?){RESPONSE_CLOSE}", text, re.S)
    values = list(map(_data, bodies or [text]))
    is_a_list = not (bodies or call_id) and type(values[0]) is list and len(values[0]) == awaited
    key = "content" if bodies else "results"

    def is_wrapped(value: Any) -> bool:
        return isinstance(value, dict) and value.keys() == {"name", key}

    if is_a_list and (awaited > 1 or any(map(is_wrapped, values[0]))):
        values = values[0]
    for value in values:
        yield (value["name"], value[key]) if is_wrapped(value) else (None, value)


def _data(text: str) -> Any:
    with suppress(ValueError):
        (value,), end = read_literal(f"[{text}]")
        if end == len(text) + 2:
            return value
    return text.strip()


def as_sharegpt(messages: Sequence[Message], tools: Sequence[JsonObject]) -> JsonObject:
    syntax = HermesCalls(Escaper())

    def speaker(message: Message) -> str:
        return {User: "human", Assistant: "gpt"}.get(type(message), "tool")

    def spelled(message: Message) -> Iterator[str]:
        if isinstance(message, ToolResult):
            yield syntax.result(message)
        elif message.content:
            yield syntax.escape.text(message.content)
        if isinstance(message, Assistant):
            yield from map(syntax.call, message.calls)

    turns = [
        {"from": name, "value": "\n".join(text for message in run for text in spelled(message))}
        for name, run in groupby(messages, speaker)
    ]
    return {"conversations": turns, "tools": json.dumps(tools)}
