"""Telling the attention kernel where each sequence's keys are. Only new slots are uploaded."""

from collections.abc import Sequence

import torch

from hermes_core.engine.runtime.chunks import Chunk, Rows
from hermes_core.engine.runtime.slots import SlotPath

TILE_ROWS = 16
TILE_FIELDS = 6  # first row, rows, table line, first key, end of keys, level (0 shared, 1 own)
_FIRST_LINES, _FIRST_LENGTH = 64, 8192


class SlotTable:
    """On the device, a line for each sequence with the slot of each of its tokens."""

    def __init__(self, device: torch.device) -> None:
        self.slots = torch.zeros(_FIRST_LINES, _FIRST_LENGTH, dtype=torch.int32, device=device)
        self.lines: dict[SlotPath, int] = {}

    def update(self, chunks: Sequence[Chunk]) -> None:
        """Upload what each path has gained. The table is replaced only when it must grow."""
        paths = [chunk.path for chunk in chunks]
        (lines, length), longest = self.slots.shape, max(len(path.slots) for path in paths)
        if len(paths) > lines or longest > length:
            shape = (
                lines if len(paths) <= lines else 2 * len(paths),
                length if longest <= length else 2 * longest,
            )
            self.slots, self.lines = self.slots.new_zeros(shape), {}
        places, slots, length = list[int](), list[int](), self.slots.shape[1]
        for path in paths:
            if path not in self.lines:
                self.lines[path], path.uploaded = self._free_line(paths), 0
            start = self.lines[path] * length
            places += range(start + path.uploaded, start + len(path.slots))
            slots += path.slots[path.uploaded :]
            path.uploaded = len(path.slots)
        new = torch.tensor([places, slots], dtype=torch.int32).to(self.slots.device)
        self.slots.view(-1)[new[0]] = new[1]

    def _free_line(self, busy: Sequence[SlotPath]) -> int:
        if len(self.lines) < len(self.slots):
            return len(self.lines)
        return self.lines.pop(min(self.lines.keys() - busy, key=len))


def tiles_for(rows: Rows, lines: dict[SlotPath, int]) -> list[int]:
    """The pass's tiles, flattened. A row lies in at most two."""
    tiles, row = list[int](), 0
    for group in rows.groups:
        first, shared = row, group.shared if len(group.chunks) > 1 else 0
        for chunk in group.chunks:
            count, line, start = len(chunk.tokens), lines[chunk.path], chunk.start
            for done in range(0, count, TILE_ROWS):
                some = min(TILE_ROWS, count - done)
                tiles += row + done, some, line, shared, start + done + some, 1
            row += count
        for top in range(first, row, TILE_ROWS) if shared else ():
            tiles += top, min(TILE_ROWS, row - top), line, 0, shared, 0
    return tiles
