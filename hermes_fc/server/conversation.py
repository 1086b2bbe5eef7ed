"""A client's history as our messages, in time that is linear in its length."""

import re
from collections import defaultdict, deque
from dataclasses import dataclass, field, replace
from itertools import count, groupby
from typing import Any

from hermes_core.errors import UsageError
from hermes_core.messages import Assistant, JsonObject, Message, ToolCall, ToolResult, User, to_json
from hermes_core.parser.completion import read_arguments
from hermes_core.parser.literals import json_or_text

Content = str | list[JsonObject] | None
# The protocol has no mark for a call that failed. This is how clients and their tools word one.
_FAILURE = re.compile(
    r"\A(\w*error:|an error occurred|error (executing|calling))|fix the errors and try again\.\Z",
    re.I,
)


class BadRequestError(UsageError):
    def __init__(self, parameter: str, cause: str, code: str | None = None) -> None:
        super().__init__(f"{parameter}: {cause}")
        self.parameter, self.code = parameter, code


@dataclass
class _Reply:
    text: str = ""
    calls: list[ToolCall] = field(default_factory=list)


class Conversation:
    def __init__(self, parameter: str, instructions: str = "") -> None:
        self.parameter, self.instructions = parameter, [instructions]
        self._said: list[User | _Reply | tuple[int, ToolResult]] = []
        self._numbers = count()
        self._unanswered = defaultdict[str | None, deque[tuple[int, ToolCall]]](deque)

    def say(self, role: str, content: Content) -> None:
        if role in ("system", "developer"):
            self.instructions.append(self._text(content))
        elif role in ("user", "assistant"):
            self._said.append((User if role == "user" else _Reply)(self._text(content)))
        else:
            raise BadRequestError(self.parameter, f"the role {role!r} is not supported")

    def call(self, call_id: str, name: str, arguments: Any) -> None:
        try:
            call = ToolCall(name, read_arguments(arguments), call_id)
        except ValueError as error:  # Another model may have written it, and been told so.
            text = f'{{"name": {to_json(name)}, "arguments": {arguments}}}'
            call = replace(ToolCall.unreadable(text, str(error)), id=call_id)
        if not (self._said and isinstance(reply := self._said[-1], _Reply)):
            self._said.append(reply := _Reply())
        reply.calls.append(call)
        self._unanswered[call_id].append((next(self._numbers), call))

    def answer(self, call_id: str | None, content: Content) -> None:
        if not self._unanswered[call_id]:
            raise BadRequestError(self.parameter, f"no earlier call awaits the result {call_id!r}")
        number, call = self._unanswered[call_id].popleft()
        self._said.append((number, _result(call, self._text(content))))

    def messages(self) -> list[Message]:
        messages: list[Message] = []
        run: Any
        for kind, run in groupby(self._said, type):
            if kind is _Reply:
                messages += [Assistant(reply.text, tuple(reply.calls)) for reply in run]
            elif kind is User:
                messages += run
            else:  # The model pairs results with calls by position, and clients send any order.
                messages += [result for _, result in sorted(run)]
        return messages

    def _text(self, content: Content) -> str:
        if not isinstance(content, list):
            return content or ""
        texts = [part.get("text", part.get("refusal")) for part in content]
        for part, text in zip(content, texts, strict=True):
            if not isinstance(text, str):
                kind = part.get("type")
                raise BadRequestError(self.parameter, f"only text is supported, not {kind!r}")
        return "\n".join(map(str, texts))


def _result(call: ToolCall, text: str) -> ToolResult:
    result = ToolResult.returned(call, json_or_text(text))
    return replace(result, status="error") if _FAILURE.search(text) else result
