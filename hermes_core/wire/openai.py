"""Writing and reading messages in the shapes of OpenAI's Chat Completions and Responses APIs."""

from collections import defaultdict, deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import count, groupby
from typing import Any

from hermes_core.files.wording import say
from hermes_core.messages import (
    Assistant,
    JsonObject,
    Message,
    System,
    ToolCall,
    ToolResult,
    User,
    to_json,
)
from hermes_core.parser.completion import read_arguments
from hermes_core.protocol import Constraint, Mode

TOOL_CHOICES: dict[Mode, str] = {"may_call": "auto", "must_call": "required", "no_call": "none"}
REASONING_EFFORTS = {True: "medium", False: "none"}
Content = str | list[JsonObject] | None


def tool_choice(constraint: Constraint, *, is_flat: bool) -> str | JsonObject:
    """The request's `tool_choice`. `is_flat` gives the Responses API's shape of it."""
    if constraint.mode != "must_call" or len(constraint.only_tools) != 1:
        return TOOL_CHOICES[constraint.mode]
    named = {"name": constraint.only_tools[0]}
    return {"type": "function"} | (named if is_flat else {"function": named})


def read_call(name: str, arguments: str) -> ToolCall:
    """A call from a server's reply. It gets a new id, since some servers reuse one for all."""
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
    """A message for Chat Completions. A result's content must be text already."""
    if isinstance(message, ToolResult):
        return {"role": "tool", "tool_call_id": message.call.id, "content": message.content}
    if isinstance(message, Assistant):
        calls = {"tool_calls": list(map(chat_call, message.calls))} if message.calls else {}
        return {"role": "assistant", "content": message.content, **calls}
    return {"role": "system" if isinstance(message, System) else "user", "content": message.content}


def response_items(message: Message) -> Iterator[JsonObject]:
    chat = chat_message(message)
    if isinstance(message, ToolResult):
        call_id, output = message.call.id, message.content
        yield {"type": "function_call_output", "call_id": call_id, "output": output}
    elif message.content or not isinstance(message, Assistant):
        yield {"type": "message", "role": chat["role"], "content": message.content}
    for call in chat.get("tool_calls", ()):
        yield {"type": "function_call", "call_id": call["id"], **call["function"]}


def as_openai(messages: Sequence[Message], tools: Sequence[JsonObject]) -> JsonObject:
    """A row of data for fine-tuning."""
    texts = [
        replace(m, content=to_json(m.payload)) if isinstance(m, ToolResult) else m for m in messages
    ]
    turns = [chat_message(message) | {"content": message.content or None} for message in texts]
    return {"messages": turns} | ({"tools": tools} if tools else {})


@dataclass
class _Reply:
    text: str = ""
    calls: list[ToolCall] = field(default_factory=list)


class HistoryBuilder:
    """Gathers messages, and pairs results with calls by id. Bad input raises ValueError.

    `read_result` makes a result from a call and the text that answers it.
    """

    def __init__(self, read_result: Callable[[ToolCall, str], ToolResult]) -> None:
        self.instructions: list[str] = []  # the system messages
        self._read_result = read_result
        self._entries: list[User | _Reply | tuple[int, ToolResult]] = []
        self._call_numbers = count()
        self._unanswered = defaultdict[str | None, deque[tuple[int, ToolCall]]](deque)

    def add_chat_message(self, message: JsonObject) -> None:
        """Add a message of the Chat Completions API."""
        if message["role"] == "tool":
            self.add_result(message.get("tool_call_id"), message.get("content"))
        else:
            self.add_text(message["role"], message.get("content"))
        for call in message.get("tool_calls") or []:
            self.add_call(call["id"], call["function"]["name"], call["function"].get("arguments"))

    def add_text(self, role: str, content: Content) -> None:
        if role in ("system", "developer"):
            self.instructions.append(text_of(content))
        elif role == "user":
            self._entries.append(User(text_of(content)))
        elif role == "assistant":
            self._entries.append(_Reply(text_of(content)))
        else:
            raise ValueError(f"the role {role!r} is not supported")

    def add_call(self, call_id: str, name: str, arguments: Any) -> None:
        try:
            call = ToolCall(name, read_arguments(arguments), call_id)
        except ValueError as error:  # Another model may have written it, and been told so.
            text = f'{{"name": {to_json(name)}, "arguments": {arguments}}}'
            call = replace(ToolCall.unreadable(text, str(error)), id=call_id)
        if not (self._entries and isinstance(reply := self._entries[-1], _Reply)):
            self._entries.append(reply := _Reply())
        reply.calls.append(call)
        self._unanswered[call_id].append((next(self._call_numbers), call))

    def add_result(self, call_id: str | None, content: Content) -> None:
        if not self._unanswered[call_id]:
            raise ValueError(f"no earlier call awaits the result {call_id!r}")
        number, call = self._unanswered[call_id].popleft()
        self._entries.append((number, self._read_result(call, text_of(content))))

    def messages(self) -> list[Message]:
        messages: list[Message] = []
        run: Any
        for kind, run in groupby(self._entries, type):
            if kind is _Reply:
                messages += [Assistant(reply.text, tuple(reply.calls)) for reply in run]
            elif kind is User:
                messages += run
            else:  # The model pairs results with calls by position, and clients send any order.
                messages += [result for _, result in sorted(run)]
        return messages


def text_of(content: Content) -> str:
    if not isinstance(content, list):
        return content or ""
    texts = [part.get("text", part.get("refusal")) for part in content]
    for part, text in zip(content, texts, strict=True):
        if not isinstance(text, str):
            raise ValueError(f"only text is supported, not {part.get('type')!r}")
    return "\n".join(map(str, texts))
