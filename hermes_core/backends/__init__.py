"""What runs the model: the local engine or a server."""

from pathlib import Path

from hermes_core.backends.local import open_local
from hermes_core.backends.remote.backend import open_remote
from hermes_core.events import Listener
from hermes_core.protocol import Backend
from hermes_core.settings import ModelSettings


def open_backend(settings: ModelSettings, template: Path | None, emit: Listener) -> Backend:
    """The backend that the settings name, with no weights loaded yet."""
    if settings.base_url:
        return open_remote(settings, settings.base_url, emit)
    return open_local(settings, template, emit)
