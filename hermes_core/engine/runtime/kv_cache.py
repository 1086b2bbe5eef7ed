"""The keys and values of every sequence, in numbered slots."""

from torch import Tensor

_GROWTH, _LEAST_SLOTS = 1.5, 2048
# A lone sequence may outgrow the capacity. Each growth copies the cache and drops the CUDA graphs.
_STEP_PAST_CAPACITY = 256


class KeysAndValues:
    """For each layer, its keys and its values as [slot, head, channel]."""

    def __init__(self) -> None:
        self.layers: list[list[Tensor]] = []
        self.reserved = 0
        self.moves = 0  # how often a tensor was replaced by a larger one

    @property
    def size(self) -> int:
        """The slots that every layer has."""
        return len(self.layers[-1][-1]) if self.layers else 0  # The last is the last to grow.

    def reserve(self, needed: int, capacity: int) -> None:
        """Each layer grows as it is next written, so that only one is ever held twice."""
        if needed <= self.size:
            self.reserved = self.size
        elif needed <= capacity:
            self.reserved = min(max(int(needed * _GROWTH), _LEAST_SLOTS), capacity)
        else:
            self.reserved = needed + _STEP_PAST_CAPACITY

    def write(self, layer: int, slots: Tensor, *states: Tensor) -> list[Tensor]:
        stores = self.stores(layer, *states)
        for store, state in zip(stores, states, strict=True):
            store.index_copy_(0, slots, state)
        return stores

    def stores(self, layer: int, *states: Tensor) -> list[Tensor]:
        """The layer's, with room for all that is reserved. `states` show what it will hold."""
        if layer == len(self.layers):
            self.layers.append([state.new_empty(0, *state.shape[1:]) for state in states])
        stores = self.layers[layer]
        for kind, old in enumerate(stores):
            if len(old) < self.reserved:
                stores[kind] = old.new_empty(self.reserved, *old.shape[1:])
                stores[kind][: len(old)] = old
                self.moves += 1
        return stores
