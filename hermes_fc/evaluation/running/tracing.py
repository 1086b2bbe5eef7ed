"""Keeping what a model was given and what it wrote, exactly, to explain a score later."""

import threading
from collections.abc import Generator, Sequence
from contextlib import closing
from dataclasses import asdict
from os.path import commonprefix

from hermes_core.backends.wrapper import BackendWrapper
from hermes_core.errors import RefusedError, RunError, TurnTimeoutError
from hermes_core.events import Event, MessageAdded, ModelSwitched
from hermes_core.messages import JsonObject, Message, ToolCall, to_json
from hermes_core.protocol import Backend, Piece, Request
from hermes_core.wire.openai import chat_call


class Trace(threading.local):
    """Of the task that this thread is running."""

    def __init__(self) -> None:
        self.clear()

    def clear(self) -> None:
        self.transcript: list[JsonObject] = []
        self.exchanges: list[JsonObject] = []
        self.first_request: Request | None = None
        self.last_prompt = ""
        self.has_failed = False  # The backend did, whatever it was asked.

    @property
    def examples(self) -> Sequence[str]:
        return self.first_request.examples if self.first_request else ()

    def __call__(self, event: Event) -> None:
        if isinstance(event, MessageAdded):
            self.transcript.append(_entry(event.message))
        elif isinstance(event, ModelSwitched):
            self.transcript.append({"role": "runner", "content": f"now on {event.to}"})


class TracingBackend(BackendWrapper):
    """A backend that notes each prompt, as a change to the last one, and each raw reply."""

    def __init__(self, backend: Backend) -> None:
        super().__init__(backend)
        self.trace = Trace()

    def generate(self, request: Request) -> Generator[Piece, None, None]:
        trace, prompt = self.trace, self.render(request)
        kept = len(commonprefix([trace.last_prompt, prompt]))  # noqa: RUF071
        trace.last_prompt, trace.first_request = prompt, trace.first_request or request
        exchange: JsonObject = {"kept": kept, "prompt": prompt[kept:], "output": ""}
        trace.exchanges.append(exchange)
        try:
            with closing(self._backend.generate(request)) as pieces:
                for piece in pieces:
                    if isinstance(piece, ToolCall):
                        exchange["output"] += to_json(chat_call(piece)["function"])
                    elif isinstance(piece, str):
                        exchange["output"] += piece
                    yield piece
        except RunError as error:
            trace.has_failed = not isinstance(error, RefusedError | TurnTimeoutError)
            raise


def _entry(message: Message) -> JsonObject:
    fields = asdict(message)
    role = "tool" if "call" in fields else type(message).__name__.lower()
    calls = [{"name": c["name"], "arguments": c["arguments"]} for c in fields.get("calls", ())]
    details = {"reasoning": fields.get("reasoning"), "calls": calls, "status": fields.get("status")}
    return {
        "role": "runner" if fields.get("by_runner") else role,
        "content": fields["content"],
        **{name: value for name, value in details.items() if value},
    }
