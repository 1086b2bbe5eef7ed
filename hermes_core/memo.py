"""Remembering work, so that a step of a conversation pays only for what is new in it."""

import pickle
import threading
import weakref
from collections.abc import Callable, Sequence
from typing import Generic, TypeVar

Thing = TypeVar("Thing")
Value = TypeVar("Value")


class Memo(Generic[Value]):
    """Values by the text or data that decides them. The latest `most_bytes` of keys are kept."""

    def __init__(self, most_bytes: int = 500_000) -> None:
        self._most_bytes = most_bytes
        self._recent, self._older = dict[str | bytes, Value](), dict[str | bytes, Value]()
        self._bytes, self._making = 0, threading.Lock()

    def get(self, data: object, make: Callable[[], Value]) -> Value:
        key = data if isinstance(data, str) else pickle.dumps(data)  # far quicker than JSON
        if (value := self._recent.get(key)) is not None:
            return value
        with self._making:  # The tasks of a sweep all ask at once, and one answer will do.
            if key not in self._recent:
                value = self._older[key] if key in self._older else make()
                if self._bytes > self._most_bytes:
                    self._older, self._recent, self._bytes = self._recent, {}, 0
                self._recent[key], self._bytes = value, self._bytes + len(key)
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
