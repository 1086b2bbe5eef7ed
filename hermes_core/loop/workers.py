"""Running tasks on threads, while the main one keeps the terminal and hears Ctrl-C."""

import queue
import threading
from collections.abc import Callable, Generator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import islice
from typing import Any, TypeVar

from hermes_core.cancel import POLL_SECONDS, Cancel, interrupted_by
from hermes_core.messages import ToolCall
from hermes_core.tools.dispatch import Approve, Decision

Item = TypeVar("Item")
Outcome = TypeVar("Outcome")


class Workers:
    def __init__(self, approve: Approve) -> None:
        self._approve = approve
        self._news: queue.SimpleQueue[Future[Any] | Callable[[], None]] = queue.SimpleQueue()
        self._main = threading.current_thread()

    def approve(self, call: ToolCall) -> Decision:
        if threading.current_thread() is self._main:
            return self._approve(call)
        answer, cancel = Future[Decision](), Cancel()
        self._news.put(lambda: answer.set_result(self._approve(call)))
        while True:
            try:
                return answer.result(POLL_SECONDS)
            except TimeoutError:
                cancel.check()

    def each(
        self, run: Callable[[Item], Outcome], items: Sequence[Item], width: int
    ) -> Generator[Outcome, None, None]:
        """The outcomes as they come. Once this ends, for any reason, so does all the work."""
        if width == 1:
            yield from map(run, items)
            return
        stopping = threading.Event()
        pool = ThreadPoolExecutor(width, initializer=interrupted_by, initargs=(stopping,))
        waiting = iter(items)

        def start(count: int) -> None:
            for item in islice(waiting, count):
                pool.submit(run, item).add_done_callback(self._news.put)

        try:
            start(2 * width)  # Enough that no thread is idle while an outcome is being used.
            for _ in items:
                while callable(news := self._news.get()):
                    news()
                start(1)
                yield news.result()
        finally:
            stopping.set()
            pool.shutdown(wait=False, cancel_futures=True)
