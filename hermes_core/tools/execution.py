"""Running one handler, in a way that can be given up on."""

import asyncio
import signal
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
from hermes_core.tools.definition import Tool
from hermes_core.tools.event_loop import resolve
from hermes_core.tools.processes import NewChildren, held_by
from hermes_core.tools.values import as_json_data

call_was_abandoned = threading.Event()


class _Overrun(BaseException):
    """Not an Exception, which a handler might swallow."""


class RunningCall:
    """Python cannot kill a thread: one that overruns is abandoned, and its processes ended."""

    def __init__(self, tool: Tool, call: ToolCall, keywords: dict[str, Any]) -> None:
        self._tool, self._call, self._keywords = tool, call, keywords
        self._started = time.monotonic()
        self._result: ToolResult | None = None
        self._returned: Any = None
        self._thread = threading.Thread(target=copy_context().run, args=(self._run,), daemon=True)
        self._runs_here = False
        self.left_behind: set[int] | None = None  # the processes that it held when abandoned

    def start(self, *, may_run_here: bool) -> None:
        """Here it runs as a plain call would, so what only one thread may use still works."""
        self._runs_here = may_run_here and not self._tool.options.timeout and _is_thread_free()
        if not self._runs_here:
            self._thread.start()

    def wait(self, cancel: Cancel) -> ToolResult:
        limit = self._tool.timeout_seconds
        if self._runs_here:
            with suppress(_Overrun), _alarm(limit):
                self._run()
        while self._result is None and not (limit and time.monotonic() - self._started > limit):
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
        call_was_abandoned.set()
        return self._ended(status, text)

    def _run(self) -> None:
        try:
            self._returned = self._tool.handler(**self._keywords)
            value = resolve(self._returned, self._check_it_is_wanted)
            self._result = self._ended("ok", as_json_data(value))
        except BaseException as error:  # A tool that calls sys.exit still owes a result.
            if self._runs_here and isinstance(error, KeyboardInterrupt | _Overrun):
                raise
            self._result = self._ended("error", error_text(error))

    def _check_it_is_wanted(self) -> None:
        if self.left_behind is not None:
            raise CancelledError

    def _ended(self, status: CallStatus, content: Any) -> ToolResult:
        return ToolResult(self._call, content, status, time.monotonic() - self._started)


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


def _is_thread_free() -> bool:
    """Whether an alarm can stop a call on this thread, and the call can run an event loop."""
    is_main = threading.current_thread() is threading.main_thread()
    has_alarm = hasattr(signal, "setitimer") and not any(signal.getitimer(signal.ITIMER_REAL))
    return is_main and has_alarm and asyncio._get_running_loop() is None


@contextmanager
def _alarm(seconds: float | None) -> Iterator[None]:
    def ring(*_: object) -> None:
        raise _Overrun

    before = signal.signal(signal.SIGALRM, ring)
    # It rings again, since cleaning up may wait for the very thing that hangs.
    signal.setitimer(signal.ITIMER_REAL, seconds or 0, 1)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, before)
