"""The backend for a model on this machine, in this process or kept alive in another."""

import time
from collections.abc import Generator
from contextlib import suppress
from typing import Protocol

from hermes_core.cancel import Cancel
from hermes_core.engine.job import Job
from hermes_core.events import Listener, Notice
from hermes_core.files.reading import cache_dir
from hermes_core.protocol import Backend, ChatTemplate, Piece, Request
from hermes_core.settings import Settings

_SLOW_START_SECONDS = 2


class LocalEngine(Protocol):
    model_name: str
    description: str
    identity: str
    max_context: int | None
    width: int  # how many conversations keep it busy

    @property
    def tokenizer(self) -> ChatTemplate: ...

    def count_tokens(self, text: str) -> int: ...

    def load(self, emit: Listener) -> object: ...

    def generate(
        self, job: Job, cancel: Cancel, emit: Listener
    ) -> Generator[Piece, None, None]: ...


class LocalBackend:
    def __init__(
        self, engine: LocalEngine, emit: Listener, suggest_keep_alive: bool = False
    ) -> None:
        self.engine, self._emit, self._suggest_keep_alive = engine, emit, suggest_keep_alive
        self.model_name, self.description = engine.model_name, engine.description
        self.template: ChatTemplate | None = engine.tokenizer
        self.max_context = engine.max_context
        self.identity: str | None = engine.identity

    def render(self, request: Request) -> str:
        return request.format.render(request)

    def count_tokens(self, request: Request) -> int:
        return self.engine.count_tokens(self.render(request))

    def load(self) -> None:
        started = time.monotonic()
        self.engine.load(self._emit)
        if self._suggest_keep_alive and time.monotonic() - started > _SLOW_START_SECONDS:
            with suppress(OSError):  # The file is there after the first time.
                (cache_dir() / "keep_alive_was_suggested").touch(exist_ok=False)
                self._emit(Notice("With --keep_alive 10m, later runs skip this wait."))

    def generate(self, request: Request) -> Generator[Piece, None, None]:
        return self.engine.generate(Job.of(request), request.cancel, self._emit)


def batch_width(backend: Backend, settings: Settings) -> int:
    """How many conversations to run at once. In a batch, a time limit would count others' work."""
    return backend.engine.width if isinstance(backend, LocalBackend) and not settings.timeout else 1
