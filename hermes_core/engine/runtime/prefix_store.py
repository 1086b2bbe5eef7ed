"""Keeping the keys and values of a prompt's static prefix on disk, for later processes."""

import zlib

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save_file

from hermes_core.files.disk_cache import PREFIXES

_LAYOUT = 2  # Chunk of the key: raise it when the files change their shape.
States = list[list[torch.Tensor]]  # each layer's keys and values, by token


class PrefixStore:
    """`identity` is everything but the tokens that decides the numbers: weights and precision."""

    def __init__(self, identity: object) -> None:
        self._identity = [identity, _LAYOUT]

    def read(self, prefix: list[int]) -> States | None:
        """A missing or damaged entry is simply a miss."""
        path = PREFIXES.path_for(self._identity, prefix)
        try:
            with safe_open(path, "pt") as file:
                states = [file.get_tensor(str(number)) for number in range(len(file.keys()))]
                if (file.metadata() or {}).get("checksum") != _checksum(path.name, states):
                    return None
        except (OSError, SafetensorError):
            return None
        PREFIXES.mark_used(path)
        return [states[number : number + 2] for number in range(0, len(states), 2)]

    def write(self, prefix: list[int], layers: States) -> None:
        """Raises OSError or SafetensorError."""
        path = PREFIXES.path_for(self._identity, prefix)
        states = [state for layer in layers for state in layer]
        if sum(state.nbytes for state in states) <= PREFIXES.max_bytes:
            tensors = {str(number): state for number, state in enumerate(states)}
            metadata = {"checksum": _checksum(path.name, states)}
            PREFIXES.write(path, lambda target: save_file(tensors, target, metadata))


def _checksum(name: str, states: list[torch.Tensor]) -> str:
    checksum = zlib.crc32(name.encode())
    for state in states:
        checksum = zlib.crc32(f"{state.dtype}{state.shape}".encode(), checksum)
        checksum = zlib.crc32(state.view(torch.uint8).numpy().data, checksum)
    return str(checksum)
