"""The open questions. Each has a thread, and the model answers them together."""

import asyncio
from collections.abc import Awaitable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from hermes_core.cancel import Cancel
from hermes_core.errors import CancelledError
from hermes_core.limits import MAX_OPEN_REQUESTS
from hermes_fc.server.completer import Completed, Completer
from hermes_fc.server.question import Question

Progress = asyncio.Queue[str | Completed | Exception]


class Jobs:
    def __init__(self, completer: Completer) -> None:
        self._completer = completer
        self._threads = ThreadPoolExecutor(MAX_OPEN_REQUESTS)
        self._open: set[asyncio.Task[None]] = set()

    def __len__(self) -> int:
        return len(self._open)

    def submit(self, question: Question, client_left: Awaitable[object]) -> Progress:
        """The reply's text as it comes, and last how it ended."""
        progress: Progress = asyncio.Queue()
        task = asyncio.create_task(self._run(question, client_left, progress))
        self._open.add(task)
        task.add_done_callback(self._open.discard)
        return progress

    async def _run(self, question: Question, left: Awaitable[object], progress: Progress) -> None:
        loop, cancel = asyncio.get_running_loop(), Cancel(self._completer.settings.timeout)

        def send(text: str) -> None:
            loop.call_soon_threadsafe(progress.put_nowait, text)

        complete = self._completer.complete
        work = loop.run_in_executor(self._threads, complete, question, cancel, send)
        leaving = asyncio.ensure_future(left)
        try:
            either: list[asyncio.Future[Any]] = [work, leaving]
            await asyncio.wait(either, return_when=asyncio.FIRST_COMPLETED)
            progress.put_nowait(work.result() if work.done() else CancelledError("the client left"))
        except Exception as error:
            progress.put_nowait(error)
        finally:
            cancel.cancel()
            work.cancel()
            leaving.cancel()
