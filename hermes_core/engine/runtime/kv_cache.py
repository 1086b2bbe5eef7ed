"""The keys and values of every sequence, in numbered slots."""

from torch import Tensor

_GROWTH = 1.5


class KeysAndValues:
    """For each layer, its keys and its values as [slot, head, channel]."""

    def __init__(self) -> None:
        self.layers: list[list[Tensor]] = []
        self._wanted = 0

    @property
    def size(self) -> int:
        """The slots that every layer has."""
        return min((len(store) for layer in self.layers for store in layer), default=0)

    def reserve(self, needed: int, capacity: int) -> None:
        """Each layer grows as it is next written, so that only one is ever held twice."""
        roomy = max(needed, min(int(needed * _GROWTH), capacity))
        self._wanted = roomy if needed > self.size else self.size

    def write(self, layer: int, slots: Tensor, *states: Tensor) -> list[Tensor]:
        if layer == len(self.layers):
            self.layers.append([state.new_empty(0, *state.shape[1:]) for state in states])
        stores = self.layers[layer]
        for kind, state in enumerate(states):
            if len(old := stores[kind]) < self._wanted:
                stores[kind] = old.new_empty(self._wanted, *old.shape[1:])
                stores[kind][: len(old)] = old
            stores[kind].index_copy_(0, slots, state)
        return stores
