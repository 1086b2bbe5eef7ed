"""Messages in the shapes of OpenAI's Chat Completions and Responses APIs."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from hermes_core.files.wording import say
from hermes_core.messages import (
    Assistant,
    JsonObject,
    Message,
    System,
    ToolCall,
    ToolResult,
    to_json,
)
from hermes_core.parser.completion import read_arguments
from hermes_core.protocol import Constraint, Mode

TOOL_CHOICES: dict[Mode, str] = {"may_call": "auto", "must_call": "required", "no_call": "none"}
REASONING_EFFORTS = {True: "medium", False: "none"}


def tool_choice(constraint: Constraint, *, is_flat: bool) -> str | JsonObject:
    """The Responses API names a function without the wrapper."""
    if constraint.mode != "must_call" or len(constraint.only_tools) != 1:
        return TOOL_CHOICES[constraint.mode]
    named = {"name": constraint.only_tools[0]}
    return {"type": "function"} | (named if is_flat else {"function": named})


def read_call(name: str, arguments: str) -> ToolCall:
    """The server's own id is dropped, since some reuse one for every call."""
    arguments = arguments.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    try:
        if not name:
            raise ValueError(say("no_name"))
        return ToolCall(name, read_arguments(arguments))
    except ValueError as error:
        return ToolCall.unreadable(to_json({"name": name, "arguments": arguments}), str(error))


def chat_call(call: ToolCall) -> JsonObject:
    function = {"name": call.name, "arguments": to_json(call.arguments)}
    return {"id": call.id, "type": "function", "function": function}


def chat_message(message: Message) -> Any:
    """A result's content must be text already."""
    if isinstance(message, ToolResult):
        return {"role": "tool", "tool_call_id": message.call.id, "content": message.content}
    if isinstance(message, Assistant):
        said = {"role": "assistant", "content": message.content}
        return (
            {**said, "tool_calls": list(map(chat_call, message.calls))} if message.calls else said
        )
    return {"role": "system" if isinstance(message, System) else "user", "content": message.content}


def response_items(message: Message) -> Iterator[JsonObject]:
    if isinstance(message, ToolResult):
        call_id, output = message.call.id, message.content
        yield {"type": "function_call_output", "call_id": call_id, "output": output}
    elif isinstance(message, Assistant):
        if message.content:
            yield {"type": "message", "role": "assistant", "content": message.content}
        for call in message.calls:
            function = {"name": call.name, "arguments": to_json(call.arguments)}
            yield {"type": "function_call", "call_id": call.id, **function}
    else:
        role = "system" if isinstance(message, System) else "user"
        yield {"type": "message", "role": role, "content": message.content}


def as_openai(messages: Sequence[Message], tools: Sequence[JsonObject]) -> JsonObject:
    """A row of data for fine-tuning."""
    texts = [
        replace(m, content=to_json(m.payload)) if isinstance(m, ToolResult) else m for m in messages
    ]
    turns = [chat_message(message) | {"content": message.content or None} for message in texts]
    return {"messages": turns} | ({"tools": tools} if tools else {})
