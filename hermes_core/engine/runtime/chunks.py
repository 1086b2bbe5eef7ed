"""What each sequence brings to a pass, and which sequences start alike."""

from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate

from hermes_core.engine.runtime.slots import SlotPath


@dataclass(slots=True, eq=False)
class Chunk:
    """One sequence's rows in a pass: the last tokens of its path."""

    tokens: list[int]
    path: SlotPath
    new: int  # how many of the last rows are still to be stored
    asked: int  # how many of the last rows need logits

    @property
    def start(self) -> int:
        return len(self.path.nodes) - len(self.tokens)


@dataclass(slots=True)
class Group:
    """Chunks whose paths have the same first `shared` slots, all of them before their own rows."""

    chunks: list[Chunk]
    shared: int


def grouped(chunks: Sequence[Chunk]) -> list[Group]:
    """A chunk joins a group if that keeps at least half of what the group shares."""
    groups: list[Group] = []
    for chunk in chunks:
        for group in groups:
            if 0 < group.shared <= 2 * (shared := _shared(chunk, group)):
                group.chunks.append(chunk)
                group.shared = shared
                break
        else:
            groups.append(Group([chunk], chunk.start))
    return groups


def _shared(chunk: Chunk, group: Group) -> int:
    """Paths in a tree never meet again once they have parted."""
    own, theirs = chunk.path.slots, group.chunks[0].path.slots
    most = min(chunk.start, group.shared)
    if not most or own[most - 1] == theirs[most - 1]:
        return most
    return bisect_left(range(most), True, key=lambda place: own[place] != theirs[place])


@dataclass(slots=True)
class Rows:
    """A pass's rows, group after group. `asked` lists rows in the order of the given chunks."""

    groups: list[Group]
    chunks: list[Chunk]
    tokens: list[int]
    positions: list[int]
    slots: list[int]  # -1 for a row that is stored already
    asked: list[int]

    @classmethod
    def of(cls, chunks: Sequence[Chunk]) -> "Rows":
        groups = grouped(chunks)
        rows = cls(groups, [chunk for group in groups for chunk in group.chunks], [], [], [], [])
        for chunk in rows.chunks:
            end = len(chunk.path.slots)
            rows.tokens += chunk.tokens
            rows.positions += range(end - len(chunk.tokens), end)
            rows.slots += [-1] * (len(chunk.tokens) - chunk.new)
            rows.slots += chunk.path.slots[end - chunk.new :]
        ends = dict(zip(rows.chunks, accumulate(len(c.tokens) for c in rows.chunks), strict=True))
        rows.asked = [row for c in chunks for row in range(ends[c] - c.asked, ends[c])]
        return rows
