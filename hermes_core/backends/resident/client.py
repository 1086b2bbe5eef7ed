"""A model that a background process keeps loaded between runs, as its callers see it."""

import pickle
import threading
import time
from collections.abc import Collection, Generator, Sequence
from dataclasses import dataclass
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

from hermes_core.backends.resident import control
from hermes_core.cancel import POLL_SECONDS, Cancel
from hermes_core.engine.job import Job
from hermes_core.errors import RunError
from hermes_core.events import Listener, Notice, ignore
from hermes_core.messages import JsonObject
from hermes_core.protocol import ChatTurn, Piece
from hermes_core.settings import ModelSettings

_QUIET_SECONDS = 5


class ResidentEngine:
    """The process stays for as long as this object does, and then for `keep_seconds`.

    With None, it keeps the time that it had. One that has gone is started again.
    """

    def __init__(
        self, settings: ModelSettings, template: Path | None, keep_seconds: float | None
    ) -> None:
        self._address = control.address_for(settings, template)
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
            connection = None if self._lease.poll() else control.connect(self._address)
            if connection is None:
                self._open()
        with connection or control.connect_or_start(self._address) as connection:
            yield from _answers(self._address, connection, question, cancel or Cancel(), emit)

    def _open(self) -> Any:
        lease = control.connect_or_start(self._address)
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
        raise RunError(control.GONE) from error


def _wait(address: Path, connection: Connection, cancel: Cancel) -> None:
    """Tells a frozen process from a busy one, which still answers a new connection."""
    heard = time.monotonic()
    while not connection.poll(POLL_SECONDS):
        cancel.check()
        if time.monotonic() - heard > _QUIET_SECONDS:
            if not (probe := control.connect(address, check=cancel.check)):
                control.stop(address)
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
        self, turns: Sequence[ChatTurn], tools: Sequence[JsonObject], *, think: bool
    ) -> str:
        (text,) = self.engine.ask("render", turns, tools, think)
        return str(text)
