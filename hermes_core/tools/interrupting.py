"""Stopping a handler that runs on the caller's own thread, once its time is up."""

import asyncio
import ctypes
import signal
import sqlite3
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress

from hermes_core.cancel import POLL_SECONDS

_AGAIN_SECONDS = 1  # Cleaning up may wait for the very thing that hangs.


class Overrun(BaseException):
    """Not an Exception, which a handler might swallow."""


def can_set_alarm() -> bool:
    is_main = threading.current_thread() is threading.main_thread()
    return (
        is_main and hasattr(signal, "setitimer") and not any(signal.getitimer(signal.ITIMER_REAL))
    )


def is_loop_running() -> bool:
    return asyncio._get_running_loop() is not None


@contextmanager
def alarm(seconds: float | None) -> Iterator[None]:
    """Raises Overrun, even in a call that sleeps or waits for a socket."""

    def ring(*_: object) -> None:
        raise Overrun

    if not can_set_alarm():
        yield
        return
    before = signal.signal(signal.SIGALRM, ring)
    signal.setitimer(signal.ITIMER_REAL, seconds or 0, _AGAIN_SECONDS)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, before)


def run_watched(
    work: Callable[[], None], is_over: Callable[[], bool], connections: Sequence[sqlite3.Connection]
) -> None:
    """On any thread and system, end the work's queries and its Python code once `is_over`."""
    thread, lock, done = ctypes.c_ulong(threading.get_ident()), threading.Lock(), threading.Event()

    def watch() -> None:
        pause = POLL_SECONDS
        while not done.wait(pause):
            with lock:
                if not done.is_set() and is_over():
                    ctypes.pythonapi.PyThreadState_SetAsyncExc(thread, ctypes.py_object(Overrun))
                    interrupt_queries(connections)
                    pause = _AGAIN_SECONDS

    threading.Thread(target=watch, daemon=True).start()
    try:
        work()
        with lock:  # After this, no Overrun can be on its way.
            done.set()
    except Overrun:
        pass
    finally:
        done.set()


def interrupt_queries(connections: Sequence[sqlite3.Connection]) -> None:
    for connection in connections:
        with suppress(sqlite3.ProgrammingError):  # It is closed.
            connection.interrupt()
