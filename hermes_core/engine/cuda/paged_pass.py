"""A forward pass on fixed buffers, replayed from one CUDA graph for each size of pass."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from functools import cache
from itertools import count

import numpy as np
import torch
from torch import Tensor

from hermes_core.engine.cuda.tiles import TILE_FIELDS, SlotTable, tiles_for
from hermes_core.engine.hardware import is_out_of_memory
from hermes_core.engine.runtime.chunks import Rows
from hermes_core.engine.runtime.model import FastPassError, Model
from hermes_core.errors import first_line

GRAPHED_SIZES = (1, 2, 4, 8, 16, 32, 64, 96, 128, 192, 256)
NO_WINDOW = 2**30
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


class Graphs:
    """CUDA graphs that share their memory. Triton's interpreter has none, and runs a pass anew."""

    def __init__(self, device: torch.device) -> None:
        self._device, self._is_a_card = device, device.type == "cuda"
        self._pool = torch.cuda.graph_pool_handle() if self._is_a_card else None

    def capture(self, forward: Replay) -> Replay:
        if not self._is_a_card:
            return forward
        graph = torch.cuda.CUDAGraph()
        # In this mode, other threads, such as a tool's, may use the card meanwhile.
        capturing = torch.cuda.graph(
            graph, self._pool, _capture_stream(self._device), capture_error_mode="thread_local"
        )
        # After a failed capture, torch leaves its stream current. The outer block restores ours.
        with torch.cuda.stream(torch.cuda.current_stream(self._device)), capturing:
            logits = forward()

        def replay() -> Tensor:
            graph.replay()
            return logits

        return replay

    def wait(self) -> None:
        """A card reports an error only at the next wait, where it would be blamed on other code."""
        if self._is_a_card:
            torch.cuda.current_stream(self._device).synchronize()


@cache
def _capture_stream(device: torch.device) -> torch.cuda.Stream:
    """One for each card: torch's own is on the first, and cuBLAS keeps memory for every stream."""
    return torch.cuda.Stream(device)


def made_current(device: torch.device) -> AbstractContextManager[object]:
    """Triton and graphs use the thread's current card, whichever holds the tensors."""
    return torch.cuda.device(device) if device.type == "cuda" else nullcontext()


class PagedPass:
    """A model's `fast_pass`. Its logits are valid until the next pass."""

    def __init__(self, model: Model) -> None:
        self._model, self._table = model, SlotTable(model.device)
        self._inputs = {n: Inputs(n, n, 2 * n, model.device) for n in GRAPHED_SIZES}
        self._replays: dict[int, Replay] = {}
        self._captured_for: object = None
        self._graphs = Graphs(model.device)
        self._logits: Tensor | None = None  # shared by all graphs, as it is large

    def __call__(self, rows: Rows) -> Tensor:
        try:
            with made_current(self._model.device):
                logits = self._run(rows)
                self._graphs.wait()
        except Exception as error:  # A driver or a compiler can fail in any way.
            if is_out_of_memory(error):
                self._captured_for = None  # The graphs' memory is given up too.
                raise
            raise FastPassError(f"the paged pass failed ({first_line(error)[:200]})") from error
        return logits[: len(rows.asked)]

    def _run(self, rows: Rows) -> Tensor:
        self._table.update(rows.chunks)
        tiles, kv_cache = tiles_for(rows, self._table.lines), self._model.cache
        size = next((size for size in GRAPHED_SIZES if size >= len(rows.tokens)), 0)
        exact = len(rows.tokens), max(len(rows.asked), 1), len(tiles) // TILE_FIELDS
        inputs = self._inputs.get(size) or Inputs(*exact, self._model.device)
        inputs.fill(rows, tiles)
        if kv_cache.size < kv_cache.reserved or self._addresses() != self._captured_for:
            self._replays, self._graphs = {}, Graphs(self._model.device)
        if size in self._replays:
            return self._replays[size]()
        logits = self._forward(inputs)  # Kernels are compiled, and the cache grows, out here.
        self._captured_for = self._addresses()
        if size:
            if self._logits is None:
                self._logits = logits.new_empty(GRAPHED_SIZES[-1], logits.shape[-1])
            output = self._logits[:size]
            self._replays[size] = self._graphs.capture(lambda: output.copy_(self._forward(inputs)))
        return logits

    def _addresses(self) -> object:
        """Changes when the cache or the table moves, as a graph holds their addresses."""
        return self._model.cache, self._model.cache.moves, self._table.slots.shape

    def _forward(self, inputs: Inputs) -> Tensor:
        from hermes_core.engine.cuda.kernels import paged_attention

        paging, layer = (inputs.slots, inputs.positions, self._table.slots, inputs.tiles), count()

        def attention(
            query: Tensor, key: Tensor, value: Tensor, scale: float, window: int | None
        ) -> Tensor:
            stores = self._model.cache.stores(next(layer), key, value)
            return paged_attention(query, (key, value), stores, paging, scale, window or NO_WINDOW)

        return self._model.logits(inputs.tokens, inputs.positions, inputs.asked, attention)
