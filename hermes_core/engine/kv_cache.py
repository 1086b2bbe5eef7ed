"""Keys and values written in place, so that a new token does not copy all the earlier ones."""

from typing import Any

import torch
from transformers.cache_utils import DynamicLayer

_GROWTH_TOKENS = 512


class InPlaceLayer(DynamicLayer):
    """One layer's cache. It keeps every token, so it can be cut back to any length."""

    def __init__(self) -> None:
        super().__init__()  # type: ignore[no-untyped-call]
        self.length = 0
        self._buffer: torch.Tensor | None = None  # [keys and values, batch, head, token, channel]

    def update(
        self, key_states: torch.Tensor, value_states: torch.Tensor, *args: Any, **kwargs: Any
    ) -> tuple[torch.Tensor, torch.Tensor]:
        start, end = self.length, self.length + key_states.shape[-2]
        if self._buffer is None or end > self._buffer.shape[-2]:
            batch, heads, _, channels = key_states.shape
            grown = key_states.new_empty(2, batch, heads, end + _GROWTH_TOKENS, channels)
            if self._buffer is not None:
                grown[..., :start, :] = self._buffer[..., :start, :]
            self._buffer, self.is_initialized = grown, True
        self._buffer[0, ..., start:end, :] = key_states
        self._buffer[1, ..., start:end, :] = value_states
        self.length = end
        keys, values = self.first(end)
        return keys, values

    def get_seq_length(self) -> int:
        return self.length

    def first(self, length: int) -> torch.Tensor:
        """The keys and the values of the first tokens, stacked."""
        assert self._buffer is not None
        return self._buffer[..., :length, :]
