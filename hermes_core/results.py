"""How a turn ended: what `Agent.run` returns and `--json` prints."""

from dataclasses import asdict, dataclass
from operator import add
from typing import Any, Literal, Self

from hermes_core.messages import CallStatus, JsonObject, Rule, ToolResult

Status = Literal[
    "done", "needs_input", "max_depth", "loop", "narrated", "timeout", "interrupted", "error"
]
EXIT_CODES: dict[Status, int] = {
    "done": 0,
    "needs_input": 0,
    "max_depth": 0,
    "error": 1,
    "loop": 3,
    "narrated": 3,
    "timeout": 3,
    "interrupted": 130,
}


# Rows of old experiments may also hold retired kinds.
WarningKind = Literal[
    "error", "timeout", "fallback", "context", "truncated", "opening_failed",
    "no_answer", "narrated_call", "malformed_call", "no_successful_call", "write_not_done",
    "unsupported_claim", "unsupported_number", "unsupported_value", "doubtful_unit",
    "invalid_json", "removed_value", "repeated_item",
]  # fmt: skip


@dataclass(frozen=True)
class Usage:
    prompt_tokens: int = 0
    cached_tokens: int = 0
    completion_tokens: int = 0
    forward_passes: int = 0
    seconds: float = 0.0

    def __add__(self, other: Self) -> Self:
        return type(self)(*map(add, vars(self).values(), vars(other).values()))


@dataclass(frozen=True)
class TurnWarning:
    kind: WarningKind
    message: str


@dataclass(frozen=True)
class CallOutcome:
    name: str
    arguments: JsonObject
    status: CallStatus
    result: Any
    rule: Rule = ""  # the guard's rule that held the call back, if one did

    @classmethod
    def of(cls, result: ToolResult) -> Self:
        call = result.call
        return cls(call.name, call.arguments, result.status, result.content, result.rule)


@dataclass(frozen=True)
class Result:
    status: Status
    answer: str | None
    session_id: str
    calls: list[CallOutcome]
    warnings: list[TurnWarning]
    usage: Usage
    reads: int = 0  # calls of read-only tools that ran, whether or not they failed
    writes: int = 0  # the same, for tools that may write

    @property
    def exit_code(self) -> int:
        is_waiting = any(call.rule == "unconfirmed" for call in self.calls)
        return 4 if self.status == "needs_input" and is_waiting else EXIT_CODES[self.status]

    def to_dict(self) -> JsonObject:
        return asdict(self)
