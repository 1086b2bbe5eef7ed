"""Attention for a ragged pass, whose rows belong to many sequences, in plain PyTorch."""

from collections.abc import Callable, Iterator, Sequence
from itertools import count
from typing import Any, Protocol

import torch
from torch import Tensor, nn

from hermes_core.engine.quant.kernels import attention_with_weights, has_attention_weights
from hermes_core.engine.runtime.chunks import Chunk, Group, Rows
from hermes_core.engine.runtime.kv_cache import KeysAndValues

# One more call costs about as much as this many pairs of a row and a key.
_PAIRS_A_CALL = {"cpu": 2500, "cuda": 1_000_000}
_LEAST_SHARED, _LEAST_FOR_PRODUCTS = 64, 256
_LARGEST_SCORE = 32  # Some models have larger ones, which bfloat16 rounds too coarsely.


class Attention(Protocol):
    """For one pass. It is called for each layer in turn, with tensors of [row, head, channel]."""

    def __call__(
        self, query: Tensor, key: Tensor, value: Tensor, scale: float, window: int | None
    ) -> Tensor: ...


def attend(
    module: Any,
    query: Tensor,
    key: Tensor,
    value: Tensor,
    _mask: None,
    *,
    attention: Attention,
    scaling: float | None = None,
    **_: Any,
) -> tuple[Tensor, None]:
    """The function that transformers calls in place of its own."""
    kinds = getattr(module.config, "layer_types", None)
    slides = not kinds or kinds[module.layer_idx] == "sliding_attention"
    window = getattr(module.config, "sliding_window", None) if slides else None
    query, key, value = (state[0].transpose(0, 1) for state in (query, key, value))
    return attention(query, key, value, scaling or query.shape[-1] ** -0.5, window)[None], None


class RaggedAttention:
    """Every layer stores its new keys before any row reads, so a row may read another's."""

    def __init__(
        self, rows: Rows, cache: KeysAndValues, device: torch.device, check: Callable[[], None]
    ) -> None:
        self._cache, self._check, self._layer = cache, check, count()
        self._groups = [_GroupAttention(group, device) for group in rows.groups]
        slots = torch.tensor(rows.slots)
        new = (slots >= 0).nonzero()[:, 0]
        self._new_rows, self._new_slots = new.to(device), slots[new].to(device)

    def __call__(
        self, query: Tensor, key: Tensor, value: Tensor, scale: float, window: int | None
    ) -> Tensor:
        self._check()
        new = (state.index_select(0, self._new_rows) for state in (key, value))
        stores = self._cache.write(next(self._layer), self._new_slots, *new)
        pairs = zip(self._groups, query.split([group.rows for group in self._groups]), strict=True)
        return torch.cat([group(rows, stores, scale, window) for group, rows in pairs])


class _GroupAttention:
    """On a CPU, the shared prefix is read once and in place, and the rest is merged with that."""

    def __init__(self, group: Group, device: torch.device) -> None:
        self.rows = sum(len(chunk.tokens) for chunk in group.chunks)
        is_split = device.type == "cpu" and has_attention_weights()
        shared = group.shared if len(group.chunks) > 1 else _first_run(group.chunks[0])
        if not is_split or shared < _LEAST_SHARED:
            shared = 0
        self._prefix = _Keys(group.chunks, slice(shared), device) if shared else None
        together = _calls(group.chunks, shared, _PAIRS_A_CALL[device.type], is_shared=not is_split)
        self._rests = [_Keys(chunks, slice(shared, None), device) for chunks in together]

    def __call__(
        self, query: Tensor, stores: list[Tensor], scale: float, window: int | None
    ) -> Tensor:
        pairs = list(zip(self._rests, query.split([k.rows for k in self._rests]), strict=True))
        if not self._prefix:
            return torch.cat([keys.attend(rows, stores, scale, window) for keys, rows in pairs])
        parts = [keys.weighed(rows, stores, scale, window) for keys, rows in pairs]
        rest, rest_weight = (torch.cat(each) for each in zip(*parts, strict=True))
        prefix, weight = self._prefix.weighed(query, stores, scale, window)
        share = (rest_weight - weight).sigmoid()[..., None]
        return prefix.float().lerp(rest.float(), share).to(query.dtype)


def _first_run(chunk: Chunk) -> int:
    """How many of a lone sequence's slots lie in a row, as those of a prompt mostly do."""
    slots, end = chunk.path.slots, chunk.start
    while end >= _LEAST_SHARED and slots[end - 1] - slots[0] != end - 1:
        end = end * 7 // 8
    return end


