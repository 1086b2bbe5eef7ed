"""A way to end a turn early, by the clock or from another thread."""

import threading
import time

from hermes_core.errors import CancelledError, TurnTimeoutError


class Cancel:
    def __init__(self, timeout_seconds: float | None = None) -> None:
        self._timeout_seconds = timeout_seconds
        self._started = time.monotonic()
        self._cancelled = threading.Event()

    def cancel(self) -> None:
        self._cancelled.set()

    def check(self) -> None:
        """Raise if the work should stop. Long work calls this often."""
        if self._cancelled.is_set():
            raise CancelledError("the request was cancelled")
        if self._timeout_seconds and time.monotonic() - self._started > self._timeout_seconds:
            raise TurnTimeoutError(f"the turn ran past its {self._timeout_seconds:g} s timeout")
