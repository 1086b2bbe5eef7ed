"""Logging exactly what a model was given and what it wrote, to explain a score later."""

import threading
import time
from collections.abc import Callable, Generator, Mapping
from contextlib import closing
from dataclasses import asdict, replace

from hermes_core.errors import RefusedError, RunError, TurnTimeoutError, UnsupportedSettingError
from hermes_core.events import Event, MessageAdded, ModelSwitched, TextDelta
from hermes_core.memo import shared_length
from hermes_core.messages import JsonObject, Message, ToolCall, ToolResult
from hermes_core.protocol import Backend, BackendWrapper, OutOfTokens, Piece, Request
from hermes_core.results import Usage
from hermes_fc.evaluation.journal import code_digest, digest


class TaskLog(threading.local):
    """What has happened in the task that this thread is running."""

    def __init__(self) -> None:
        self.clear()

    def clear(self) -> None:
        self.transcript: list[JsonObject] = []
        self.exchanges: list[JsonObject] = []
        self.examples: list[str] = []  # those of the first request
        self.last_prompt = ""
        self.failure: Exception | None = None  # of the backend, whatever it was asked
        self.reused_seconds = 0.0
        self.on_result: Callable[[ToolResult], None] = lambda result: None

    @property
    def last_reply(self) -> str:
        """The model's last text, without a code fence around it."""
        texts = (
            each["content"] for each in reversed(self.transcript) if each["role"] == "assistant"
        )
        text = next(texts, "")
        return str(text).strip().strip("`").removeprefix("json")

    def __call__(self, event: Event) -> None:
        if isinstance(event, MessageAdded):
            self.transcript.append(_entry(event.message))
            if isinstance(event.message, ToolResult):
                self.on_result(event.message)
        elif isinstance(event, ModelSwitched):
            self.transcript.append({"role": "record", "content": f"now on {event.to}"})


class LoggingBackend(BackendWrapper):
    """A backend that logs each prompt, as a change to the last one, and each raw reply.

    `replies` are earlier exchanges by their keys. The same weights, prompt, grammar and sampling
    would give the same reply, so it is not generated again.
    """

    def __init__(self, backend: Backend, replies: Mapping[str, JsonObject]) -> None:
        super().__init__(backend)
        self.log, self._replies = TaskLog(), replies

    def generate(self, request: Request) -> Generator[Piece, None, None]:
        log, prompt = self.log, self.render(request)
        key, kept = self._key(request, prompt), shared_length(log.last_prompt, prompt)
        log.last_prompt = prompt
        if not log.exchanges:
            log.examples = list(request.examples)
        exchange: JsonObject = {"kept": kept, "prompt": prompt[kept:], "output": ""}
        log.exchanges.append(exchange)
        if saved := self._replies.get(key or ""):
            exchange |= {k: v for k, v in saved.items() if k not in ("kept", "prompt")}
            log.reused_seconds += saved["usage"]["seconds"]
            yield from (Usage(**saved["usage"]), saved["output"])
            yield from (ToolCall(*call) for call in saved.get("calls", ()))
            if saved["is_cut"]:
                yield OutOfTokens()
        else:
            yield from self._generate(replace(request, is_measured=True), exchange)
            exchange.setdefault("key", key)

    def _generate(self, request: Request, exchange: JsonObject) -> Generator[Piece, None, None]:
        usage, is_cut, started = Usage(), False, time.perf_counter()
        try:
            with closing(self._backend.generate(request)) as pieces:
                for piece in pieces:
                    match piece:
                        case ToolCall():
                            exchange.setdefault("calls", []).append([piece.name, piece.arguments])
                        case str():
                            exchange["output"] += piece
                        case TextDelta():
                            exchange["reasoning"] = exchange.get("reasoning", "") + piece.text
                        case Usage():
                            usage += piece
                        case ModelSwitched():
                            exchange["key"] = None  # The reply is another model's.
                    is_cut |= isinstance(piece, OutOfTokens)
                    yield piece
        except (RunError, UnsupportedSettingError) as error:
            self.log.failure = None if isinstance(error, RefusedError | TurnTimeoutError) else error
            raise
        usage = replace(usage, seconds=round(time.perf_counter() - started, 3))
        exchange |= {"is_cut": is_cut, "usage": asdict(usage)}

    def _key(self, request: Request, prompt: str) -> str | None:
        sampling = request.sampling
        is_repeatable = sampling.temperature == 0 or sampling.seed is not None
        if not is_repeatable or request.cancel.has_time_limit:
            return None
        grammar = request.constraint.enforced and request.format.grammar(request)
        engine = code_digest("hermes_core/engine/**/*.py")
        return digest([engine, self.identity or self.description, prompt, grammar, vars(sampling)])


def _entry(message: Message) -> JsonObject:
    fields = asdict(message)
    role = "tool" if "call" in fields else type(message).__name__.lower()
    calls = [{k: c[k] for k in ("name", "arguments", "sources")} for c in fields.get("calls", ())]
    entry = {"role": "runner" if fields.get("by_runner") else role, "content": fields["content"]}
    details = {name: fields.get(name) for name in ("kind", "reasoning", "status", "note")}
    return entry | {name: value for name, value in (details | {"calls": calls}).items() if value}
