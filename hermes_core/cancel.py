"""A way to end a turn early, by the clock or from another thread."""

import threading
import time
from contextvars import ContextVar

from hermes_core.errors import CancelledError, RunError, TurnTimeoutError

POLL_SECONDS = 0.1  # how long one who waits goes without a check
_interruption: ContextVar[threading.Event | None] = ContextVar("interruption", default=None)


def interrupted_by(event: threading.Event) -> None:
    """Ctrl-C reaches only the main thread. On this one, the event does the same to later turns."""
    _interruption.set(event)


class Cancel:
    def __init__(self, timeout_seconds: float | None = None, seconds_spent: float = 0) -> None:
        self._timeout_seconds, self.has_time_limit = timeout_seconds, bool(timeout_seconds)
        self._started = time.monotonic() - seconds_spent
        self._cancelled = threading.Event()
        self._interruption = _interruption.get()

    def cancel(self) -> None:
        self._cancelled.set()

    @property
    def seconds_left(self) -> float | None:
        if not self._timeout_seconds:
            return None
        return max(self._started + self._timeout_seconds - time.monotonic(), 1e-3)

    @property
    def is_set(self) -> bool:
        try:
            self.check()
        except (KeyboardInterrupt, RunError):
            return True
        return False

    def check(self) -> None:
        """Raise if the work should stop. Long work calls this often."""
        if self._interruption and self._interruption.is_set():
            raise KeyboardInterrupt
        if self._cancelled.is_set():
            raise CancelledError("the request was cancelled")
        if self._timeout_seconds and time.monotonic() - self._started > self._timeout_seconds:
            raise TurnTimeoutError(f"the turn ran past its {self._timeout_seconds:g} s timeout")
