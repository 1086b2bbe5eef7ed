"""Awaiting a turn. It is the same loop, on a thread of its own."""

import asyncio
import threading
from collections.abc import AsyncIterator, Callable
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context

from hermes_core.cancel import interrupted_by
from hermes_core.events import Event, Listener
from hermes_core.limits import MAX_AWAITED_TURNS
from hermes_core.results import Result
from hermes_core.tools.execution import callers_loop

_STOPPING_SECONDS = 5  # Only the loading of a model takes longer to notice.


class TurnThreads:
    """The threads of awaited turns. They are few, as each turn holds several files open."""

    def __init__(self) -> None:
        self._threads = ThreadPoolExecutor(MAX_AWAITED_TURNS)

    async def awaited(self, run: Callable[[], Result]) -> Result:
        """Cancelling this is Ctrl-C to the turn."""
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
        """Closing this early cancels the turn."""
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
