"""State that cannot be cut back: recurrent and convolution layers, or a model's own cache."""

import inspect
from collections import OrderedDict
from collections.abc import Callable, Iterator, Sequence
from copy import deepcopy
from typing import Any

import torch
from torch import Tensor, nn
from transformers import Cache

from hermes_core.engine.runtime.chunks import Chunk
from hermes_core.engine.runtime.slots import Node, SlotPath, Slots

RECURRENT = {"conv", "linear_attention"}  # kinds of layer


class Mixers:
    """Runs each recurrent layer once for each of `chunks`, on that sequence's own state."""

    def __init__(self, network: nn.Module, kinds: Sequence[str]) -> None:
        self.chunks: Sequence[Chunk] = ()

        def is_recurrent(module: nn.Module) -> bool:
            number = getattr(module, "layer_idx", None)
            has_state = "cache" in inspect.signature(module.forward).parameters
            return isinstance(number, int) and has_state and kinds[number] in RECURRENT

        for module in filter(is_recurrent, network.modules() if RECURRENT & {*kinds} else ()):
            if not any(map(is_recurrent, module.children())):  # A layer holds its mixer.
                module.forward = self._for_each_chunk(module.forward)

    def _for_each_chunk(self, forward: Callable[..., Tensor]) -> Callable[..., Tensor]:
        def mix(hidden_states: Tensor, *arguments: Any, **options: Any) -> Tensor:
            if not self.chunks:  # transformers is running the model itself.
                return forward(hidden_states, *arguments, **options)
            rows = hidden_states.split([len(chunk.tokens) for chunk in self.chunks], dim=1)
            pairs = zip(rows, self.chunks, strict=True)
            return torch.cat([forward(own, cache=chunk.path.state) for own, chunk in pairs], dim=1)

        return mix


class Snapshots:
    """Copies of the state at a few nodes. Cached text can be reused only up to one of them."""

    def __init__(self, most_bytes: float) -> None:
        self._kept, self._most_bytes = OrderedDict[Node, tuple[Cache, int]](), most_bytes

    def keep(self, path: SlotPath) -> None:
        size = sum(tensor.nbytes for tensor in _tensors_in(list(map(vars, path.state.layers))))
        self._kept[path.nodes[-1]] = deepcopy(path.state), size
        while len(self._kept) > 1 and sum(n for _, n in self._kept.values()) > self._most_bytes:
            self._kept.popitem(last=False)

    def resume(self, slots: Slots, path: SlotPath, read: int) -> None:
        """Cut a path that has run ahead of its state, which is at `read`, back to a snapshot."""
        ends = range(len(path), read, -1)
        end = next((end for end in ends if path.nodes[end - 1] in self._kept), read)
        slots.release(path, keep=end)
        if end > read:
            self._kept.move_to_end(path.nodes[-1])
            path.state = deepcopy(self._kept[path.nodes[-1]][0])


def as_tensors(state: Cache) -> dict[str, Tensor]:
    return {
        f"{kind} {number} {index}": tensor.cpu().contiguous()
        for number, layer in enumerate(state.layers)
        for kind in ("conv", "recurrent")
        for index, tensor in getattr(layer, f"{kind}_states", {}).items()
        if tensor is not None
    }


def fill(state: Cache, tensors: dict[str, Tensor], device: torch.device) -> None:
    """Restore a state from the result of `as_tensors`."""
    for name, tensor in tensors.items():
        kind, number, index = name.split()
        if kind in ("conv", "recurrent"):
            getattr(state.layers[int(number)], f"update_{kind}_state")(
                tensor.to(device), int(index)
            )


def _tensors_in(value: Any) -> Iterator[Tensor]:
    if isinstance(value, Tensor):
        yield value
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _tensors_in(item)
