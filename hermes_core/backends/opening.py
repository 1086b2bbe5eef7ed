"""From the settings to the backend that they name."""

import atexit
import gc
import os
import re
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

from hermes_core.backends.local import LocalBackend
from hermes_core.backends.remote.api import Endpoint
from hermes_core.backends.remote.backend import RemoteBackend, WithFallback
from hermes_core.backends.resident.client import ResidentEngine
from hermes_core.backends.resident.control import CAN_KEEP_ALIVE, address_for, addresses, connect
from hermes_core.errors import UsageError
from hermes_core.events import Listener
from hermes_core.protocol import Backend
from hermes_core.settings import ModelSettings, duration_in_seconds

if TYPE_CHECKING:
    from hermes_core.engine.engine import Engine


def open_backend(settings: ModelSettings, template: Path | None, emit: Listener) -> Backend:
    """The local or remote backend, with no weights loaded yet."""
    if settings.base_url:
        return _open_remote(settings, settings.base_url, emit)
    keep_seconds = _keep_seconds(settings)
    is_running = addresses() and connect(address_for(settings, template))
    if keep_seconds or is_running:
        return LocalBackend(ResidentEngine(settings, template, keep_seconds), emit)
    engine = import_engine()(settings, template)
    return LocalBackend(engine, emit, suggest_keep_alive=CAN_KEEP_ALIVE)


def _keep_seconds(settings: ModelSettings) -> float | None:
    given = settings.keep_alive or os.environ.get("HERMES_FC_KEEP_ALIVE")
    try:
        return duration_in_seconds(given) if given else None
    except ValueError as error:
        raise UsageError(f"HERMES_FC_KEEP_ALIVE: {error}") from error


@cache
def import_engine() -> type["Engine"]:
    """Import the engine with garbage collection paused, as it would take seconds on torch."""
    # By default a waiting thread spins 30 times as long, and on a busy machine starves its partner.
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


def _open_remote(settings: ModelSettings, url: str, emit: Listener) -> Backend:
    mode = settings.api_mode
    key_variable = "ANTHROPIC_API_KEY" if mode == "anthropic" else "OPENAI_API_KEY"
    first = Endpoint(url, settings.model_path or "default", key_variable, retries=2)
    if not settings.fallback:
        return RemoteBackend(first, mode, emit)
    model, *other_url = re.split("@?(?=https?://)", settings.fallback, maxsplit=1)
    second = replace(first, model=model or first.model, url=other_url[0] if other_url else url)
    if urlsplit(second.url)[:2] != urlsplit(url)[:2]:  # One server's key is not for another.
        second = replace(second, key_variable="HERMES_FC_FALLBACK_API_KEY")
    impatient = RemoteBackend(replace(first, retries=0), mode, emit)
    return WithFallback(impatient, RemoteBackend(second, mode, emit))
