"""Asking again, with the reason, when a reply will not do. Both scripts and the server use it."""

from collections import Counter
from collections.abc import Callable
from typing import Protocol

from hermes_core.assist.levels import Kind
from hermes_core.assist.objections import Objection
from hermes_core.protocol import Constraint, Reply


class Dialogue(Protocol):
    def ask(self, constraint: Constraint) -> Reply: ...

    def allows(self, kind: Kind) -> bool: ...

    def tell(self, kind: Kind, text: str) -> None: ...


def ask_with_retries(
    dialogue: Dialogue,
    constraint: Constraint,
    judge: Callable[[Reply, Constraint], Objection | None],
    retries: int,
) -> tuple[Reply, Objection | None]:
    """The first reply that `judge` lets pass, or else the last one and what is wrong with it."""
    spent = Counter[str]()
    while objection := judge(reply := dialogue.ask(constraint), constraint):
        if spent[objection.kind] == retries or not dialogue.allows(objection.kind):
            break
        dialogue.tell(objection.kind, objection.feedback)
        spent[objection.kind] += 1
        constraint = objection.constraint
    return reply, objection
