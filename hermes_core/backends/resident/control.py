"""Finding, starting and stopping the background processes that keep a model loaded."""

import hashlib
import os
import socket
import subprocess
import sys
import tempfile
from collections.abc import Callable
from contextlib import suppress
from importlib import metadata
from multiprocessing.connection import Client, Connection
from pathlib import Path

import psutil
from filelock import FileLock

from hermes_core.cancel import POLL_SECONDS
from hermes_core.errors import RunError, UsageError
from hermes_core.files.reading import cache_dir, read_text
from hermes_core.settings import ModelSettings

# The first words on a connection, which every version must understand.
HELLO, RETIRE = b"hello", b"retire"
GONE = "the background model process ended; the next run starts another"
CAN_KEEP_ALIVE = os.name == "posix"  # It needs Unix sockets.
_PROCESS = "hermes_core.backends.resident.process"
_PACKAGE = Path(__file__).parents[2]
_SILENCE_SECONDS = 15  # A process that says nothing for this long is stuck.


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
    found = [
        process
        for process in psutil.process_iter(["cmdline"])
        if (process.info["cmdline"] or [])[-3:-1] == [_PROCESS, str(address)]
    ]
    for process in found:
        with suppress(psutil.Error):
            process.kill()
    psutil.wait_procs(found, timeout=2)
    address.unlink(missing_ok=True)
    return bool(found)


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
