"""The narrow interface between the loop, a model's format and whatever runs the model."""

from collections.abc import Collection, Generator, Sequence
from dataclasses import dataclass, field, replace
from datetime import date
from typing import Literal, Protocol, Self, TypedDict

from hermes_core.cancel import Cancel
from hermes_core.events import ModelSwitched, TextDelta
from hermes_core.messages import Assistant, JsonObject, Message, System, ToolCall, User, is_query
from hermes_core.results import Usage

Mode = Literal["may_call", "must_call", "no_call"]


@dataclass(frozen=True)
class Constraint:
    """What a reply may be. With a `json_schema`, its text is one value that fits the schema."""

    mode: Mode = "may_call"
    json_schema: JsonObject | None = None
    only_tools: tuple[str, ...] = ()  # If there are any, no other may be called.
    parallel_calls: bool = True
    enforced: bool = True
    prose_only: bool = False  # An answer may not open with a brace, as an untagged call does.

    def allows(self, tool: str) -> bool:
        return not self.only_tools or tool in self.only_tools


@dataclass(frozen=True)
class Sampling:
    max_new_tokens: int = 1500
    temperature: float = 0.0
    top_p: float = 1.0
    seed: int | None = None
    think: bool | None = None  # None leaves it to a server
    think_tokens: int | None = None

    @property
    def reasoning_budget(self) -> int:
        """Unless told otherwise, half of the reply is kept for the calls or the answer."""
        return self.max_new_tokens // 2 if self.think_tokens is None else self.think_tokens


@dataclass(frozen=True)
class Request:
    """The first `static_messages` hold no query or result, and may be cached on disk."""

    format: "Format"
    messages: Sequence[Message]
    tools: Sequence[JsonObject] = ()
    constraint: Constraint = field(default_factory=Constraint)
    sampling: Sampling = field(default_factory=Sampling)
    static_messages: int = 0
    cancel: Cancel = field(default_factory=Cancel)
    examples: Sequence[str] = ()  # the queries of those among the messages, for a report
    example_messages: Sequence[Sequence[Message]] = ()  # each one's, in whatever style it is shown
    instructions: str = ""  # the system prompt without its tools and examples
    later_tools: Sequence[JsonObject] = ()  # told of in messages, so that the opening stays
    is_measured: bool = False  # A setting that the server cannot honour is then an error.

    def followed_by(self, conversation: Sequence[Message], instructions: str = "") -> Self:
        """The request with more messages. A caller's `instructions` follow the system prompt."""
        own = [System(self.format.escaped(User(instructions)).content)] if instructions else []
        messages = [*self.messages[:1], *own, *self.messages[1:], *conversation]
        return replace(self, messages=messages)

    @property
    def callable_tools(self) -> list[JsonObject]:
        """None, if the reply is to be a JSON value and nothing else."""
        if self.constraint.mode == "no_call" and self.constraint.json_schema is not None:
            return []
        return [*self.tools, *self.later_tools]


@dataclass(frozen=True)
class Reply:
    """The message holds every call that the model wrote, readable or not."""

    message: Assistant
    untagged_call: str | None = None  # the tool's name, if a call was written as plain text
    has_declined: bool = False  # It wrote an empty list of calls.
    out_of_tokens: bool = False


class Reader(Protocol):
    """Follows one reply as it is written."""

    @property
    def reasoning_closer(self) -> str | None:
        """The tag that would end the reasoning, while the model is reasoning."""

    def feed(self, chunk: str) -> list[TextDelta]: ...

    def finish(self) -> tuple[list[TextDelta], Reply]: ...


class ChatTurn(TypedDict):
    role: str
    content: str


class Format(Protocol):
    """How a model reads and writes a conversation."""

    @property
    def call_opening(self) -> str: ...

    def render(self, request: Request) -> str:
        """The exact prompt, for a model whose template is at hand."""

    def static_text(self, request: Request) -> str:
        """As much of the prompt's start as the static messages decide."""

    def turns(self, messages: Sequence[Message]) -> list[ChatTurn]:
        """Plain chat turns, for a server that applies its own template."""

    def escaped(self, message: Message) -> Message:
        """A message for a server that also spells the calls itself."""

    def grammar(self, request: Request) -> str: ...

    def reader(self, tools: Sequence[JsonObject] = ()) -> Reader:
        """In some syntaxes, only a tool's schema tells the type of a value."""


class ChatTemplate(Protocol):
    """A Jinja chat template, with the tokenizer's special tokens bound."""

    name: str
    source: str
    own_source: str  # of the template that came with the model, whichever is in use
    control_tokens: Collection[str]

    def __call__(
        self,
        turns: Sequence[ChatTurn],
        tools: Sequence[JsonObject],
        *,
        think: bool,
        today: date | None = None,
    ) -> str:
        """The turns, and the invitation to reply. Raises UsageError if the template refuses."""


@dataclass(frozen=True)
class OutOfTokens:
    """The reply was cut, at the token limit or because it kept repeating."""


# Usage comes in increments, so that a reply that is broken off is still counted.
# After ModelSwitched the reply starts again. A TextDelta is reasoning that a server sent apart.
Piece = str | TextDelta | ToolCall | OutOfTokens | Usage | ModelSwitched


class Backend(Protocol):
    model_name: str
    description: str  # the model, where it runs and in what precision
    template: ChatTemplate | None  # A server keeps its own to itself.
    max_context: int | None  # the model's own limit, where that is known
    identity: str | None  # changes with the weights; unknown for a server

    def render(self, request: Request) -> str:
        """The exact prompt. Like `count_tokens`, it needs no weights."""

    def count_tokens(self, request: Request) -> int: ...

    def load(self) -> None:
        """Do the slow preparation, once, before a turn's clock starts."""

    def generate(self, request: Request) -> Generator[Piece, None, None]: ...


class BackendWrapper:
    """Passes everything on to another backend. A subclass adds its own `generate`."""

    def __init__(self, backend: Backend) -> None:
        self._backend, self.template = backend, backend.template
        self.model_name, self.description = backend.model_name, backend.description
        self.render, self.count_tokens = backend.render, backend.count_tokens
        self.max_context = backend.max_context
        self.load, self.identity = backend.load, backend.identity


@dataclass(frozen=True)
class Job:
    prompt: str
    static_text: str  # the start of the prompt, as far as it may be kept on disk
    grammar: str | None
    likely_opening: str
    sampling: Sampling
    reader: Reader  # tells when the model is reasoning

    @classmethod
    def of(cls, request: Request) -> Self:
        chat = request.format
        # A query most often gets a call, and a result gets an answer.
        may_call = request.tools and request.constraint.mode == "may_call"
        return cls(
            chat.render(request),
            chat.static_text(request) if request.static_messages else "",
            chat.grammar(request) if request.constraint.enforced else None,
            chat.call_opening if may_call and is_query(request.messages[-1]) else "",
            request.sampling,
            chat.reader(request.callable_tools),
        )
