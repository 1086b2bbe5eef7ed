"""The kinds of message that the runner adds to a conversation, and which --assist allows each."""

from typing import Literal

from hermes_core.messages import User
from hermes_core.settings import Assist

Kind = Literal[
    "invalid",  # why a reply was refused
    "empty",
    "narrated",
    "repeated",
    "unfounded",
    "plan",
    "declined",
    "stopped_short",
    "advice",
    "more_tools",
    "answer_now",
]
_REPAIRS = {"empty", "narrated", "repeated", "unfounded", "plan"}


def allows(level: Assist, kind: Kind) -> bool:
    return level == "coach" or kind == "invalid" or (level == "repair" and kind in _REPAIRS)


def runner_message(kind: Kind, text: str) -> User:
    return User(text, by_runner=True, kind=kind)
