"""For --keep_alive: starting, asking and stopping a background process that keeps a model."""

import hashlib
import os
import pickle
import socket
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Collection, Generator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import date
from importlib import metadata
from multiprocessing.connection import Client, Connection
from pathlib import Path
from typing import Any

import psutil
from filelock import FileLock

from hermes_core.cancel import POLL_SECONDS, Cancel
from hermes_core.errors import RunError, UsageError
from hermes_core.events import Listener, Notice, ignore
from hermes_core.files.reading import cache_dir, read_text
from hermes_core.messages import JsonObject
from hermes_core.protocol import ChatTurn, Job, Piece
from hermes_core.settings import ModelSettings

_QUIET_SECONDS = 5
# The first words on a connection, which every version must understand.
HELLO, RETIRE = b"hello", b"retire"
GONE = "the background model process ended; the next run starts another"
CAN_KEEP_ALIVE = os.name == "posix"  # It needs Unix sockets.
_PROCESS = "hermes_core.backends.resident_process"
_PACKAGE = Path(__file__).parents[1]
_SILENCE_SECONDS = 15  # A process that says nothing for this long is stuck.


class ResidentEngine:
    """The engine in the background process, which is started again if it has gone.

    It lives as long as this object, plus `keep_seconds`. None keeps the time of an earlier run.
    """

    def __init__(
        self, settings: ModelSettings, template: Path | None, keep_seconds: float | None
    ) -> None:
        self._address = address_for(settings, template)
        self._opening = (settings, template and template.absolute(), keep_seconds)
        self._opening_lock = threading.Lock()
        about, self._about_template = self._open()
        self.model_name, self.description, self.identity, self.width, self.max_context = about

    @property
    def tokenizer(self) -> "_Template":
        return _Template(self, *self._about_template)  # Storing it would make a reference cycle.

    def count_tokens(self, text: str) -> int:
        (count,) = self.ask("count_tokens", text)
        return int(count)

    def load(self, emit: Listener) -> None:
        list(self.ask("load", emit=emit))

    def generate(self, job: Job, cancel: Cancel, emit: Listener) -> Generator[Piece, None, None]:
        return self.ask("generate", job, cancel=cancel, emit=emit)

    def ask(
        self, *question: object, cancel: Cancel | None = None, emit: Listener = ignore
    ) -> Generator[Any, None, None]:
        """Each question has its own connection, and closing that cancels it."""
        with self._opening_lock:
            # Nothing more is ever sent on the lease, so it is readable only when it is closed.
            connection = None if self._lease.poll() else connect(self._address)
            if connection is None:
                self._open()
        with connection or connect_or_start(self._address) as connection:
            yield from _answers(self._address, connection, question, cancel or Cancel(), emit)

    def _open(self) -> Any:
        lease = connect_or_start(self._address)
        try:
            (about,) = _answers(self._address, lease, ("open", *self._opening), Cancel(), ignore)
        except BaseException:
            lease.close()
            raise
        self._lease: Connection = lease
        return about


def _answers(
    address: Path, connection: Connection, question: object, cancel: Cancel, emit: Listener
) -> Generator[Any, None, None]:
    try:
        connection.send(question)
        while True:
            _wait(address, connection, cancel)
            match connection.recv():
                case None:
                    return
                case Exception() as error:
                    raise error
                case Notice() as notice:
                    emit(notice)
                case answer:
                    yield answer
    except (EOFError, ConnectionError, pickle.UnpicklingError) as error:
        raise RunError(GONE) from error


def _wait(address: Path, connection: Connection, cancel: Cancel) -> None:
    """Wait for an answer. A busy process still accepts connections; a frozen one is stopped."""
    heard = time.monotonic()
    while not connection.poll(POLL_SECONDS):
        cancel.check()
        if time.monotonic() - heard > _QUIET_SECONDS:
            if not (probe := connect(address, check=cancel.check)):
                stop(address)
                raise RunError("the background model process froze; the next run starts another")
            probe.close()
            heard = time.monotonic()


@dataclass
class _Template:
    engine: ResidentEngine
    name: str
    source: str
    own_source: str
    control_tokens: Collection[str]

    def __call__(
        self,
        turns: Sequence[ChatTurn],
        tools: Sequence[JsonObject],
        *,
        think: bool,
        today: date | None = None,
    ) -> str:
        (text,) = self.engine.ask("render", turns, tools, think, today)
        return str(text)


