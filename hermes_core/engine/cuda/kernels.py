"""Attention over keys and values in numbered slots, in Triton, with shapes that a graph can replay.

The work is a list of tiles. A tile is up to TILE_ROWS neighbouring rows of the pass, and a range of
keys in one line of the slot table. A row lies in one tile for the prefix that its group shares,
which is so read once for many rows, and in one for the rest of its own sequence.
"""

import torch
import triton
import triton.language as tl
from torch import Tensor

from hermes_core.engine.cuda.tiles import TILE_ROWS

_KEY_CELLS = 64 * 128  # Keys times channels that fit a card's shared memory at once.
_BUSY_ROWS, _MOST_SPLITS = 256, 16


@triton.jit(do_not_specialize=["splits", "window", "line_length"])
def _attend_tile(
    queries, keys, values, table, tiles, positions, sums, weights,
    splits, window, scale, line_length,
    KV_HEADS: tl.constexpr, GROUP: tl.constexpr, GROUP_PAD: tl.constexpr,
    DIM: tl.constexpr, DIM_PAD: tl.constexpr, ROWS: tl.constexpr, KEYS: tl.constexpr,
):  # fmt: skip
    tile, kv_head, split = tiles + tl.program_id(0) * 6, tl.program_id(1), tl.program_id(2)
    count = tl.load(tile + 1)
    if count > 0:
        line, first_key, end_key = tl.load(tile + 2), tl.load(tile + 3), tl.load(tile + 4)
        share = tl.cdiv(tl.cdiv(end_key - first_key, splits), KEYS) * KEYS
        start = first_key + split * share
        end = tl.minimum(start + share, end_key)
        lane, channel = tl.arange(0, ROWS * GROUP_PAD), tl.arange(0, DIM_PAD)
        row = tl.load(tile) + lane // GROUP_PAD
        is_real = (lane // GROUP_PAD < count) & (lane % GROUP_PAD < GROUP)
        at = (row * KV_HEADS + kv_head) * GROUP + lane % GROUP_PAD
        cells = is_real[:, None] & (channel < DIM)[None, :]
        query = tl.load(queries + at[:, None] * DIM + channel[None, :], mask=cells, other=0.0)
        position = tl.load(positions + row, mask=is_real, other=0)
        peak = tl.full([ROWS * GROUP_PAD], -1e30, tl.float32)
        total = tl.zeros([ROWS * GROUP_PAD], tl.float32)
        mixed = tl.zeros([ROWS * GROUP_PAD, DIM_PAD], tl.float32)
        for block in range(start, end, KEYS):
            key_at = block + tl.arange(0, KEYS)
            slot = tl.load(table + line * line_length + key_at, mask=key_at < end, other=0).to(
                tl.int64
            )
            cell = (slot * KV_HEADS + kv_head)[:, None] * DIM + channel[None, :]
            held = (key_at < end)[:, None] & (channel < DIM)[None, :]
            key = tl.load(keys + cell, mask=held, other=0.0)
            distance = position[:, None] - key_at[None, :]
            seen = (key_at < end)[None, :] & (distance >= 0) & (distance < window)
            score = tl.where(
                seen, tl.dot(query, tl.trans(key), input_precision="ieee") * scale, -1e30
            )
            new_peak = tl.maximum(peak, tl.max(score, 1))
            chance = tl.where(seen, tl.exp(score - new_peak[:, None]), 0.0)
            decay = tl.exp(peak - new_peak)
            value = tl.load(values + cell, mask=held, other=0.0)
            mixed = mixed * decay[:, None] + tl.dot(
                chance.to(value.dtype), value, input_precision="ieee"
            )
            total, peak = total * decay + tl.sum(chance, 1), new_peak
        out = (at.to(tl.int64) * 2 + tl.load(tile + 5)) * splits + split
        total = tl.maximum(total, 1e-30)
        tl.store(weights + out, peak + tl.log(total), mask=is_real)
        if start < end:
            tl.store(
                sums + out[:, None] * DIM + channel[None, :], mixed / total[:, None], mask=cells
            )


@triton.jit(do_not_specialize=["parts"])
def _merge(
    sums, weights, output, parts, DIM: tl.constexpr, DIM_PAD: tl.constexpr, PARTS: tl.constexpr
):
    at, part, channel = tl.program_id(0), tl.arange(0, PARTS), tl.arange(0, DIM_PAD)
    weight = tl.load(weights + at * parts + part, mask=part < parts, other=-1e30)
    cells = (weight > -1e29)[:, None] & (channel < DIM)[None, :]
    pieces = tl.load(
        sums + (at * parts + part)[:, None] * DIM + channel[None, :], mask=cells, other=0.0
    )
    share = tl.exp(weight - tl.max(weight, 0))
    merged = tl.sum(pieces.to(tl.float32) * share[:, None], 0) / tl.sum(share, 0)
    tl.store(output + at * DIM + channel, merged, mask=channel < DIM)


@triton.jit
def _store(key, value, keys, values, slots, WIDTH: tl.constexpr, PAD: tl.constexpr):
    row, cell = tl.program_id(0), tl.arange(0, PAD)
    slot = tl.load(slots + row).to(tl.int64)
    if slot >= 0:
        to, source, is_real = slot * WIDTH + cell, row * WIDTH + cell, cell < WIDTH
        tl.store(keys + to, tl.load(key + source, mask=is_real), mask=is_real)
        tl.store(values + to, tl.load(value + source, mask=is_real), mask=is_real)


def paged_attention(
    query: Tensor,
    new: tuple[Tensor, Tensor],
    stores: list[Tensor],
    paging: tuple[Tensor, Tensor, Tensor, Tensor],
    scale: float,
    window: int,
) -> Tensor:
    """Stores the new keys and values, each [row, head, channel], and then attends."""
    (rows, heads, dim), kv_heads, pad = query.shape, new[0].shape[1], triton.next_power_of_2
    (slots, positions, table, tiles), width = paging, kv_heads * dim
    query, key, value = (
        query.contiguous(),
        new[0].flatten(1).contiguous(),
        new[1].flatten(1).contiguous(),
    )
    _store[rows,](key, value, *stores, slots, width, pad(width))
    # Few rows cannot fill the card without splitting their keys.
    splits, group = min(max(_BUSY_ROWS // rows, 1), _MOST_SPLITS), heads // kv_heads
    sums = query.new_empty(rows, heads, 2 * splits, dim)
    weights = query.new_full((rows, heads, 2 * splits), -1e30, dtype=torch.float32)
    channels = max(pad(dim), 16)
    keys_at_once = min(max(_KEY_CELLS // channels, 16), 64)
    _attend_tile[len(tiles), kv_heads, splits](
        query, *stores, table, tiles, positions, sums, weights,
        splits, window, scale, table.shape[1],
        kv_heads, group, pad(group), dim, channels, TILE_ROWS, keys_at_once,
        num_stages=2,
    )  # fmt: skip
    output = torch.empty_like(query)
    parts = 2 * splits
    _merge[rows * heads,](sums, weights, output, parts, dim, channels, pad(parts), num_warps=2)
    return output
