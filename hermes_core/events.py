"""What the loop tells its subscribers: the console, the record and library callers."""

from collections.abc import Callable
from dataclasses import dataclass

from hermes_core.messages import Message, ToolCall
from hermes_core.results import Result, Usage


@dataclass(frozen=True)
class Notice:
    """Something for the user to know that is no part of the conversation."""

    text: str
    is_warning: bool = False


@dataclass(frozen=True)
class ModelSwitched:
    """The backend gave way to its fallback."""

    to: str
    cause: str


@dataclass(frozen=True)
class TextDelta:
    text: str
    is_reasoning: bool = False


@dataclass(frozen=True)
class MessageAdded:
    message: Message


@dataclass(frozen=True)
class CallStarted:
    call: ToolCall


@dataclass(frozen=True)
class TurnEnded:
    result: Result


Event = Notice | ModelSwitched | TextDelta | Usage | MessageAdded | CallStarted | TurnEnded
Listener = Callable[[Event], None]


def ignore(event: Event) -> None:
    """The listener for callers who want no events."""
