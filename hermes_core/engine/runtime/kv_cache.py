"""The keys and values of every sequence, in numbered slots."""

from torch import Tensor

_GROWTH, _LEAST_SLOTS = 1.5, 2048


class KeysAndValues:
    """For each layer, its keys and its values as [slot, head, channel]."""

    def __init__(self) -> None:
        self.layers: list[list[Tensor]] = []
        self.reserved = 0

    @property
    def size(self) -> int:
        """The slots that every layer has."""
        return len(self.layers[-1][-1]) if self.layers else 0  # The last is the last to grow.

    def reserve(self, needed: int, capacity: int) -> None:
        """Each layer grows as it is next written, so that only one is ever held twice."""
        size = self.size
        roomy = max(needed, min(max(int(needed * _GROWTH), _LEAST_SLOTS), capacity))
        self.reserved = roomy if needed > size else size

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
        return stores
