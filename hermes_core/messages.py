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
Source = Literal[
    "user", "result", "system", "schema", "convention", "prose", "example_fact", "nowhere"
]
_UNREADABLE = "_unreadable"
_ERROR_LINE = re.compile(r"(?:[A-Z]\w* error|\w*Error): .*")  # as in "Database error: ..."
_ERROR_FIELDS = {"error", "message", "detail", "status", "code", "status_code"}
SECOND_LOOK = "second_look"  # the kind of a question to the model, and of its yes or no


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
    doubt: str = field(default="", compare=False)  # why the guard asks for approval, if it does

    @classmethod
    def unreadable(cls, text: str, fault: str) -> Self:
        """Stands for a call that could not be read, so that it too is recorded and answered."""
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
    kind: str = ""


@dataclass(frozen=True)
class Assistant:
    content: str = ""
    calls: tuple[ToolCall, ...] = ()
    reasoning: str = ""
    by_runner: bool = False
    kind: str = ""


@dataclass(frozen=True)
class ToolResult:
    """What came of one call. Unless the status is ok, the content is the error's text."""

    call: ToolCall
    content: Any
    status: CallStatus = "ok"
    seconds: float = field(default=0.0, compare=False)
    note: str = ""  # what the model is told beside the content, such as that it is empty
    rule: str = ""  # the guard's rule that held the call back, if one did

    @classmethod
    def returned(cls, call: ToolCall, content: Any, seconds: float = 0.0) -> Self:
        """Many tools return an error rather than raise it. One that comes with data is data."""
        match content:
            case {"error": str(error)} if error and len(content) == 1:
                return cls(call, error, "error", seconds)
            case str() if _ERROR_LINE.fullmatch(content):
                return cls(call, content, "error", seconds)
            case dict() if _is_only_an_error(content):
                return cls(call, to_json(content), "error", seconds)
        return cls(call, content, "ok", seconds)

    @property
    def came_to_nothing(self) -> bool:
        """Whether the call failed, was held back or found nothing."""
        return self.status in ("error", "invalid") or (self.status == "ok" and bool(self.note))

    @property
    def payload(self) -> Any:
        """The content as the model is shown it."""
        if self.status != "ok":
            return {"error": self.content}
        return {"result": self.content, "note": self.note} if self.note else self.content


def _is_only_an_error(fields: JsonObject) -> bool:
    if any(value for name, value in fields.items() if name not in _ERROR_FIELDS):
        return False
    has_an_error = fields.get("error") and type(fields["error"]) is not float  # a margin
    return bool(has_an_error) or fields.get("success") is False or fields.get("status") == "error"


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
