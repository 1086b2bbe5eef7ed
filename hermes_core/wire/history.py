"""Reading a conversation in OpenAI's form, for the server, `Agent.run` and examples alike."""

from collections import defaultdict, deque
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from itertools import count, groupby
from typing import Any

from hermes_core.messages import Assistant, JsonObject, Message, ToolCall, ToolResult, User, to_json
from hermes_core.parser.completion import read_arguments

Content = str | list[JsonObject] | None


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
