"""Starting, asking and ending a process that holds tools, and packing objects to send to it."""

import io
import os
import pickle
import socket
import subprocess
import sys
import threading
from collections.abc import Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from functools import cache, lru_cache
from pathlib import Path
from types import FunctionType, ModuleType
from typing import IO, Any, get_type_hints

import cloudpickle
import psutil

from hermes_core.cancel import POLL_SECONDS, Cancel
from hermes_core.errors import ToolError
from hermes_core.files.wording import say
from hermes_core.tools.execution import end_process_trees
from hermes_fc.evaluation.sandbox import fork_server, host

CAN_FORK = sys.platform == "linux"  # On macOS, system libraries may crash after a fork.
_CLOSING_SECONDS = 10
# Libraries that are slow to import and work after a fork, so that tasks can share one import.
_PRELOADED = {
    *sys.stdlib_module_names,
    *host.OUR_PACKAGES,
    *("pydantic", "jsonschema", "langchain_core", "requests", "httpx", "sqlalchemy"),
    *("numpy", "pandas", "scipy", "torch", "transformers"),
}
_starting = threading.Lock()


class ToolProcess:
    """A new process that runs a `host.Host`. It answers requests in the order given."""

    def __init__(self) -> None:
        self._replies, self._requests = _forked() if CAN_FORK else _spawned()
        self._thread = ThreadPoolExecutor(1)
        self._process_id = self._thread.submit(pickle.load, self._replies)
        self.ask("enter", str(Path.cwd()), list(map(str, sys.path)), dict(os.environ))

    def ask(self, method: str, *arguments: Any) -> Future[Any]:
        self._last_reply = self._thread.submit(self._exchange, method, arguments)
        return self._last_reply

    def close(self) -> list[str]:
        """End the process. Returns the files of the user's code that it imported."""
        try:
            if not self._last_reply.done():  # It is stuck, or the run was interrupted.
                self.kill()
            files = self.ask("close").result(_CLOSING_SECONDS)
            # The stream ends with the process. Until then, it may hold a lock that the next needs.
            self._thread.submit(self._replies.read).result(_CLOSING_SECONDS)
            return list(files)
        except (OSError, ToolError):  # A timeout is an OSError.
            self.kill()
            return []
        finally:
            self._thread.submit(self._requests.close)
            self._thread.submit(self._replies.close)
            self._thread.shutdown(wait=False)

    def kill(self) -> None:
        with suppress(EOFError, OSError, psutil.Error):
            end_process_trees([psutil.Process(self._process_id.result())])

    def _exchange(self, method: str, arguments: tuple[Any, ...]) -> Any:
        try:
            pickle.dump((method, arguments), self._requests)
            self._requests.flush()
            reply = pickle.load(self._replies)
        except (EOFError, OSError, pickle.UnpicklingError):
            raise ToolError(say("server_gone")) from None
        if isinstance(reply, Exception):
            raise reply
        return reply


def wait_for(reply: Future[Any]) -> Any:
    """The reply, unless the run is interrupted first."""
    while True:
        with suppress(TimeoutError):
            return reply.result(POLL_SECONDS)
        Cancel().check()


def preload(modules: Iterable[str]) -> None:
    """Have the fork server import those of the modules that still work after a fork."""
    names = [name for name in modules if name.partition(".")[0] in _PRELOADED]
    if names and CAN_FORK:
        with _connect(fork_server.PRELOAD) as connection:
            connection.sendall(pickle.dumps(names))


def _forked() -> tuple[IO[bytes], IO[bytes]]:
    with _connect(fork_server.FORK) as connection:  # Its two files keep it open.
        return connection.makefile("rb"), connection.makefile("wb")


def _spawned() -> tuple[IO[bytes], IO[bytes]]:
    child = _start_child("", stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    assert child.stdout and child.stdin
    return child.stdout, child.stdin


def _connect(order: bytes) -> socket.socket:
    ours, theirs = socket.socketpair()
    with _starting, theirs:
        if _running_server()[0].poll() is not None:
            _running_server.cache_clear()
        socket.send_fds(_running_server()[1], [order], [theirs.fileno()])
    return ours


@cache
def _running_server() -> tuple[subprocess.Popen[bytes], socket.socket]:
    """A clean process to fork, which ends when we do. Forking our threaded one is unsafe.

    The fork server of `multiprocessing` runs the user's script again in every child.
    """
    ours, theirs = socket.socketpair()
    with theirs:
        return _start_child(str(theirs.fileno()), pass_fds=[theirs.fileno()]), ours


def _start_child(control: str, **options: Any) -> subprocess.Popen[bytes]:
    path = os.pathsep.join(map(str, [Path(host.__file__).parents[3], *filter(None, sys.path)]))
    program = f"from {fork_server.__name__} import main; main({control!r})"
    command = [sys.executable, "-P", "-u", "-c", program]
    environment = os.environ | {"PYTHONPATH": path}
    return subprocess.Popen(command, env=environment, start_new_session=True, **options)


def pack(value: object) -> bytes:
    """Pickle what a script or a notebook defines by value, and what a module defines by name."""
    _Pickler(data := io.BytesIO()).dump(value)
    return data.getvalue()


class _Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    def __init__(self, file: IO[bytes]) -> None:
        super().__init__(file)
        self._variables = {
            id(value): (name, variable)
            for name, module in list(sys.modules.items())
            if module is not sys.modules["__main__"] and host.is_users_module(module)
            for variable, value in vars(module).items()
            if not (variable.startswith("__") or callable(value))
            and not isinstance(value, str | bytes | int | float | tuple | ModuleType | None)
        }

    def persistent_id(self, value: object) -> tuple[str, str] | None:
        """Send a module's variable by name: its functions would not see changes to a copy."""
        return self._variables.get(id(value))

    def reducer_override(self, value: Any) -> Any:
        for new_lock in (threading.Lock, threading.RLock):
            if type(value) is type(new_lock()):
                return new_lock, ()
        if type(value) is type(_running_server) and value.__module__ == "__main__":  # an lru_cache
            return lru_cache(**value.cache_parameters()), (value.__wrapped__,)
        if isinstance(value, FunctionType) and value.__module__ == "__main__":
            # Postponed annotations name globals that the copy of a function would leave behind.
            with suppress(Exception):
                value.__annotations__ = get_type_hints(value, include_extras=True)
        return super().reducer_override(value)
