"""The narrow interface between the loop and whatever runs the model."""

from collections.abc import Generator, Sequence
from dataclasses import dataclass, field
from typing import Literal, Protocol

from hermes_core.cancel import Cancel
from hermes_core.events import ModelSwitched
from hermes_core.messages import JsonObject, Message, ToolCall
from hermes_core.prompting.dialect import Dialect
from hermes_core.prompting.escaping import Escaper
from hermes_core.results import Usage

Mode = Literal["may_call", "must_call", "no_call"]


@dataclass(frozen=True)
class Constraint:
    """What a reply may be. With a `json_schema`, its text is one value that fits the schema."""

    mode: Mode = "may_call"
    json_schema: JsonObject | None = None
    only_tool: str | None = None
    parallel_calls: bool = True
    enforced: bool = True


@dataclass(frozen=True)
class Sampling:
    max_new_tokens: int = 1500
    temperature: float = 0.0
    top_p: float = 1.0
    seed: int | None = None


@dataclass(frozen=True)
class Request:
    """The first `static_messages` hold no query or result, and may be cached on disk."""

    messages: Sequence[Message]
    tools: Sequence[JsonObject] = ()
    constraint: Constraint = field(default_factory=Constraint)
    sampling: Sampling = field(default_factory=Sampling)
    dialect: Dialect = field(default_factory=Dialect)
    static_messages: int = 0
    cancel: Cancel = field(default_factory=Cancel)


@dataclass(frozen=True)
class UnreadableCall:
    """A server's structured call whose arguments are not a JSON object."""

    fault: str


@dataclass(frozen=True)
class OutOfTokens:
    """The reply was cut, at the token limit or in a rut."""


# Usage comes in increments, so that a reply that is broken off is still counted.
# After ModelSwitched the reply starts again.
Piece = str | ToolCall | UnreadableCall | OutOfTokens | Usage | ModelSwitched


class Backend(Protocol):
    model_name: str
    description: str  # the model, where it runs and in what precision
    escape: Escaper

    def render(self, request: Request) -> str:
        """The exact prompt. Like `count_tokens`, it needs no weights."""

    def count_tokens(self, request: Request) -> int: ...

    def load(self) -> None:
        """Do the slow preparation, once, before a turn's clock starts."""

    def generate(self, request: Request) -> Generator[Piece, None, None]: ...
