"""One writer at a time, among threads and processes. A lock dies with its holder."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import filelock

from hermes_core.errors import UsageError


@contextmanager
def only_writer(lock_file: Path, refusal: str) -> Iterator[None]:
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
