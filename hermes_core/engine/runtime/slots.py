"""Which token's keys and values lie in which slot of the cache."""

from array import array
from collections import OrderedDict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

# Finished text is kept in case it is read again, but the cache grows for it only this far.
_IDLE_SHARE = 0.25
_IDLE_TOKENS = 32_768


@dataclass(eq=False, slots=True)
class Node:
    """A token in the prefix tree. Texts that start alike share their nodes."""

    token: int
    slot: int
    parent: "Node | None" = field(repr=False)
    children: dict[int, "Node"] = field(default_factory=dict, repr=False)
    readers: int = 0


class SlotPath:
    """A sequence's way through the tree, as far as the model has read it."""

    def __init__(self) -> None:
        self.nodes: list[Node] = []
        self.slots = array("i")  # of those nodes
        self.state: Any = None  # what a recurrent model remembers at the path's end
        self.uploaded = 0  # how many of the slots a table on the device holds

    def __len__(self) -> int:
        return len(self.nodes)


class Slots:
    def __init__(self, capacity: int) -> None:
        self.capacity = capacity
        self.size = 0  # slots that were ever handed out
        self._root = Node(-1, -1, None)
        self._free: list[int] = []
        self._idle: OrderedDict[Node, None] = OrderedDict()  # A child comes before its parent.

    @property
    def in_use(self) -> int:
        return self.size - len(self._free) - len(self._idle)

    @property
    def room(self) -> int:
        return self.capacity - self.in_use

    def follow(self, path: SlotPath, tokens: Sequence[int], end: int) -> None:
        """Lengthen the path, which holds the first of the tokens, as far as they are cached."""
        self._enter(path, self._cached(path, tokens[len(path) : end]))

    def extend(self, path: SlotPath, tokens: Sequence[int]) -> list[Node]:
        """Lengthen the path by these tokens. Returns the new nodes, which must be filled."""
        start = len(path)
        self._enter(path, self._cached(path, tokens))
        node, new = self._end_of(path), []
        for token in tokens[len(path) - start :]:
            child = node.children[token] = Node(token, self._take(), node)
            new.append(node := child)
        self._enter(path, new)
        return new

    def release(self, path: SlotPath, keep: int = 0) -> list[Node]:
        """Cut the path. The nodes that it loses stay cached while there is room."""
        cut = path.nodes[keep:]
        del path.nodes[keep:], path.slots[keep:]
        path.uploaded, path.state = min(path.uploaded, keep), path.state if keep else None
        for node in reversed(cut):
            node.readers -= 1
            if not node.readers:
                self._idle[node] = None
        return cut

    def forget(self, nodes: list[Node]) -> None:
        """Free those of these that nothing reads or follows. Parents must come first."""
        for node in reversed(nodes):
            if node in self._idle and not node.children:
                assert node.parent is not None
                del self._idle[node], node.parent.children[node.token]
                self._free.append(node.slot)

    def shrink(self, size: int) -> None:
        """Give up the slots from `size` on, which must be free."""
        self._free = [slot for slot in self._free if slot < size]
        self.size = self.capacity = min(self.size, size)

    def _end_of(self, path: SlotPath) -> Node:
        return path.nodes[-1] if path.nodes else self._root

    def _cached(self, path: SlotPath, tokens: Sequence[int]) -> list[Node]:
        node, found = self._end_of(path), []
        with suppress(KeyError):
            for token in tokens:
                found.append(node := node.children[token])
        return found

    def _enter(self, path: SlotPath, nodes: list[Node]) -> None:
        for node in nodes:
            if not node.readers:
                self._idle.pop(node, None)
            node.readers += 1
        path.nodes += nodes
        path.slots.fromlist([node.slot for node in nodes])

    def _take(self) -> int:
        most_idle = min(self.capacity * _IDLE_SHARE, _IDLE_TOKENS)
        may_grow = self.size < self.capacity and len(self._idle) < most_idle
        if self._idle and not (self._free or may_grow):
            self.forget([next(iter(self._idle))])
        if self._free:
            return self._free.pop()
        self.size += 1
        return self.size - 1
