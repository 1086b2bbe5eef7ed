"""Running one handler, in a way that can be given up on.

An async one runs on the loop of a caller who awaits us, or else on one long-lived loop. The
processes that an abandoned call leaves behind are ended, and no others.
"""

import asyncio
import inspect
import os
import signal
import sqlite3
import sys
import threading
import time
import traceback
from asyncio.subprocess import Process
from collections.abc import AsyncIterable, Callable, Iterable, Iterator
from contextlib import contextmanager, nullcontext, suppress
from contextvars import ContextVar, copy_context
from functools import cache
from subprocess import Popen
from typing import Any, ClassVar, Self

import psutil

from hermes_core.cancel import POLL_SECONDS, Cancel
from hermes_core.errors import CancelledError, ToolError
from hermes_core.files.wording import say
from hermes_core.messages import CallStatus, ToolCall, ToolResult
from hermes_core.tools.definition import Tool
from hermes_core.tools.failures import returned_error
from hermes_core.tools.values import as_json_data

call_was_abandoned = threading.Event()
_RING_AGAIN_SECONDS = 1  # The alarm repeats, as a handler's cleanup may hang too.
callers_loop: ContextVar[asyncio.AbstractEventLoop | None] = ContextVar("loop", default=None)
_starting = threading.Lock()


class Overrun(BaseException):
    """Ends a handler whose time is up. It is no Exception, which a handler might swallow."""


class RunningCall:
    """One call in progress. Threads cannot be killed, so one that overruns is abandoned."""

    def __init__(self, tool: Tool, call: ToolCall, keywords: dict[str, Any]) -> None:
        self._tool, self._call, self._keywords = tool, call, keywords
        self._started = time.monotonic()
        self._result: ToolResult | None = None
        self._returned: Any = None
        self._thread = threading.Thread(target=copy_context().run, args=(self._run,), daemon=True)
        self._is_inline = self._was_on_wrong_thread = False
        self.left_behind: set[int] | None = None  # the processes that it held when abandoned

    def start(self, cancel: Cancel, *, is_alone: bool) -> None:
        """Start a thread, unless the call runs alone with no set limit: `wait` then runs it."""
        has_limit = self._tool.options.timeout or cancel.has_time_limit
        can_use_alarm = _can_set_alarm() and asyncio._get_running_loop() is None
        self._is_inline = is_alone and can_use_alarm and not has_limit
        if not self._is_inline:
            self._thread.start()

    def wait(self, cancel: Cancel) -> ToolResult:
        limit = self._tool.timeout_seconds
        if self._is_inline:
            self._run_inline(cancel)
        while self._result is None and not (limit and self._seconds > limit):
            cancel.check()
            self._thread.join(POLL_SECONDS)
        may_repeat = self._tool.options.read_only and not (self._is_inline or callers_loop.get())
        if self._was_on_wrong_thread and may_repeat:
            self._result, self._is_inline = None, True
            self._run_inline(cancel)
        if self._result and not (limit and self._result.seconds > limit):
            return self._result
        return self._abandon("timeout", say("ran_too_long", name=self._call.name, seconds=limit))

    def give_up(self, status: CallStatus) -> ToolResult:
        """Stop waiting, and return the real result if there is one by now."""
        return self._result or self._abandon(status, say("ended_during_call"))

    def _abandon(self, status: CallStatus, text: str) -> ToolResult:
        self.left_behind = _processes_held_by(self._thread, self._returned)
        call_was_abandoned.set()
        return self._ended(status, text)

    @property
    def _seconds(self) -> float:
        return time.monotonic() - self._started

    def _run_inline(self, cancel: Cancel) -> None:
        cancel.check()
        self._started = time.monotonic()  # It may have waited for the calls before it.
        limits = filter(None, [self._tool.timeout_seconds, cancel.seconds_left])
        with suppress(Overrun), _alarm(min(limits, default=None)):
            self._run()

    def _run(self) -> None:
        try:
            self._returned = self._tool.handler(**self._keywords)
            content = as_json_data(resolve(self._returned, self._cancel_if_abandoned))
            failure = returned_error(content, may_write=not self._tool.options.read_only)
            self._result = self._ended("error", failure) if failure else self._ended("ok", content)
        except BaseException as error:  # A tool that calls sys.exit still owes a result.
            if self._is_inline and isinstance(error, KeyboardInterrupt | Overrun):
                raise
            text = error_text(error)
            if isinstance(error, sqlite3.ProgrammingError) and "same thread" in text:
                self._was_on_wrong_thread, text = True, say("wrong_thread")
            self._result = self._ended("error", text)

    def _cancel_if_abandoned(self) -> None:
        if self.left_behind is not None:
            raise CancelledError

    def _ended(self, status: CallStatus, content: Any) -> ToolResult:
        return ToolResult(self._call, content, status, self._seconds)


