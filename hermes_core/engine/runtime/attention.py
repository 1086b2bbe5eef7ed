"""Attention for a ragged pass, whose rows belong to many sequences."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import count
from typing import Any

import torch
from torch import Tensor, nn
from transformers.cache_utils import DynamicLayer

from hermes_core.engine.runtime.kv_cache import KeysAndValues


@dataclass(frozen=True)
class Chunk:
    """One sequence's rows in a pass: the last of its tokens so far."""

    tokens: list[int]
    slots: list[int]  # of every token up to the last of these
    new: int  # how many of the last rows are still to be stored
    asked: int  # how many of the last rows need logits

    @property
    def positions(self) -> range:
        return range(len(self.slots) - len(self.tokens), len(self.slots))


class Group:
    """Sequences that attend in one call, which reads once what they share."""

    def __init__(self, chunks: Sequence[Chunk], device: torch.device) -> None:
        held = torch.tensor([slot for chunk in chunks for slot in chunk.slots])
        slots, columns = held.unique(return_inverse=True)
        distances = []
        for chunk, own in zip(chunks, columns.split([len(p.slots) for p in chunks]), strict=True):
            # Other sequences' slots get a later position, so the causal mask hides them.
            position = torch.full([len(slots)], len(own))
            position[own] = torch.arange(len(own))
            distances.append(torch.tensor(chunk.positions)[:, None] - position)
        self._slots, self._distance = slots.to(device), torch.cat(distances).to(device)
        self._masks: dict[tuple[int | None, int], Tensor] = {}
        self.rows = len(self._distance)

    def attend(
        self, query: Tensor, stores: list[Tensor], scale: float | None, window: int | None
    ) -> Tensor:
        keys, values = (store.index_select(0, self._slots).transpose(0, 1) for store in stores)
        # Heads that share their keys go in as further rows, so the keys are not repeated.
        sharing = len(query) // len(keys)
        if (window, sharing) not in self._masks:
            unseen = (self._distance < 0) | (self._distance >= (window or len(self._slots)))
            mask = query.new_zeros(unseen.shape).masked_fill_(unseen, -torch.inf)
            self._masks[window, sharing] = mask.repeat(sharing, 1)
        folded = query.reshape(1, len(keys), -1, query.shape[-1])
        attended = nn.functional.scaled_dot_product_attention(
            folded, keys[None], values[None], self._masks[window, sharing], scale=scale
        )
        return attended.reshape(len(query), self.rows, -1).transpose(0, 1)


class Batch:
    """Every layer stores its new keys before any row reads, so a row may read another's."""

    def __init__(
        self,
        groups: Sequence[Sequence[Chunk]],
        cache: KeysAndValues,
        device: torch.device,
        check: Callable[[], None],
    ) -> None:
        self._cache, self._check, self._layer = cache, check, count()
        self._groups = [Group(chunks, device) for chunks in groups]
        rows: list[int] = []
        slots: list[int] = []
        end = 0
        for chunk in (chunk for chunks in groups for chunk in chunks):
            end += len(chunk.tokens)
            rows += range(end - chunk.new, end)
            slots += chunk.slots[len(chunk.slots) - chunk.new :]
        self._new_rows, self._new_slots = torch.tensor([rows, slots], dtype=torch.long).to(device)

    def store(self, key: Tensor, value: Tensor) -> list[Tensor]:
        self._check()
        new = (state[0].transpose(0, 1).index_select(0, self._new_rows) for state in (key, value))
        return self._cache.write(next(self._layer), self._new_slots, *new)

    def attend(
        self, query: Tensor, stores: list[Tensor], scale: float | None, window: int | None
    ) -> Tensor:
        queries = query[0].split([group.rows for group in self._groups], dim=1)
        pairs = zip(self._groups, queries, strict=True)
        return torch.cat([group.attend(rows, stores, scale, window) for group, rows in pairs])[None]


def attend(
    module: Any,
    query: Tensor,
    key: Tensor,
    value: Tensor,
    _mask: None,
    *,
    batch: Batch,
    scaling: float | None = None,
    **_: Any,
) -> tuple[Tensor, None]:
    """The function that transformers calls in place of its own."""
    kinds = getattr(module.config, "layer_types", None)
    slides = not kinds or kinds[module.layer_idx] == "sliding_attention"
    window = getattr(module.config, "sliding_window", None) if slides else None
    return batch.attend(query, batch.store(key, value), scaling, window), None


class LoneLayer(DynamicLayer):
    """The cache as one sequence sees it, for a model whose attention cannot be replaced."""

    def __init__(self, batch: Batch, chunk: Chunk) -> None:
        super().__init__()  # type: ignore[no-untyped-call]
        self._batch, self._part = batch, chunk
        self._length = chunk.positions.start
        self.is_initialized = True

    def update(
        self, key_states: Tensor, value_states: Tensor, *args: Any, **kwargs: Any
    ) -> tuple[Tensor, Tensor]:
        stores = self._batch.store(key_states, value_states)
        keys, values = (store[self._part.slots].transpose(0, 1)[None] for store in stores)
        self._length = len(self._part.slots)
        return keys, values

    def get_seq_length(self) -> int:
        return self._length
