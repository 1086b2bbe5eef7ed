"""What runs the model: the local engine or a server."""

import gc
from pathlib import Path

from hermes_core.backends.base import Backend
from hermes_core.events import Listener
from hermes_core.settings import ModelSettings


def open_backend(settings: ModelSettings, template: Path | None, emit: Listener) -> Backend:
    """The backend that the settings name. No weights are loaded yet."""
    # Importing torch makes millions of objects and no garbage; collecting only slows it down.
    was_collecting = gc.isenabled()
    gc.disable()
    try:
        from hermes_core.backends.local import LocalBackend

        return LocalBackend(settings, template, emit)
    finally:
        if was_collecting:
            gc.enable()
