"""One reply of the model, streamed and parsed. The loop, the server and the evaluator use it."""

from contextlib import closing
from dataclasses import dataclass

from hermes_core.events import Listener, ModelSwitched, TextDelta
from hermes_core.messages import Assistant, ToolCall
from hermes_core.parser.streaming import StreamParser
from hermes_core.protocol import Backend, OutOfTokens, Request, UnreadableCall
from hermes_core.results import Usage


@dataclass(frozen=True)
class Reply:
    message: Assistant
    faults: list[str]
    has_untagged_call: bool
    out_of_tokens: bool


def step(backend: Backend, request: Request, emit: Listener) -> Reply:
    parser = StreamParser()
    calls, faults, out_of_tokens = [], [], False
    with closing(backend.generate(request)) as pieces:
        for piece in pieces:
            match piece:
                case str():
                    _emit_all(parser.feed(piece), emit)
                case ToolCall():
                    calls.append(piece)
                case UnreadableCall():
                    faults.append(piece.fault)
                case OutOfTokens():
                    out_of_tokens = True
                case Usage():
                    emit(piece)
                case ModelSwitched():
                    parser, calls, faults = StreamParser(), [], []
                    emit(piece)
            request.cancel.check()
    rest, parsed = parser.finish()
    _emit_all(rest, emit)
    calls, faults = parsed.calls + calls, parsed.faults + faults
    if request.constraint.mode == "no_call":  # Not every backend can enforce this.
        calls, faults = [], []
    message = Assistant(parsed.content, tuple(calls), parsed.reasoning)
    return Reply(message, faults, parsed.verdict == "narrated", out_of_tokens)


def _emit_all(deltas: list[TextDelta], emit: Listener) -> None:
    for delta in deltas:
        emit(delta)
