"""Getting one reply from the model, and asking again if it is unusable."""

from collections import Counter
from collections.abc import Callable
from contextlib import closing
from dataclasses import replace
from typing import Protocol

from hermes_core.assist.nudge import Nudge
from hermes_core.events import Listener, ModelSwitched
from hermes_core.messages import MessageKind, ToolCall
from hermes_core.protocol import Backend, Constraint, OutOfTokens, Reply, Request
from hermes_core.results import Usage


class Dialogue(Protocol):
    def ask(self, constraint: Constraint) -> Reply: ...

    def allows(self, kind: MessageKind) -> bool: ...

    def tell(self, kind: MessageKind, text: str) -> None: ...


def step(backend: Backend, request: Request, emit: Listener) -> Reply:
    """One reply, streamed and parsed."""
    reader, calls, out_of_tokens = request.format.reader(request.callable_tools), [], False
    with closing(backend.generate(request)) as pieces:
        for piece in pieces:
            match piece:
                case str():
                    for delta in reader.feed(piece):
                        emit(delta)
                case ToolCall():
                    calls.append(piece)
                case OutOfTokens():
                    out_of_tokens = True
                case Usage():
                    emit(piece)
                case ModelSwitched():
                    reader, calls = request.format.reader(request.callable_tools), []
                    emit(piece)
            request.cancel.check()
    rest, reply = reader.finish()
    for delta in rest:
        emit(delta)
    message = replace(reply.message, calls=(*reply.message.calls, *calls))
    return replace(reply, message=message, out_of_tokens=out_of_tokens)


def ask_with_retries(
    dialogue: Dialogue,
    constraint: Constraint,
    review: Callable[[Reply, Constraint], Nudge | None],
    retries: int,
) -> tuple[Reply, Nudge | None]:
    """The first reply that `review` lets pass, or else the last one and what is wrong with it."""
    retried = Counter[str]()
    while objection := review(reply := dialogue.ask(constraint), constraint):
        is_allowed = objection.text and dialogue.allows(objection.kind)
        if retried[objection.kind] == retries or not is_allowed:
            break
        dialogue.tell(objection.kind, objection.text)
        retried[objection.kind] += 1
        constraint = objection.constraint
    return reply, objection
