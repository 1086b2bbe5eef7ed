"""Remembering work, so that a step of a conversation pays only for what is new in it."""

import threading
import weakref
from collections.abc import Callable, Sequence
from typing import Generic, TypeVar

Thing = TypeVar("Thing")
Value = TypeVar("Value")


class Memo(Generic[Value]):
    """Values by a text that decides them. At least the latest `most_chars` of texts are kept."""

    def __init__(self, most_chars: int = 500_000) -> None:
        self._most_chars = most_chars
        self._recent, self._older = dict[str, Value](), dict[str, Value]()
        self._chars, self._making = 0, threading.Lock()

    def get(self, key: str, make: Callable[[], Value]) -> Value:
        if (value := self._recent.get(key)) is not None:
            return value
        with self._making:  # The tasks of a sweep all ask at once, and one answer will do.
            if key not in self._recent:
                value = self._older[key] if key in self._older else make()
                if self._chars > self._most_chars:
                    self._older, self._recent, self._chars = self._recent, {}, 0
                self._recent[key], self._chars = value, self._chars + len(key)
            return self._recent[key]


def once_per_object(work: Callable[[Thing], Value]) -> Callable[[Thing], Value]:
    """For what never changes but has no hash, such as a message. The value goes with the object."""
    known: dict[int, Value] = {}

    def remembered(thing: Thing) -> Value:
        if (key := id(thing)) not in known:
            known[key] = work(thing)
            weakref.finalize(thing, known.pop, key, None)
        return known[key]

    return remembered


def shared_length(one: Sequence[object], other: Sequence[object]) -> int:
    """How far two texts or lists start alike. Comparing halves is far quicker than a loop."""
    low, high = 0, min(len(one), len(other))
    while low < high:
        middle = (low + high + 1) // 2
        low, high = (middle, high) if one[low:middle] == other[low:middle] else (low, middle - 1)
    return low
