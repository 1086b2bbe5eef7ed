"""In a task's process: lead its tools to their copy of the data, and stop any other change.

This guards against accidents. It is no defence against code that means to get out.
"""

import builtins
import io
import os
import site
import socket
import ssl
import sys
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial, partialmethod
from pathlib import Path
from typing import Any, Literal

from hermes_core.errors import UsageError
from hermes_fc.evaluation.sandbox.databases import watch_databases
from hermes_fc.evaluation.sandbox.mirror import Mirror, is_inside

Phase = Literal["import", "write", "trusted"]
_WRITING = os.O_WRONLY | os.O_RDWR | os.O_CREAT | os.O_TRUNC
# The audit events that change a file. For each path, its position and that of its folder's handle.
_FILE_EVENTS: dict[str, list[tuple[int, int | None]]] = {
    **{event: [(0, -1)] for event in ("os.remove", "os.rmdir", "os.mkdir", "shutil.rmtree")},
    **{event: [(0, -1)] for event in ("os.chmod", "os.chown", "os.utime")},
    **{event: [(0, 2), (1, 3)] for event in ("os.rename", "os.link")},
    **{event: [(0, None)] for event in ("open", "os.truncate", "os.setxattr", "os.removexattr")},
    "os.symlink": [(1, 2)],
}
_PROCESS_EVENTS = {
    *("subprocess.Popen", "os.system", "os.exec", "os.posix_spawn", "os.spawn"),
    *("os.fork", "os.forkpty", "os.startfile"),
}
_SOCKET_EVENTS = {"socket.connect", "socket.sendto", "socket.sendmsg"}
_TAKE_PATHS = (
    *("open", "stat", "lstat", "access", "listdir", "scandir", "chdir", "mkdir", "rmdir"),
    *("remove", "unlink", "rename", "replace", "truncate", "chmod", "utime"),
)
_NO_FILES = (os.devnull, "/dev/stdout", "/dev/stderr", "/dev/tty")


class OutsideChangeError(UsageError):
    """A tool would have changed something real. It ends the whole experiment."""

    @classmethod
    def of_file(cls, who: str, path: Path) -> "OutsideChangeError":
        nearest = next(each for each in (path, *path.parents) if each.exists())
        return cls(
            f"{who} would change {path}, which is in no sandbox. Give each task its own copy with "
            f"--sandbox {nearest} or its folder, or let tasks change the real one with --in_place"
        )


class _Stopped(BaseException):
    """Ends the tool's code. It is no Exception, which a tool might swallow."""


class Watch:
    """Stops changes outside the task's `folder`, for the rest of the process's life.

    An import may not change files. A write may also not use sockets or child processes, whose
    effects cannot be seen. With `in_place`, nothing is stopped.
    """

    def __init__(self, folder: Path, mirror: Mirror, *, in_place: bool) -> None:
        self._folder, self._mirror, self._in_place = folder, mirror, in_place
        self._who, self._phase = "a tool", "write"
        self._stop: OutsideChangeError | None = None
        self.has_started_processes = False
        if mirror.sandboxed:
            for name in _TAKE_PATHS:
                setattr(os, name, partial(self._on_the_copy, getattr(os, name)))
            vars(builtins)["open"] = vars(io)["open"] = partial(self._on_the_copy, io.open)
        watch_databases(mirror, self._check_file, self._check_unseen)
        # A connection may have been opened earlier, and sending on it raises no audit event.
        for kind in (socket.socket, ssl.SSLSocket):
            for name in ("send", "sendall"):
                setattr(kind, name, partialmethod(_send, self._check_socket, getattr(kind, name)))
        sys.addaudithook(self._hear)

    @contextmanager
    def during(self, phase: Phase, who: str = "") -> Iterator[None]:
        """Raises OutsideChangeError at the end if anything was stopped, even if it was caught."""
        self._who, self._phase = who, phase
        try:
            yield
        finally:
            self._who, self._phase = "a tool", "write"  # Its threads may run on.
            if self._stop:
                raise self._stop from None

    def _on_the_copy(self, function: Callable[..., Any], /, *values: Any, **named: Any) -> Any:
        redirected = self._mirror.redirected
        return function(*map(redirected, values), **{k: redirected(v) for k, v in named.items()})

    def _hear(self, event: str, details: tuple[Any, ...]) -> None:
        if event == "shutil.rmtree":  # It works through the functions that lead to the copy.
            details = (self._mirror.redirected(details[0]), *details[1:])
        if event in _FILE_EVENTS:
            is_harmless = event == "open" and not details[2] & _WRITING
            for path, handle in () if is_harmless else _FILE_EVENTS[event]:
                found = _located(details[path], None if handle is None else details[handle])
                if found and not (event == "os.mkdir" and found.is_dir()):
                    self._check_file(found)
        elif event in _PROCESS_EVENTS:
            self.has_started_processes = True
            self._check_unseen(f"start a process ({event}: {details[0] if details else 'itself'})")
        elif event in _SOCKET_EVENTS:
            self._check_socket(details[1])

    def _check_file(self, path: Path) -> None:
        if self._in_place or self._phase == "trusted" or path.is_relative_to(self._folder):
            return
        if is_inside(path, self._mirror.sandboxed):
            cause = f"{self._who} would change the real {path}, and not its copy in the sandbox"
            self._refuse(OutsideChangeError(f"{cause}. Let it use a relative path"))
        if not _is_a_library_loading():
            self._refuse(OutsideChangeError.of_file(self._who, path))

    def _check_socket(self, address: object) -> None:
        if address:  # A pair of sockets within this program has none.
            self._check_unseen(f"send to {address}")

    def _check_unseen(self, action: str) -> None:
        if self._phase == "write" and not self._in_place and not _is_a_library_loading():
            fix = "If it changes nothing, mark it read_only=True. If it may, give --in_place"
            cause = f"{self._who} would {action}, whose effects no sandbox can contain. {fix}"
            self._refuse(OutsideChangeError(cause))

    def _refuse(self, stop: OutsideChangeError) -> None:
        self._stop = self._stop or stop
        raise _Stopped


def _send(
    line: socket.socket, check: Callable[[object], None], send: Callable[..., Any], *data: Any
) -> Any:
    with suppress(OSError):  # It is not connected, as `send` will say.
        check(line.getpeername())
    return send(line, *data)


def _located(path: Any, handle: int | None = None) -> Path | None:
    """The real file that an event names, unless it is open already or is no file at all."""
    if isinstance(path, int) or (name := os.fsdecode(path)) in _NO_FILES:
        return None
    if handle not in (None, -1):
        return Path(f"/proc/self/fd/{handle}", name).resolve() if sys.platform == "linux" else None
    return Path(name).resolve()


def _is_a_library_loading() -> bool:
    """Whether an installed library is setting itself up, as matplotlib does with its font cache."""
    frames = (frame.f_code for frame, _ in traceback.walk_stack(None))
    loading = next((code.co_filename for code in frames if code.co_name == "<module>"), "")
    return loading.startswith((*site.getsitepackages(), site.getusersitepackages()))
