"""Ending the processes that abandoned calls leave behind, and no others."""

import os
import signal
import sys
import threading
import traceback
from asyncio.subprocess import Process
from collections.abc import Iterable
from contextlib import suppress
from subprocess import Popen
from typing import ClassVar, Self

import psutil

from hermes_core.tools.event_loop import callers_loop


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
        """All of them. Or, if others may have started some meanwhile, those that we `held`."""
        new = _children() - self._before
        end_process_trees(child for child in new if self._is_alone or child.pid in held)


def _children() -> set[psutil.Process]:
    return set(psutil.Process().children())


def held_by(thread: threading.Thread, coroutine: object) -> set[int]:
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
