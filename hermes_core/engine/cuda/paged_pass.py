"""A forward pass on fixed buffers, replayed from one CUDA graph for each size of pass."""

from collections.abc import Callable
from itertools import count

import numpy as np
import torch
from torch import Tensor

from hermes_core.engine.cuda.tiles import TILE_FIELDS, SlotTable, tiles_for
from hermes_core.engine.hardware import is_out_of_memory
from hermes_core.engine.runtime.chunks import Rows
from hermes_core.engine.runtime.model import FastPassError, Model

GRAPHED_SIZES = (1, 2, 4, 8, 16, 32, 64, 96, 128, 192, 256)
_NO_WINDOW = 2**30
Replay = Callable[[], Tensor]


class Inputs:
    """Views of one buffer, so that a pass costs one copy to the device."""

    def __init__(self, rows: int, asked: int, tiles: int, device: torch.device) -> None:
        lengths = [rows, rows, rows, asked, tiles * TILE_FIELDS]
        self._host = torch.zeros(sum(lengths), dtype=torch.int32)
        self._device = self._host.to(device, copy=True)
        self._columns = np.split(self._host.numpy(), np.cumsum(lengths)[:-1])
        self.tokens, self.positions, self.slots, self.asked, flat = self._device.split(lengths)
        self.tiles = flat.view(-1, TILE_FIELDS)

    def fill(self, rows: Rows, tiles: list[int]) -> None:
        """A row that only pads the pass is in no tile, and has no slot."""
        given = rows.tokens, rows.positions, rows.slots, rows.asked, tiles
        for column, values, padding in zip(self._columns, given, (0, 0, -1, 0, 0), strict=True):
            column[: len(values)], column[len(values) :] = values, padding
        self._device.copy_(self._host)


class PagedPass:
    """A `FastPass`. Its logits are valid until the next pass."""

    def __init__(self, model: Model) -> None:
        self._model, self._table = model, SlotTable(model.device)
        self._inputs = {n: Inputs(n, n, 2 * n, model.device) for n in GRAPHED_SIZES}
        self._replays: dict[int, Replay] = {}
        self._captured_for: object = None
        self._pool: object = None

    def __call__(self, rows: Rows) -> Tensor:
        self._table.update(rows.chunks)
        tiles, cache = tiles_for(rows, self._table.lines), self._model.cache
        size = next((size for size in GRAPHED_SIZES if size >= len(rows.tokens)), 0)
        exact = len(rows.tokens), max(len(rows.asked), 1), len(tiles) // TILE_FIELDS
        inputs = self._inputs.get(size) or Inputs(*exact, self._model.device)
        inputs.fill(rows, tiles)
        # A graph holds the addresses of the cache and the table.
        if (memory := (cache, cache.reserved, self._table.slots.shape)) != self._captured_for:
            self._replays, self._captured_for, self._pool = {}, memory, None
        if size in self._replays:
            return self._replays[size]()[: len(rows.asked)]
        try:
            logits = self._forward(inputs)  # Kernels are compiled, and the cache grows, out here.
            if size:
                self._replays[size] = self._capture(lambda: self._forward(inputs))
        except Exception as error:  # A driver or a compiler can fail in any way.
            if is_out_of_memory(error):
                self._captured_for = None
                raise
            raise FastPassError(f"the paged pass failed ({error!r:.200})") from error
        return logits[: len(rows.asked)]

    def _capture(self, forward: Replay) -> Replay:
        if self._model.device.type != "cuda":  # Triton's interpreter has no graphs.
            return forward
        graph, self._pool = torch.cuda.CUDAGraph(), self._pool or torch.cuda.graph_pool_handle()
        # Other threads, such as a tool's, may use the card meanwhile.
        with torch.cuda.graph(graph, pool=self._pool, capture_error_mode="thread_local"):  # type: ignore[arg-type]
            logits = forward()

        def replay() -> Tensor:
            graph.replay()
            return logits

        return replay

    def _forward(self, inputs: Inputs) -> Tensor:
        from hermes_core.engine.cuda.kernels import paged_attention

        paging, layer = (inputs.slots, inputs.positions, self._table.slots, inputs.tiles), count()

        def attention(
            query: Tensor, key: Tensor, value: Tensor, scale: float, window: int | None
        ) -> Tensor:
            stores = self._model.cache.stores(next(layer), key, value)
            return paged_attention(query, (key, value), stores, paging, scale, window or _NO_WINDOW)

        return self._model.logits(inputs.tokens, inputs.positions, inputs.asked, attention)
