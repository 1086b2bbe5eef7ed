"""From the settings to the backend that they name."""

import gc
import re
from collections.abc import Callable
from dataclasses import replace
from functools import cache
from pathlib import Path
from urllib.parse import urlsplit

from hermes_core.backends.api import Endpoint
from hermes_core.backends.fallback import WithFallback
from hermes_core.backends.remote import RemoteBackend
from hermes_core.events import Listener
from hermes_core.protocol import Backend
from hermes_core.settings import ModelSettings


def open_backend(settings: ModelSettings, template: Path | None, emit: Listener) -> Backend:
    """No weights are loaded yet."""
    if settings.base_url:
        return _open_remote(settings, settings.base_url)
    return _import_local()(settings, template, emit)


@cache
def _import_local() -> Callable[[ModelSettings, Path | None, Listener], Backend]:
    """Importing torch makes a million lasting objects. Searching them for garbage takes seconds."""
    was_collecting = gc.isenabled()
    gc.disable()
    try:
        from hermes_core.backends.local import LocalBackend

        gc.freeze()
        return LocalBackend
    finally:
        if was_collecting:
            gc.enable()


def _open_remote(settings: ModelSettings, url: str) -> Backend:
    mode = settings.api_mode
    key_variable = "ANTHROPIC_API_KEY" if mode == "anthropic" else "OPENAI_API_KEY"
    first = Endpoint(url, settings.model_path or "default", key_variable, retries=2)
    if not settings.fallback:
        return RemoteBackend(first, mode)
    model, *other_url = re.split("@?(?=https?://)", settings.fallback, maxsplit=1)
    second = replace(first, model=model or first.model, url=other_url[0] if other_url else url)
    if urlsplit(second.url)[:2] != urlsplit(url)[:2]:  # One server's key is not for another.
        second = replace(second, key_variable="HERMES_FC_FALLBACK_API_KEY")
    return WithFallback(RemoteBackend(replace(first, retries=0), mode), RemoteBackend(second, mode))
