"""Running the one loop on other threads: many turns for a batch, or one for `await`."""

import asyncio
import queue
import threading
from collections.abc import AsyncIterator, Callable, Generator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextvars import copy_context
from itertools import islice
from typing import Any, TypeVar

from hermes_core.cancel import POLL_SECONDS, Cancel, interrupted_by
from hermes_core.events import Event, Listener
from hermes_core.guard.consent import Approve, Decision
from hermes_core.limits import MAX_AWAITED_TURNS
from hermes_core.messages import ToolCall
from hermes_core.results import Result
from hermes_core.tools.execution import callers_loop

Item = TypeVar("Item")
Outcome = TypeVar("Outcome")
_STOPPING_SECONDS = 5  # Only the loading of a model takes longer to notice.


class Workers:
    """Runs jobs on a pool of threads, and asks for their approvals on the main thread."""

    def __init__(self, approve: Approve) -> None:
        self._approve = approve
        # For the main thread: jobs that have ended, and approvals to ask for.
        self._inbox: queue.SimpleQueue[Future[Any] | Callable[[], None]] = queue.SimpleQueue()
        self._main = threading.current_thread()

    def approve(self, call: ToolCall) -> Decision:
        if threading.current_thread() is self._main:
            return self._approve(call)
        answer, cancel = Future[Decision](), Cancel()
        self._inbox.put(lambda: answer.set_result(self._approve(call)))
        while True:
            try:
                return answer.result(POLL_SECONDS)
            except TimeoutError:
                cancel.check()

    def each(
        self, run: Callable[[Item], Outcome], items: Sequence[Item], width: int
    ) -> Generator[Outcome, None, None]:
        """Yield each item's outcome as it comes. Closing the generator stops all the work."""
        if width == 1:
            yield from map(run, items)
            return
        stopping = threading.Event()
        pool = ThreadPoolExecutor(width, initializer=interrupted_by, initargs=(stopping,))
        waiting = iter(items)

        def start(count: int) -> None:
            for item in islice(waiting, count):
                pool.submit(run, item).add_done_callback(self._inbox.put)

        try:
            start(2 * width)  # Enough that no thread is idle while an outcome is being used.
            for _ in items:
                while callable(message := self._inbox.get()):
                    message()
                start(1)
                yield message.result()
        finally:
            stopping.set()
            pool.shutdown(wait=False, cancel_futures=True)


class TurnThreads:
    """The threads of awaited turns. They are few, as each turn holds several files open."""

    def __init__(self) -> None:
        self._threads = ThreadPoolExecutor(MAX_AWAITED_TURNS)

    async def awaited(self, run: Callable[[], Result]) -> Result:
        """Run a turn on a thread. Cancelling this interrupts the turn, as Ctrl-C would."""
        loop, stop = asyncio.get_running_loop(), threading.Event()

        def work() -> Result:
            interrupted_by(stop)
            callers_loop.set(loop)
            return run()

        # A turn that a tool awaits must not queue behind the turn that called the tool.
        threads = ThreadPoolExecutor(1) if callers_loop.get() else self._threads
        turn = asyncio.wrap_future(job := threads.submit(copy_context().run, work))
        try:
            return await asyncio.shield(turn)
        except asyncio.CancelledError:
            stop.set()
            job.cancel()
            await asyncio.wait([turn], timeout=_STOPPING_SECONDS)
            raise

    async def streamed(self, run: Callable[[Listener], Result]) -> AsyncIterator[Event]:
        """Run a turn on a thread, and yield its events. Closing this early cancels the turn."""
        loop, events = asyncio.get_running_loop(), asyncio.Queue[Event | None]()

        def hear(event: Event) -> None:
            loop.call_soon_threadsafe(events.put_nowait, event)

        turn = asyncio.create_task(self.awaited(lambda: run(hear)))
        turn.add_done_callback(lambda _: events.put_nowait(None))
        try:
            while (event := await events.get()) is not None:
                yield event
            await turn
        finally:
            turn.cancel()
            await asyncio.wait([turn])
