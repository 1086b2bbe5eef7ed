"""One reply of the model, streamed and parsed. The loop, the server and the evaluator use it."""

from contextlib import closing
from dataclasses import replace

from hermes_core.events import Listener, ModelSwitched
from hermes_core.messages import ToolCall
from hermes_core.protocol import Backend, OutOfTokens, Reply, Request
from hermes_core.results import Usage


def step(backend: Backend, request: Request, emit: Listener) -> Reply:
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
