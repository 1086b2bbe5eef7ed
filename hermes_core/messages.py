"""The one message shape. OpenAI, Anthropic and ChatML forms exist only at the edges."""

import json
import re
import secrets
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import groupby, takewhile
from typing import Any, Literal, Self, TypeGuard, cast

JsonObject = dict[str, Any]
CallStatus = Literal["ok", "error", "invalid", "denied", "timeout", "interrupted"]
# Why the runner or the user kept a call from running, or its result from the model.
Rule = Literal[
    "", "untraced", "unconfirmed", "refused_by_user", "already_run", "after_failure", "hook_failed"
]
# Where the guard found a value of a call.
Source = Literal[
    "user", "result", "system", "schema", "convention", "prose", "example_fact", "nowhere"
]
_UNREADABLE = "_unreadable"
# Why the runner added a message. A user's own has no kind, and old records may hold retired ones.
MessageKind = Literal[
    "", "opening", "more_tools", "question", "confirmed", "unanswered", "answer_now",
    "invalid", "empty", "narrated", "narrated_read", "repeated",
    "advice", "ask_for_it", "back_to_goal", "call_again", "declined", "go_on_with_it",
    "look_around", "look_further", "miscopied", "second_look", "stopped_short",
]  # fmt: skip


def to_json(value: Any) -> str:
    """JSON as the model reads and writes it: one line, non-ASCII text unescaped."""
    return json.dumps(value, ensure_ascii=False)


def leaves(value: Any, path: str = "") -> Iterator[tuple[str, Any]]:
    """Each text and number in some data, with its path, such as items[0].sku."""
    if isinstance(value, dict):
        for key, item in value.items():
            yield from leaves(item, f"{path}.{key}" if path else key)
    elif isinstance(value, list):
        for number, item in enumerate(value):
            yield from leaves(item, f"{path}[{number}]")
    elif type(value) in (int, float) or (isinstance(value, str) and value.strip()):
        yield path, value


def field_name(path: str) -> str:
    """The last key of a path: sku, for items[0].sku."""
    return re.sub(r"\[\d+\]", "", path).rpartition(".")[2]


@dataclass(frozen=True)
class ToolCall:
    name: str
    arguments: JsonObject
    id: str = field(default_factory=lambda: f"call_{secrets.token_hex(8)}", compare=False)
    sources: dict[str, Source] = field(default_factory=dict, compare=False)  # by each value's path
    # For `approve`: why the guard doubts the call, the record that holds each value by its path,
    # and whether the user has replied yes to this call.
    doubt: str = field(default="", compare=False)
    records: dict[str, Any] = field(default_factory=dict, compare=False)
    is_confirmed: bool = field(default=False, compare=False)

    @classmethod
    def unreadable(cls, text: str, fault: str) -> Self:
        """A stand-in for a call that could not be parsed, so that it too gets a result."""
        text = text.encode(errors="backslashreplace").decode()
        return cls(_UNREADABLE, {"text": text, "fault": fault})

    @property
    def untraced(self) -> list[str]:
        """The paths of the values that the model may have invented."""
        sources = self.sources.items()
        return [path for path, source in sources if source in ("example_fact", "nowhere")]

    @property
    def fault(self) -> str | None:
        """Why the call could not be read, if it could not."""
        shape = {key: type(value) for key, value in self.arguments.items()}
        is_unreadable = self.name == _UNREADABLE and shape == {"text": str, "fault": str}
        return self.arguments["fault"] if is_unreadable else None


@dataclass(frozen=True)
class System:
    """Trusted text: whoever fills a value into it escapes that value first."""

    content: str


@dataclass(frozen=True)
class User:
    """The user's query or, with `by_runner`, something that the runner says and its `kind`."""

    content: str
    by_runner: bool = False
    kind: MessageKind = ""


@dataclass(frozen=True)
class Assistant:
    content: str = ""
    calls: tuple[ToolCall, ...] = ()
    reasoning: str = ""
    by_runner: bool = False
    kind: MessageKind = ""


@dataclass(frozen=True)
class ToolResult:
    """What came of one call. Unless the status is ok, the content is the error's text."""

    call: ToolCall
    content: Any
    status: CallStatus = "ok"
    seconds: float = field(default=0.0, compare=False)
    # If ok, tells the model that it is empty. If not, the guard's doubt or the user's reason.
    note: str = ""
    rule: Rule = ""
    may_write: bool | None = field(default=None, compare=False)  # None if no tool was reached

    @property
    def failed_or_empty(self) -> bool:
        """Whether the call failed, was held back or found nothing."""
        if self.status == "ok":
            return is_empty(self.content)
        return self.status in ("error", "invalid") and self.rule != "already_run"

    @property
    def payload(self) -> Any:
        """The content as the model is shown it."""
        if self.status != "ok":
            return {"error": self.content}
        return {"result": self.content, "note": self.note} if self.note else self.content


def is_empty(content: Any) -> bool:
    """Whether a result found nothing, as with [] or {"total": 0, "items": []}."""
    if isinstance(content, dict):
        lists = [value for value in content.values() if isinstance(value, list | dict)]
        return not content or (bool(lists) and not any(content.values()))
    return content == [] or (isinstance(content, str) and not content.strip())


Message = System | User | Assistant | ToolResult


def is_query(message: Message) -> TypeGuard[User]:
    """Whether this is the user's own message, which starts a turn."""
    return isinstance(message, User) and not message.by_runner


def last_query(messages: Sequence[Message]) -> str:
    return next((m.content for m in reversed(messages) if is_query(m)), "")


def rounds_of_turn(messages: Sequence[Message]) -> list[list[ToolResult]]:
    """The results since the last query, grouped by the reply that made their calls."""
    turn = [*takewhile(lambda message: not is_query(message), reversed(messages))][::-1]
    runs = groupby(turn, lambda message: isinstance(message, ToolResult))
    return [cast(list[ToolResult], list(run)) for is_result, run in runs if is_result]


def results_of_turn(messages: Sequence[Message]) -> list[ToolResult]:
    return [result for results in rounds_of_turn(messages) for result in results]
