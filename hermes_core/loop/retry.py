"""Asking again, with the reason, when a reply will not do. Both scripts and the server use it."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

from hermes_core.files.wording import say
from hermes_core.protocol import Mode, Reply


@dataclass(frozen=True)
class Objection:
    cause: str
    feedback: str  # for the model
    mode: Mode  # of the next try
    kind: str = "invalid"  # Each kind has its own count of retries.


class Dialogue(Protocol):
    def ask(self, mode: Mode) -> Reply: ...

    def tell(self, text: str) -> None: ...


def ask_with_retries(
    talk: Dialogue, mode: Mode, judge: Callable[[Reply, Mode], Objection | None], retries: int
) -> tuple[Reply, Objection | None]:
    """The first reply that `judge` lets pass, or else the last one and what is wrong with it."""
    spent = Counter[str]()
    while (objection := judge(reply := talk.ask(mode), mode)) and spent[objection.kind] < retries:
        talk.tell(objection.feedback)
        spent[objection.kind] += 1
        mode = objection.mode
    return reply, objection


def object_to_silence(reply: Reply, mode: Mode) -> Objection | None:
    """A model that has only reasoned may still call. One that wrote [] has chosen not to."""
    if reply.message.calls or reply.message.content:
        return None
    if reply.has_declined or mode == "no_call":
        return Objection("it is empty", say("answer_unaided"), "no_call")
    return Objection("it is empty", say("reply_is_empty"), mode)
