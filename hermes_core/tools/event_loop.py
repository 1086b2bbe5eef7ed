"""Where async tools run: on the loop of a caller who awaits us, or else on one long-lived loop."""

import asyncio
import inspect
import threading
from collections.abc import AsyncIterable, Callable
from contextvars import ContextVar
from functools import cache
from typing import Any

from hermes_core.cancel import POLL_SECONDS

callers_loop: ContextVar[asyncio.AbstractEventLoop | None] = ContextVar("loop", default=None)
_starting = threading.Lock()


def shared_loop() -> asyncio.AbstractEventLoop:
    with _starting:
        return _running_loop()


@cache
def _running_loop() -> asyncio.AbstractEventLoop:
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, name="async tools", daemon=True).start()
    return loop


def _is_pending(value: Any) -> bool:
    return inspect.isawaitable(value) or isinstance(value, AsyncIterable)


async def awaited(value: Any) -> Any:
    try:
        while _is_pending(value):
            value = await value if inspect.isawaitable(value) else [item async for item in value]
        return value
    except (SystemExit, KeyboardInterrupt) as error:  # These would stop the loop, for everyone.
        raise RuntimeError(repr(error)) from error


def resolve(value: Any, check: Callable[[], None] = lambda: None) -> Any:
    """The value, awaited if need be. If `check` raises meanwhile, the work is cancelled."""
    if not _is_pending(value):
        return value
    loop, done = callers_loop.get() or shared_loop(), threading.Event()
    future = asyncio.run_coroutine_threadsafe(awaited(value), loop)
    future.add_done_callback(lambda _: done.set())
    try:
        while not done.wait(POLL_SECONDS):
            check()
        return future.result()
    finally:
        future.cancel()
