"""One writer at a time, among threads and processes. A lock dies with its holder."""

import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import filelock

from hermes_core.errors import UsageError

_STALE_AFTER_SECONDS = 60


@contextmanager
def only_writer(lock_file: Path, refusal: str) -> Iterator[None]:
    """Hold the lock, or raise a UsageError that says `refusal` if another holds it."""
    try:
        (lock := filelock.FileLock(lock_file)).acquire(blocking=False)
    except filelock.Timeout as error:
        raise UsageError(refusal) from error
    except OSError as error:
        raise UsageError(f"cannot write in {lock_file.parent}: {error.strerror}") from error
    try:
        yield
    finally:
        with suppress(OSError):  # Windows cannot delete an open file.
            lock_file.unlink()
        lock.release()


def remove_if_stale(lock_file: Path) -> None:
    """Remove a lock that a killed process left. A new file is kept: its maker may yet lock it."""
    with suppress(UsageError, OSError):
        if time.time() - lock_file.stat().st_mtime > _STALE_AFTER_SECONDS:
            with only_writer(lock_file, ""):
                pass
