"""Running one handler, in a way that can be given up on."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import copy_context
from typing import Any

from hermes_core.cancel import POLL_SECONDS, Cancel
from hermes_core.errors import CancelledError, ToolError
from hermes_core.files.wording import say
from hermes_core.messages import CallStatus, ToolCall, ToolResult
from hermes_core.tools.affinity import sqlite_use
from hermes_core.tools.definition import Tool
from hermes_core.tools.event_loop import awaited, callers_loop, resolve
from hermes_core.tools.interrupting import (
    Overrun,
    alarm,
    can_set_alarm,
    interrupt_queries,
    is_loop_running,
    run_watched,
)
from hermes_core.tools.processes import NewChildren, held_by
from hermes_core.tools.values import as_json_data

call_was_abandoned = threading.Event()


class RunningCall:
    """Python cannot kill a thread: one that overruns is abandoned, and its processes ended."""

    def __init__(self, tool: Tool, call: ToolCall, keywords: dict[str, Any]) -> None:
        self._tool, self._call, self._keywords = tool, call, keywords
        self._started = time.monotonic()
        self._result: ToolResult | None = None
        self._returned: Any = None
        self._thread = threading.Thread(target=copy_context().run, args=(self._run,), daemon=True)
        self._runs_here, self._sqlite = False, sqlite_use(tool)
        self.left_behind: set[int] | None = None  # the processes that it held when abandoned

    def start(self, *, may_run_here: bool) -> None:
        """Here it runs as a plain call would, so what only one thread may use still works."""
        is_free = not self._tool.options.timeout and can_set_alarm() and not is_loop_running()
        self._runs_here = not callers_loop.get() if self._sqlite else may_run_here and is_free
        if not self._runs_here:
            self._thread.start()

    def wait(self, cancel: Cancel) -> ToolResult:
        limit = self._tool.timeout_seconds
        if self._runs_here:
            self._run_here(cancel)
        while self._result is None and not self._has_overrun():
            cancel.check()
            self._thread.join(POLL_SECONDS)
        if self._result and not (limit and self._result.seconds > limit):
            return self._result
        return self._abandon("timeout", say("ran_too_long", name=self._call.name, seconds=limit))

    def give_up(self, status: CallStatus) -> ToolResult:
        """The real result if there is one by now."""
        return self._result or self._abandon(status, say("ended_during_call"))

    def _abandon(self, status: CallStatus, text: str) -> ToolResult:
        self.left_behind = held_by(self._thread, self._returned)
        if self._sqlite and self._thread.is_alive():
            interrupt_queries(self._sqlite.connections)
        call_was_abandoned.set()
        return self._ended(status, text)

    def _has_overrun(self) -> bool:
        limit = self._tool.timeout_seconds
        return bool(limit and self._seconds > limit)

    @property
    def _seconds(self) -> float:
        return time.monotonic() - self._started

    def _run_here(self, cancel: Cancel) -> None:
        def is_over() -> bool:
            return self._has_overrun() or cancel.is_set

        cancel.check()
        self._started = time.monotonic()  # It may have waited for the calls before it.
        limits = filter(None, [self._tool.timeout_seconds, cancel.seconds_left])
        with suppress(Overrun), alarm(min(limits, default=None)):
            if self._sqlite:
                run_watched(self._run, is_over, self._sqlite.connections)
            else:
                self._run()

    def _run(self) -> None:
        try:
            is_for_the_loop = self._sqlite and not self._runs_here
            self._returned = (
                self._on_loop() if is_for_the_loop else self._tool.handler(**self._keywords)
            )
            is_bound_here = bool(self._sqlite) and self._runs_here and not is_loop_running()
            value = resolve(self._returned, self._check_it_is_wanted, here=is_bound_here)
            content = as_json_data(value)
            self._result = ToolResult.returned(self._call, content, self._seconds)
        except BaseException as error:  # A tool that calls sys.exit still owes a result.
            if self._runs_here and isinstance(error, KeyboardInterrupt | Overrun):
                raise
            self._result = self._ended("error", error_text(error))

    async def _on_loop(self) -> Any:
        """The caller's thread is running its event loop. Even a cursor must be read there."""
        return as_json_data(await awaited(self._tool.handler(**self._keywords)))

    def _check_it_is_wanted(self) -> None:
        if self.left_behind is not None:
            raise CancelledError

    def _ended(self, status: CallStatus, content: Any) -> ToolResult:
        return ToolResult(self._call, content, status, self._seconds)


def error_text(error: BaseException) -> str:
    text = str(error) if isinstance(error, ToolError) else f"{type(error).__name__}: {error}"
    return str(as_json_data(text))


@contextmanager
def running_calls() -> Iterator[list[RunningCall]]:
    """A list for one round's calls. None of them outlasts it, as far as that can be helped."""
    calls: list[RunningCall] = []
    with NewChildren() as children:
        try:
            yield calls
        finally:
            for call in (call for call in calls if call.left_behind is None):
                call.give_up("interrupted")
            if abandoned := [call.left_behind for call in calls if call.left_behind is not None]:
                children.end(held=set().union(*abandoned))
