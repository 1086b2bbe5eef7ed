"""Which token's keys and values lie in which slot of the cache."""

from collections import OrderedDict
from collections.abc import Sequence
from dataclasses import dataclass, field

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


Path = list[Node]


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

    def follow(self, path: Path, tokens: Sequence[int]) -> None:
        """Lengthen the path, which holds the first of the tokens, as far as they are cached."""
        node = path[-1] if path else self._root
        while len(path) < len(tokens) and (child := node.children.get(tokens[len(path)])):
            child.readers += 1
            self._idle.pop(child, None)
            path.append(node := child)

    def extend(self, path: Path, tokens: Sequence[int]) -> Path:
        """Lengthen the path over all the tokens. Returns the new nodes, which must be filled."""
        self.follow(path, tokens)
        known = len(path)
        for token in tokens[known:]:
            parent = path[-1] if path else self._root
            parent.children[token] = Node(token, self._take(), parent, readers=1)
            path.append(parent.children[token])
        return path[known:]

    def release(self, path: Path, keep: int = 0) -> None:
        """Cut the path. What it held stays cached while there is room."""
        while len(path) > keep:
            node = path.pop()
            node.readers -= 1
            if not node.readers:
                self._idle[node] = None

    def forget(self, nodes: Path) -> None:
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

    def _take(self) -> int:
        most_idle = min(self.capacity * _IDLE_SHARE, _IDLE_TOKENS)
        may_grow = self.size < self.capacity and len(self._idle) < most_idle
        if self._idle and not (self._free or may_grow):
            self.forget([next(iter(self._idle))])
        if self._free:
            return self._free.pop()
        self.size += 1
        return self.size - 1
