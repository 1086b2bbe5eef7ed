"""The backend for a model on this machine, in this process or kept alive in another."""

import atexit
import gc
import os
import time
from collections.abc import Generator
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from hermes_core.backends.resident import (
    CAN_KEEP_ALIVE,
    ResidentEngine,
    address_for,
    addresses,
    connect,
)
from hermes_core.errors import UsageError
from hermes_core.events import Listener, Notice
from hermes_core.files.reading import cache_dir
from hermes_core.protocol import Backend, ChatTemplate, Job, Piece, Request
from hermes_core.settings import ModelSettings, Settings, duration_in_seconds

if TYPE_CHECKING:
    from hermes_core.engine.engine import Engine

_SLOW_START_SECONDS = 2


class LocalBackend:
    def __init__(
        self, engine: "Engine | ResidentEngine", emit: Listener, suggest_keep_alive: bool = False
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
    """How many conversations to run at once: one if they are timed, as others would slow it."""
    return backend.engine.width if isinstance(backend, LocalBackend) and not settings.timeout else 1


def open_local(settings: ModelSettings, template: Path | None, emit: Listener) -> LocalBackend:
    keep_alive = settings.keep_alive or os.environ.get("HERMES_FC_KEEP_ALIVE")
    try:
        keep_seconds = duration_in_seconds(keep_alive) if keep_alive else None
    except ValueError as error:
        raise UsageError(f"HERMES_FC_KEEP_ALIVE: {error}") from error
    is_running = addresses() and connect(address_for(settings, template))
    if keep_seconds or is_running:
        return LocalBackend(ResidentEngine(settings, template, keep_seconds), emit)
    engine = import_engine()(settings, template)
    return LocalBackend(engine, emit, suggest_keep_alive=CAN_KEEP_ALIVE)


@cache
def import_engine() -> type["Engine"]:
    """Import the engine with garbage collection paused, as it would take seconds on torch."""
    # OpenMP's idle threads spin 30 times as long by default, and starve others on a busy machine.
    if "OMP_WAIT_POLICY" not in os.environ:
        os.environ.setdefault("GOMP_SPINCOUNT", "10000")
    os.environ.setdefault("THP_MEM_ALLOC_ENABLE", "1")  # Large pages, and so fewer faults.
    was_collecting = gc.isenabled()
    gc.disable()
    try:
        from hermes_core.engine.engine import Engine

        gc.freeze()
        atexit.register(gc.unfreeze)  # Triton reports whatever is still frozen as a leak.
        return Engine
    finally:
        if was_collecting:
            gc.enable()
