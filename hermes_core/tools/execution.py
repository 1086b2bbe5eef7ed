"""Running one handler on a thread that can be given up on."""

import asyncio
import contextlib
import inspect
import json
import os
import signal
import sys
import threading
import time
import traceback
from collections.abc import Callable
from subprocess import Popen
from typing import Any

import psutil
from pydantic_core import to_json as dump_json

from hermes_core.cancel import POLL_SECONDS, Cancel
from hermes_core.errors import ToolError
from hermes_core.files.wording import say
from hermes_core.messages import CallStatus, ToolCall, ToolResult, to_json
from hermes_core.tools.definition import Tool

_CALL_THREAD = "tool call of"


class RunningCall:
    """Python cannot kill a thread: one that overruns is abandoned, and its processes ended."""

    def __init__(self, tool: Tool, call: ToolCall, keywords: dict[str, Any]) -> None:
        self._tool, self._call = tool, call
        self._started = time.monotonic()
        self._result: ToolResult | None = None
        self._thread = threading.Thread(target=self._run, args=(keywords,), daemon=True)
        self._thread.name = _calls_of(threading.current_thread())
        self._thread.start()

    def wait(self, cancel: Cancel) -> ToolResult:
        limit = self._tool.timeout_seconds
        while self._result is None:
            cancel.check()
            if limit and time.monotonic() - self._started > limit:
                break
            self._thread.join(POLL_SECONDS)
        if self._result and not (limit and self._result.seconds > limit):
            return self._result
        return self._ended("timeout", say("ran_too_long", name=self._call.name, seconds=limit))

    def give_up(self, status: CallStatus) -> ToolResult:
        """The real result if there is one by now."""
        return self._result or self._ended(status, say("ended_during_call"))

    def _run(self, keywords: dict[str, Any]) -> None:
        self._result = self._ended(*call_handler(self._tool.function, keywords))

    def _ended(self, status: CallStatus, content: Any) -> ToolResult:
        return ToolResult(self._call, content, status, time.monotonic() - self._started)


def call_handler(function: Callable[..., Any], keywords: dict[str, Any]) -> tuple[CallStatus, Any]:
    try:
        value = function(**keywords)
        return "ok", as_json_data(asyncio.run(value) if inspect.iscoroutine(value) else value)
    except ToolError as error:
        return "error", str(error)
    except BaseException as error:  # A tool that calls sys.exit still owes a result.
        return "error", f"{type(error).__name__}: {error}"


def as_json_data(value: Any) -> Any:
    def unknown(value: Any) -> Any:  # pandas, NumPy, and whatever else
        convert = getattr(value, "to_dict", None) or getattr(value, "tolist", None)
        return convert() if convert else str(value)

    return json.loads(dump_json(value, inf_nan_mode="null", fallback=unknown))


def shorten(content: Any, max_chars: int) -> Any:
    """The content itself, or its beginning with a note that says it was cut."""
    text = content if isinstance(content, str) else to_json(content)
    if len(text) <= max_chars:
        return content
    return say("result_cut", text=text[:max_chars], shown=max_chars, length=len(text))


def child_processes() -> set[psutil.Process]:
    return set(psutil.Process().children())


def _calls_of(conversation: threading.Thread) -> str:
    return f"{_CALL_THREAD} {conversation.ident}"


def children_of_other_conversations() -> set[psutil.Process]:
    """Those that their running calls hold. No system tells which thread started a process."""
    own, frames, pids = _calls_of(threading.current_thread()), sys._current_frames(), set()
    for thread in threading.enumerate():
        if thread.name.startswith(_CALL_THREAD) and thread.name != own and thread.ident in frames:
            for frame, _ in traceback.walk_stack(frames[thread.ident]):
                pids |= {
                    getattr(v, "pid", 0) for v in [*frame.f_locals.values()] if type(v) is Popen
                }
    return {child for child in child_processes() if child.pid in pids}


def end_process_trees(roots: set[psutil.Process]) -> None:
    for root in roots:
        family = [root]
        with contextlib.suppress(psutil.Error):
            family += root.children(recursive=True)
        if os.name == "posix":  # A shell's group also holds the orphans it left behind.
            with contextlib.suppress(OSError):
                os.killpg(root.pid, signal.SIGKILL)
        for process in family:
            with contextlib.suppress(psutil.Error):
                process.kill()
