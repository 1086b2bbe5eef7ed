"""What the runner says to a model, and which of it --assist allows."""

from dataclasses import dataclass, field
from typing import Self

from hermes_core.messages import MessageKind
from hermes_core.protocol import Constraint
from hermes_core.settings import Assist

_REPAIRS = ("empty", "narrated", "repeated")


@dataclass(frozen=True)
class Nudge:
    """A message for the model, and the constraint on its next reply."""

    kind: MessageKind
    text: str
    constraint: Constraint = field(default_factory=Constraint)
    cause: str = ""  # for the user: what is wrong with the last reply

    @classmethod
    def invalid(cls, cause: str, text: str, constraint: Constraint) -> Self:
        """The nudge for a reply that breaks its constraint or a schema."""
        return cls("invalid", text, constraint, cause)


def allows(level: Assist, kind: MessageKind) -> bool:
    """Whether --assist lets the runner say a message of this kind."""
    return level == "coach" or kind == "invalid" or (level == "repair" and kind in _REPAIRS)
