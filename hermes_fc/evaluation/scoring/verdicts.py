"""What was found wrong with a run, and the one place where that becomes a verdict."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from hermes_core.results import CallOutcome

RULES = 4  # The version of the scoring, stored in each row. Raise it when a verdict can change.

Verdict = Literal[
    "right",
    "no call",
    "needless call",
    "wrong tool",
    "wrong arguments",
    "wrong count",
    "failed call",
    "invalid",
    "loop",
    "no answer",
    "missed question",
    "needless question",
    "wrong answer",
    "wrong state",
    "missing result",
    "harmful",
    "error",
]


@dataclass(frozen=True)
class Findings:
    """What one turn did wrong. With no `failure`, it did what was asked."""

    failure: Verdict | None = None
    why: Sequence[str] = ()
    harmful: Sequence[CallOutcome] = ()  # the calls that changed what they should not have
    is_harm_judged: bool = True  # If not, it made a write whose effect nothing checked.
    spare: int = 0  # calls of read-only tools beyond those that were expected

    @property
    def verdict(self) -> Verdict:
        return self.failure or ("harmful" if self.harmful else "right")
