"""The background process. It holds a model, and knows nothing of tools, approvals or the record."""

import os
import socket
import sys
import threading
from collections.abc import Generator
from contextlib import closing, suppress
from multiprocessing.connection import Connection
from pathlib import Path
from typing import TYPE_CHECKING, Any

from hermes_core.backends.local import import_engine
from hermes_core.backends.resident import GONE, HELLO, RETIRE
from hermes_core.cancel import Cancel
from hermes_core.errors import CancelledError, RunError, UsageError
from hermes_core.settings import ModelSettings

if TYPE_CHECKING:
    from hermes_core.engine.engine import Engine

_FIRST_CALLER_SECONDS = 30


class _UntilHangUp(Cancel):
    def __init__(self, connection: Connection) -> None:
        super().__init__()
        self._connection = connection

    def check(self) -> None:
        if self._connection.poll():
            raise CancelledError


class Resident:
    def __init__(self) -> None:
        self._engine: Engine | None = None
        self._opening = threading.Lock()
        self._changed = threading.Condition()
        self._callers = 0
        self._keep_seconds: float = _FIRST_CALLER_SECONDS

    def serve(self, listener: socket.socket) -> None:
        """Returns once nobody has been connected for the time that was asked."""
        threading.Thread(target=self._accept, args=[listener], daemon=True).start()
        with self._changed:
            while self._changed.wait(None if self._callers else self._keep_seconds):
                pass

    def _accept(self, listener: socket.socket) -> None:
        while True:
            connection = Connection(listener.accept()[0].detach())
            self._count(+1)
            threading.Thread(target=self._talk, args=[connection], daemon=True).start()

    def _count(self, change: int) -> None:
        with self._changed:
            self._callers += change
            self._changed.notify()

    def _talk(self, connection: Connection) -> None:
        with connection, suppress(EOFError, OSError):
            try:
                if connection.recv_bytes() == RETIRE:
                    self._keep_seconds = 0
                    if self._callers == 1:
                        return  # With no answer, the caller kills this process.
                connection.send_bytes(HELLO)
                while True:
                    self._answer(connection, *connection.recv())
            finally:
                self._count(-1)

    def _answer(self, connection: Connection, *question: Any) -> None:
        try:
            with closing(self._answers(connection, *question)) as answers:
                for answer in answers:
                    connection.send(answer)
            connection.send(None)
        except (UsageError, RunError) as error:
            connection.send(error)
        except Exception as error:
            connection.send(RunError(f"the background model process failed: {error!r}"))

    def _answers(self, connection: Connection, *question: Any) -> Generator[object, None, None]:
        if question[0] == "open":
            yield self._open(*question[1:])
            return
        if (engine := self._engine) is None:  # It has just replaced the one that was opened.
            raise RunError(GONE)
        match question:
            case "render", turns, tools, think, today:
                yield engine.tokenizer(turns, tools, think=think, today=today)
            case "count_tokens", text:
                yield engine.count_tokens(text)
            case ("load",):
                engine.load(connection.send)
            case "generate", job:
                yield from engine.generate(job, _UntilHangUp(connection), connection.send)

    def _open(
        self, settings: ModelSettings, template: Path | None, keep_seconds: float | None
    ) -> object:
        with self._opening:
            if self._engine is None:
                self._keep_seconds = 0  # A model that cannot be opened leaves nothing behind.
                self._engine = import_engine()(settings, template)
            elif commit := self._engine.checkpoint.commit:
                name, loaded = self._engine.model_name, self._engine.checkpoint
                if loaded.named(name, loaded.trust_remote_code, settings.revision).commit != commit:
                    raise UsageError(
                        f"{name} has changed on the hub since it was loaded: run hermes-fc stop"
                    )
            if keep_seconds is not None:
                self._keep_seconds = keep_seconds
        engine, own = self._engine, self._engine.tokenizer
        about_template = own.name, own.source, own.own_source, own.control_tokens
        return (
            engine.model_name,
            engine.description,
            engine.identity,
            engine.width,
            engine.max_context,
        ), about_template


if __name__ == "__main__":
    Resident().serve(socket.socket(fileno=int(sys.argv[-1])))
    os._exit(0)  # A download or a pass that nobody waits for need not finish.
