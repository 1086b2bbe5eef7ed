"""Saved conversations: reading OpenAI messages or ShareGPT turns, and writing the latter."""

import json
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import groupby
from typing import Any

from hermes_core.errors import UsageError
from hermes_core.messages import Assistant, JsonObject, Message, ToolCall, ToolResult, User
from hermes_core.parser.completion import (
    CALL_CLOSE,
    CALL_OPEN,
    RESPONSE_CLOSE,
    RESPONSE_OPEN,
    read_arguments,
)
from hermes_core.parser.literals import python_calls, read_literal
from hermes_core.parser.streaming import StreamParser
from hermes_core.prompting.escaping import Escaper

_ROLES = {
    "human": "user",
    "gpt": "assistant",
    "function": "tool",
    "developer": "system",
    "observation": "tool",
    "function_response": "tool",
    "ipython": "tool",
}
# How other formats begin a call in JSON, as in <TOOLCALL>[...] or <functioncall> {...}.
_CALL_MARK = re.compile(
    r"[<\[]\|?(?:(?:tool|function)_?calls?|python_tag)\|?[>\]]\s*+(?=[\[{])", re.I
)
_CLOSING_MARKS = re.compile(r"\s*+(?:(?:</\w+>|\[/\w+\]|<\|\w+\|>)\s*+)*+")


def read_transcript(turns: Sequence[JsonObject]) -> list[Message]:
    """Either form, without its system prompt."""
    messages: list[Message] = []
    unanswered: list[ToolCall] = []
    for turn in turns:
        role = turn.get("role") or turn["from"]
        role, text = _ROLES.get(role, role), turn.get("content") or turn.get("value") or ""
        if isinstance(text, list):
            text = "".join(part["text"] for part in text)
        if role == "function_call":
            given = _data(text)
            messages.append(
                reply := Assistant("", _calls(given if type(given) is list else [given]))
            )
            unanswered = list(reply.calls)
        elif role == "assistant":
            listed = (turn.get("tool_calls") or []) if "role" in turn else None
            if older_form := turn.get("function_call"):
                listed = [*(listed or []), {"function": older_form}]
            messages.append(reply := _reply(text, listed))
            unanswered = list(reply.calls)
        elif role == "tool" or (role == "user" and text.lstrip().startswith(RESPONSE_OPEN)):
            for name, content in _results(text, len(unanswered), turn.get("tool_call_id")):
                named = [c for c in unanswered if c.id == turn.get("tool_call_id")]
                if not (calls := named or [c for c in unanswered if name in (None, c.name)]):
                    raise ValueError("a result follows no call")
                unanswered = [call for call in unanswered if call is not calls[0]]
                messages.append(ToolResult.returned(calls[0], content))
        elif role == "user":
            messages.append(User(text))
        elif role != "system":
            raise ValueError(f"the role {role} is not known")
    return messages


def read_history(turns: Sequence[JsonObject]) -> list[Message]:
    """A caller's earlier messages. Calls get new ids, since those of others may repeat."""
    try:
        if any(turn.get("role") in ("system", "developer") for turn in turns):
            raise ValueError("give a system message as the Agent's instructions")
        messages = read_transcript(turns)
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise UsageError(f"history must be a list of OpenAI messages: {error}") from error
    made = [call for m in messages if isinstance(m, Assistant) for call in m.calls]
    new = {id(call): ToolCall(call.name, call.arguments) for call in made}

    def renewed(message: Message) -> Message:
        if isinstance(message, Assistant):
            return replace(message, calls=tuple(new[id(call)] for call in message.calls))
        if isinstance(message, ToolResult):
            return replace(message, call=new[id(message.call)])
        return message

    return list(map(renewed, messages))


def _reply(text: str, listed: list[JsonObject] | None) -> Assistant:
    """`listed` is None in the form whose calls are all in the text."""
    if re.fullmatch(r"\[\s*[A-Za-z_][\w .-]*\((\w+\s*=.*)?\)\s*\]", text.strip(), re.S):
        return Assistant("", _calls(python_calls(text)))
    (reader := StreamParser(opened=None)).feed(text)
    reply = reader.finish()[1].message
    if fault := next(filter(None, (call.fault for call in reply.calls)), None):
        if listed is None or CALL_CLOSE in text:
            raise ValueError(f"a call cannot be read: {fault}")
        reply = Assistant(text)  # It only speaks of the tag.
    if not reply.calls:
        with suppress(ValueError, LookupError, TypeError):
            reply = _with_marked_calls(reply.content)
    calls = list(reply.calls)
    for call in listed or ():
        name, given = call["function"]["name"], call["function"].get("arguments") or {}
        arguments = read_arguments(given) if isinstance(given, str) else given
        calls.append(ToolCall(name, arguments, call.get("id", "")))
    return Assistant(reply.content, tuple(calls))


def _with_marked_calls(text: str) -> Assistant:
    """Read the calls that follow another format's mark."""
    prose, calls, position = "", list[ToolCall](), 0
    while mark := _CALL_MARK.search(text, position):
        given, end = read_literal(text, mark.end())
        calls += _calls(given if isinstance(given, list) else [given])
        prose += text[position : mark.start()]
        closing = _CLOSING_MARKS.match(text, end)
        position = closing.end() if closing else end
    return Assistant((prose + text[position:]).strip(), tuple(calls))


def _calls(given: list[JsonObject]) -> tuple[ToolCall, ...]:
    named = [(call["name"], call.get("arguments") or call.get("parameters")) for call in given]
    return tuple(ToolCall(name, read_arguments(arguments)) for name, arguments in named)


def _results(text: str, awaited: int, call_id: str | None) -> Iterator[tuple[str | None, Any]]:
    """Each with its tool's name, if it is given. One list may hold the results of all calls."""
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
    escape = Escaper(())

    def speaker(message: Message) -> str:
        return {User: "human", Assistant: "gpt"}.get(type(message), "tool")

    def spelled(message: Message) -> Iterator[str]:
        if isinstance(message, ToolResult):
            body = escape.json({"name": message.call.name, "content": message.payload})
            yield f"{RESPONSE_OPEN}\n{body}\n{RESPONSE_CLOSE}"
        elif message.content:
            yield escape.text(message.content)
        for call in message.calls if isinstance(message, Assistant) else ():
            body = escape.json({"name": call.name, "arguments": call.arguments})
            yield f"{CALL_OPEN}\n{body}\n{CALL_CLOSE}"

    turns = [
        {"from": name, "value": "\n".join(text for message in run for text in spelled(message))}
        for name, run in groupby(messages, speaker)
    ]
    return {"conversations": turns, "tools": json.dumps(tools)}
