"""A command as a process: its standard streams, its signals and its exit."""

import argparse
import atexit
import io
import os
import signal
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stdout, suppress
from typing import NoReturn

from hermes_core.errors import RunError, Terminated, UsageError
from hermes_core.limits import MAX_QUERY_CHARS
from hermes_core.terminal.console import printable
from hermes_core.tools.execution import call_was_abandoned


def run_command(command: Callable[[argparse.Namespace], int], flags: argparse.Namespace) -> int:
    """Run a command, turning what we expect to go wrong into one line and an exit code."""
    if isinstance(sys.stdout, io.TextIOWrapper):  # A locale may lack the answer's characters.
        sys.stdout.reconfigure(encoding="utf-8")
    try:
        with _ending_on_signals():
            code = command(flags)
            sys.stdout.flush()
            return code
    except (UsageError, RunError) as error:
        print(f"error: {printable(str(error))}", file=sys.stderr)
        return 2 if isinstance(error, UsageError) else 1
    except KeyboardInterrupt as stop:
        return 128 + (stop.args[0] if isinstance(stop, Terminated) else int(signal.SIGINT))
    except BrokenPipeError:  # The reader, such as `head`, has seen enough.
        os.dup2(os.open(os.devnull, os.O_WRONLY), 1)  # Or the last flush fails again.
        return 141


def exit_process(code: int) -> NoReturn:
    """Exit, without waiting for the threads of abandoned calls."""
    if not call_was_abandoned.is_set():
        sys.exit(code)
    atexit._run_exitfuncs()
    os._exit(code)


@contextmanager
def _ending_on_signals() -> Iterator[None]:
    def end(number: int, _: object) -> None:
        raise Terminated(number)

    ours = []  # not those that are already handled or ignored, as under nohup
    if threading.current_thread() is threading.main_thread():
        numbers = [each for each in signal.Signals if each.name in ("SIGTERM", "SIGHUP")]
        ours = [each for each in numbers if signal.getsignal(each) == signal.SIG_DFL]
    for number in ours:
        signal.signal(number, end)
    try:
        yield
    finally:
        for number in ours:
            signal.signal(number, signal.SIG_DFL)


@contextmanager
def stdout_kept_clean() -> Iterator[None]:
    """Send to stderr whatever the user's code and its child processes print."""
    sys.stdout.flush()
    real = os.dup(1)
    os.dup2(2, 1)
    try:
        with redirect_stdout(sys.stderr):
            yield
    finally:
        sys.stdout.flush()
        os.dup2(real, 1)
        os.close(real)


def given_query(typed: str | None, default: str) -> str:
    """The flag, or else what is piped in, or else the default."""
    if typed is not None:
        if _has_waiting_input():  # It is left unread, since a shell loop may be reading it.
            print("warning: with --query, standard input is not read", file=sys.stderr)
        return typed
    return piped_text(MAX_QUERY_CHARS).strip() or default


def piped_text(most_chars: int) -> str:
    """The text on standard input, which is empty if that is a terminal or is closed."""
    if not sys.stdin or sys.stdin.isatty():
        return ""
    try:
        if isinstance(sys.stdin, io.TextIOWrapper):
            sys.stdin.reconfigure(encoding="utf-8-sig", errors="strict")
        text = sys.stdin.read(most_chars + 1)
    except UnicodeDecodeError as error:
        raise UsageError("standard input is not UTF-8 text") from error
    except OSError:
        return ""
    if len(text) > most_chars:
        raise UsageError(f"standard input is over the limit of {most_chars:,} characters")
    return text


def _has_waiting_input() -> bool:
    with suppress(ImportError, OSError, TypeError, ValueError):
        import fcntl
        import termios

        return not sys.stdin.isatty() and any(fcntl.ioctl(sys.stdin, termios.FIONREAD, bytes(4)))
    return False
