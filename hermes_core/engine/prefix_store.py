"""Keeping the keys and values of a prompt's static prefix on disk, for later processes."""

import zlib
from collections.abc import Iterable

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save_file

from hermes_core.engine.model import CachedModel
from hermes_core.files.disk_cache import PREFIXES


class PrefixStore:
    """`identity` is everything but the tokens that decides the numbers: weights and precision."""

    def __init__(self, model: CachedModel, identity: object) -> None:
        self._model, self._identity = model, identity

    def restore(self, prefix: list[int]) -> bool:
        """Load the prefix into the model. A missing or damaged entry is simply a miss."""
        path = PREFIXES.path_for(self._identity, prefix)
        try:
            with safe_open(path, "pt") as file:
                states = [file.get_tensor(str(layer)) for layer in range(len(file.keys()))]
                if (file.metadata() or {}).get("checksum") != _checksum(path.name, states):
                    return False
        except (OSError, SafetensorError):
            return False
        self._model.restore(prefix, states)
        PREFIXES.mark_used(path)
        return True

    def save(self, prefix: list[int]) -> None:
        """Store the prefix, which the model must hold. Raises OSError or SafetensorError."""
        path = PREFIXES.path_for(self._identity, prefix)
        states = self._model.export(len(prefix))
        if sum(state.nbytes for state in states) <= PREFIXES.max_bytes:
            tensors = {str(layer): state for layer, state in enumerate(states)}
            metadata = {"checksum": _checksum(path.name, states)}
            PREFIXES.write(path, lambda target: save_file(tensors, target, metadata))


def _checksum(name: str, states: Iterable[torch.Tensor]) -> str:
    checksum = zlib.crc32(name.encode())
    for state in states:
        checksum = zlib.crc32(f"{state.dtype}{state.shape}".encode(), checksum)
        checksum = zlib.crc32(state.view(torch.uint8).numpy().data, checksum)
    return str(checksum)