def address_for(settings: ModelSettings, template: Path | None) -> Path:
    """The process's socket. Other code, libraries, settings or weights get another."""
    files = list(_PACKAGE.rglob("*.py"))
    for name in filter(None, [settings.model_path, settings.adapter]):
        path = Path(name).expanduser().absolute()
        files += [path, *path.glob("*.*")]
    identity = [
        sorted((str(file), file.stat().st_mtime_ns) for file in files if file.is_file()),
        [metadata.version(name) for name in ("torch", "transformers", "llguidance", "pydantic")],
        [sys.executable, os.environ.get("CUDA_VISIBLE_DEVICES")],
        settings.model_dump(exclude={"keep_alive", "chat_template"}),
        template and read_text(template),
    ]
    return _private_folder() / f"{_digest(cache_dir())}-{_digest(identity)}"


def addresses() -> list[Path]:
    """The sockets of the processes that share this HERMES_FC_HOME. Some may be stale."""
    if not CAN_KEEP_ALIVE or not _is_private(_folder()):
        return []
    return list(_folder().glob(f"{_digest(cache_dir())}-*"))


def connect(
    address: Path, greeting: bytes = HELLO, check: Callable[[], None] = lambda: None
) -> Connection | None:
    with suppress(OSError, EOFError):
        connection = Client(str(address), "AF_UNIX")
        connection.send_bytes(greeting)
        for _ in range(int(_SILENCE_SECONDS / POLL_SECONDS)):
            if connection.poll(POLL_SECONDS):
                return connection if connection.recv_bytes() == HELLO else None
            check()
    return None


def connect_or_start(address: Path) -> Connection:
    with FileLock(address.with_name("lock")):
        if connection := connect(address):
            return connection
        stop(address)
        for other in addresses():  # The new model may need their memory.
            if connect(other, RETIRE) is None:
                stop(other)
        _start(address)
        if connection := connect(address):
            return connection
    raise RunError("the background model process did not start; run without --keep_alive")


def stop(address: Path) -> bool:
    """Stop the process at this address, and return whether there was one."""
    found = [each for each in psutil.process_iter(["cmdline"]) if _serves(each, address)]
    for process in found:
        with suppress(psutil.Error):
            process.kill()
    psutil.wait_procs(found, timeout=2)
    address.unlink(missing_ok=True)
    return bool(found)


def _serves(process: psutil.Process, address: Path) -> bool:
    match process.info["cmdline"]:
        case [*_, "-m", module, its_address, _]:  # Another version may have started it.
            return bool(module.startswith(__name__) and its_address == str(address))
    return False


def _start(address: Path) -> None:
    """We make the socket and hand it over, so there is no moment at which it is not ready."""
    path = os.pathsep.join(filter(None, [str(_PACKAGE.parent), os.environ.get("PYTHONPATH")]))
    with socket.socket(socket.AF_UNIX) as listener:
        try:
            listener.bind(str(address))
        except OSError as error:
            raise RunError(f"cannot listen at {address} ({error}): set TMPDIR") from error
        listener.listen(socket.SOMAXCONN)
        subprocess.Popen(
            [sys.executable, "-P", "-m", _PROCESS, str(address), str(listener.fileno())],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            env=os.environ | {"PYTHONPATH": path},
            pass_fds=[listener.fileno()],
            start_new_session=True,
        )


def _folder() -> Path:
    # A socket's path is limited to about 100 bytes, which rules out HERMES_FC_HOME.
    return Path(tempfile.gettempdir(), f"hermes-fc-{os.getuid()}")


def _private_folder() -> Path:
    if not CAN_KEEP_ALIVE:
        raise UsageError("--keep_alive needs Linux or macOS")
    with suppress(FileExistsError):
        _folder().mkdir(mode=0o700)
    if not _is_private(_folder()):
        raise UsageError(f"{_folder()} is not yours alone: remove it, or set TMPDIR")
    return _folder()


def _is_private(folder: Path) -> bool:
    """Both ends run what the other sends, so nobody else may reach or plant a socket."""
    if folder.is_symlink() or not folder.is_dir():
        return False
    return folder.stat().st_uid == os.getuid() and not folder.stat().st_mode & 0o077


def _digest(value: object) -> str:
    return hashlib.sha256(repr(value).encode()).hexdigest()[:12]