def _calls(
    chunks: Sequence[Chunk], start: int, most: int, *, is_shared: bool
) -> Iterator[list[Chunk]]:
    """Split chunks into attention calls. A row meets every key of its call, so few share one."""
    together, rows, keys = list[Chunk](), 0, 0
    for chunk in chunks:
        own_rows, own_keys = len(chunk.tokens), len(chunk.path) - start
        if together and rows * own_keys + own_rows * keys > most:
            yield together
            together, rows, keys = [], 0, 0
        together.append(chunk)
        rows, keys = rows + own_rows, max(keys, own_keys) if is_shared else keys + own_keys
    yield together


def _by_products(
    query: Tensor, keys: Tensor, values: Tensor, mask: Tensor | None, scale: float
) -> tuple[Tensor, Tensor]:
    """On a CPU, plain products use the bfloat16 instructions, and the fused kernel does not."""
    heads = []
    for rows, own_keys, own_values in zip(query[0] * scale, keys[0].mT, values[0], strict=True):
        scores = rows @ own_keys if mask is None else (rows @ own_keys).add_(mask)
        chances = scores.softmax(-1)
        heads.append((chances @ own_values, scores.amax(-1), chances.amax(-1)))
    attended, top_score, top_chance = (torch.stack(each) for each in zip(*heads, strict=True))
    if top_score.abs().amax() >= _LARGEST_SCORE:
        return attention_with_weights(query, keys, values, mask, scale)
    return attended, top_score - top_chance.float().log_()


class _Keys:
    """The keys at some `places` of these chunks' paths, and how far each lies before each row."""

    def __init__(self, chunks: Sequence[Chunk], places: slice, device: torch.device) -> None:
        owners = chunks[:1] if places.stop else chunks
        held = [torch.frombuffer(c.path.slots[places], dtype=torch.int32).long() for c in owners]
        slots = torch.cat(held).unique()
        low, high = int(slots[0]), int(slots[-1]) + 1
        is_in_place = high - low == len(slots)
        self._slots = slice(low, high) if is_in_place else slots.to(device)
        # Other sequences' slots get a later position, so the causal mask hides them.
        positions = torch.full([len(held), len(slots)], 2**30)
        for own, position in zip(held, positions, strict=True):
            position[torch.searchsorted(slots, own)] = torch.arange(len(own)) + (places.start or 0)
        distances = [
            torch.arange(chunk.start, len(chunk.path))[:, None] - position
            for chunk, position in zip(chunks, positions.expand(len(chunks), -1), strict=True)
        ]
        self._distance = torch.cat(distances).to(device)
        self._masks: dict[tuple[int | None, int], Tensor | None] = {}
        self.rows = len(self._distance)

    def attend(
        self, query: Tensor, stores: list[Tensor], scale: float, window: int | None
    ) -> Tensor:
        inputs = self._inputs(query, stores, window)
        return self._unfolded(nn.functional.scaled_dot_product_attention(*inputs, scale=scale))

    def weighed(
        self, query: Tensor, stores: list[Tensor], scale: float, window: int | None
    ) -> tuple[Tensor, Tensor]:
        """Like `attend`, plus the log-sum-exp of the scores, by which parts are merged."""
        inputs = self._inputs(query, stores, window)
        is_long = query.dtype == torch.bfloat16 and inputs[1].shape[2] >= _LEAST_FOR_PRODUCTS
        attended, weight = (_by_products if is_long else attention_with_weights)(*inputs, scale)
        return self._unfolded(attended), self._unfolded(weight[..., None])[..., 0]

    def _inputs(
        self, query: Tensor, stores: list[Tensor], window: int | None
    ) -> tuple[Tensor, Tensor, Tensor, Tensor | None]:
        slots = self._slots
        held = (s[slots] if isinstance(slots, slice) else s.index_select(0, slots) for s in stores)
        keys, values = (each.transpose(0, 1)[None] for each in held)
        # Heads that share their keys go in as further rows, so the keys are not repeated.
        sharing = query.shape[1] // keys.shape[1]
        if (window, sharing) not in self._masks:
            unseen = (self._distance < 0) | (self._distance >= (window or 2**29))
            mask = query.new_zeros(unseen.shape).masked_fill_(unseen, torch.finfo(query.dtype).min)
            self._masks[window, sharing] = mask.repeat(sharing, 1) if unseen.any() else None
        folded = query.transpose(0, 1).reshape(1, keys.shape[1], -1, query.shape[-1])
        return folded, keys, values, self._masks[window, sharing]

    def _unfolded(self, attended: Tensor) -> Tensor:
        return attended.reshape(-1, self.rows, attended.shape[-1]).transpose(0, 1)