def error_text(error: BaseException) -> str:
    text = str(error) if isinstance(error, ToolError) else f"{type(error).__name__}: {error}"
    return str(as_json_data(text))


@contextmanager
def running_calls(*, may_start_processes: bool) -> Iterator[list[RunningCall]]:
    """A list for one round's calls. On exit, those that still run are abandoned."""
    calls: list[RunningCall] = []
    with NewChildren() if may_start_processes else nullcontext() as children:  # slow to list
        try:
            yield calls
        finally:
            for call in (call for call in calls if call.left_behind is None):
                call.give_up("interrupted")
            abandoned = [call.left_behind for call in calls if call.left_behind is not None]
            if children and abandoned:
                children.end(held=set().union(*abandoned))


def _can_set_alarm() -> bool:
    is_main = threading.current_thread() is threading.main_thread()
    return (
        is_main and hasattr(signal, "setitimer") and not any(signal.getitimer(signal.ITIMER_REAL))
    )


@contextmanager
def _alarm(seconds: float | None) -> Iterator[None]:
    """Raise Overrun after so many seconds, even in a call that sleeps or waits for a socket."""

    def ring(*_: object) -> None:
        raise Overrun

    if not _can_set_alarm():
        yield
        return
    before = signal.signal(signal.SIGALRM, ring)
    signal.setitimer(signal.ITIMER_REAL, seconds or 0, _RING_AGAIN_SECONDS)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, before)


def shared_loop() -> asyncio.AbstractEventLoop:
    with _starting:
        return _running_loop()


@cache
def _running_loop() -> asyncio.AbstractEventLoop:
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, name="async tools", daemon=True).start()
    return loop


def _is_pending(value: Any) -> bool:
    return inspect.isawaitable(value) or isinstance(value, AsyncIterable)


async def awaited(value: Any) -> Any:
    try:
        while _is_pending(value):
            value = await value if inspect.isawaitable(value) else [item async for item in value]
        return value
    except (SystemExit, KeyboardInterrupt) as error:  # These would stop the loop, for everyone.
        raise RuntimeError(repr(error)) from error


def resolve(value: Any, check: Callable[[], None] = lambda: None) -> Any:
    """The value, awaited if need be. If `check` raises meanwhile, the work is cancelled."""
    if not _is_pending(value):
        return value
    loop, done = callers_loop.get() or shared_loop(), threading.Event()
    future = asyncio.run_coroutine_threadsafe(awaited(value), loop)
    future.add_done_callback(lambda _: done.set())
    try:
        while not done.wait(POLL_SECONDS):
            check()
        return future.result()
    finally:
        future.cancel()


class NewChildren:
    """The processes that start during a `with`. No system tells which thread started one."""

    _open: ClassVar[set["NewChildren"]] = set()
    _lock = threading.Lock()
    _is_alone: bool

    def __enter__(self) -> Self:
        self._before = _children()
        with self._lock:
            self._open.add(self)
            for each in self._open:
                # A program that awaits us goes on meanwhile, and may start processes of its own.
                each._is_alone = len(self._open) == 1 and not callers_loop.get()
        return self

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._open.remove(self)

    def end(self, held: set[int]) -> None:
        """Kill the new processes: all, or only those `held` if other work ran meanwhile."""
        new = _children() - self._before
        end_process_trees(child for child in new if self._is_alone or child.pid in held)


def _children() -> set[psutil.Process]:
    return set(psutil.Process().children())


def _processes_held_by(thread: threading.Thread, coroutine: object) -> set[int]:
    """The ids of the processes that are in the local variables of a running call."""
    top = sys._current_frames().get(thread.ident or 0)
    frames = [frame for frame, _ in traceback.walk_stack(top)] if top else []
    while frame := getattr(coroutine, "cr_frame", None):
        frames.append(frame)
        coroutine = getattr(coroutine, "cr_await", None)
    values = [value for frame in frames for value in [*frame.f_locals.values()]]
    return {getattr(v, "pid", 0) for v in values if type(v) in (Popen, Process)}


def end_process_trees(roots: Iterable[psutil.Process]) -> None:
    for root in roots:
        family = [root]
        with suppress(psutil.Error):
            family += root.children(recursive=True)
        if os.name == "posix":  # A shell's group also holds the orphans it left behind.
            with suppress(OSError):
                os.killpg(root.pid, signal.SIGKILL)
        for process in family:
            with suppress(psutil.Error):
                process.kill()
