"""Keeping what the model has made of a prompt's static prefix on disk, for later processes."""

from functools import partial

import torch
from safetensors.torch import load_file, save_file

from hermes_core.engine.disk_cache import PREFIXES
from hermes_core.engine.runtime import recurrent
from hermes_core.engine.runtime.model import Model
from hermes_core.engine.runtime.slots import SlotPath

_LAYOUT = 3  # Part of the key: raise it when the files change their shape.
Tensors = dict[str, torch.Tensor]


class PrefixStore:
    """`identity` is everything but the tokens that decides the numbers: weights and precision."""

    def __init__(self, identity: object) -> None:
        self._identity = [identity, _LAYOUT]

    def read(self, prefix: list[int]) -> Tensors | None:
        """A missing or damaged entry is simply a miss."""
        path = PREFIXES.path_for(self._identity, prefix)
        return load_file(path) if PREFIXES.is_intact(path) else None

    def write(self, prefix: list[int], model: Model, path: SlotPath) -> None:
        """Raises OSError or SafetensorError."""
        slots = path.slots[: len(prefix)].tolist()
        tensors = recurrent.as_tensors(path.state) if path.state is not None else {}
        for number, layer in enumerate(model.cache.layers):
            tensors |= {
                f"cache {number} {kind}": each[slots].cpu() for kind, each in enumerate(layer)
            }
        if sum(tensor.nbytes for tensor in tensors.values()) <= PREFIXES.max_bytes:
            PREFIXES.write(PREFIXES.path_for(self._identity, prefix), partial(save_file, tensors))


def restore(tensors: Tensors, model: Model, path: SlotPath, new: int) -> None:
    """Fill the last `new` slots of a path that ends where the stored prefix does."""
    start = len(path) - new
    slots = torch.tensor(path.slots[start:].tolist(), dtype=torch.long, device=model.device)
    for number in range(sum(name.startswith("cache") for name in tensors) // 2):
        states = (tensors[f"cache {number} {kind}"][start:].to(model.device) for kind in range(2))
        model.cache.write(number, slots, *states)
    if model.architecture.has_state:
        path.state = model.new_state()
        recurrent.fill(path.state, tensors, model.device)
