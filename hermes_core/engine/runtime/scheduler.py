"""The one thread that runs the model. Sequences join and leave between its passes."""

import atexit
import threading
from collections.abc import Callable
from dataclasses import dataclass, field

import torch
from safetensors import SafetensorError

from hermes_core.engine.runtime.attention import Part
from hermes_core.engine.runtime.model import Model
from hermes_core.engine.runtime.prefix_store import PrefixStore
from hermes_core.engine.runtime.sequence import Sequence
from hermes_core.engine.runtime.slots import Node, Path, Slots
from hermes_core.errors import CancelledError, RunError
from hermes_core.events import Notice
from hermes_core.results import Usage

PASS_ROWS = {"cpu": 256, "cuda": 1024}
Report = Usage | Notice | Exception | None  # None when the sequence is done


@dataclass(eq=False)
class Ticket:
    """A sequence's place in the queue. Any thread may close it."""

    sequence: Sequence
    report: Callable[[Report], None]
    static_prefix: list[int] = field(default_factory=list)  # until it is known to be on disk
    is_closed: bool = False
    path: Path = field(default_factory=list)
    rows_read: int = 0
    passes: int = 0

    def close(self, error: Exception | None = None) -> None:
        if not self.is_closed:
            self.is_closed = True
            self.report(error)


class Scheduler:
    """The oldest sequence is served first, and takes cache from the youngest if it must."""

    def __init__(
        self, model: Model, capacity: int, prefixes: PrefixStore, extra_row_cost: float
    ) -> None:
        self.model, self.slots = model, Slots(capacity)
        self._capacity, self._prefixes, self._extra_row_cost = capacity, prefixes, extra_row_cost
        self._rows = self._most_rows = PASS_ROWS[model.device.type]
        self._tickets: list[Ticket] = []
        self._unwritten: list[Node] = []
        self._lock = threading.Lock()
        self._thread: threading.Thread | None = None

    def submit(self, ticket: Ticket) -> None:
        ticket.sequence.advance([])  # The grammar may dictate the start.
        if ticket.sequence.is_done:
            ticket.close()
            return
        with self._lock:
            self._tickets.append(ticket)
            if self._thread is None:
                self._rows, self.slots.capacity = self._most_rows, self._capacity
                self._thread = threading.Thread(target=self._run, daemon=True)
                atexit.register(self.stop)  # A thread that is cut off inside torch aborts Python.
                self._thread.start()

    def stop(self) -> None:
        """End every sequence, and wait for the thread."""
        with self._lock:
            thread = self._thread
            for ticket in self._tickets:
                ticket.close(CancelledError("the model was stopped"))
        if thread:
            thread.join()

    @torch.inference_mode()
    def _run(self) -> None:
        while tickets := self._open_tickets():
            parts: dict[Ticket, Part] = {}
            try:
                self._plan(tickets, parts)
                self._read(parts)
            except Exception as error:
                self._recover(error, tickets, parts)

    def _open_tickets(self) -> list[Ticket]:
        with self._lock:
            for ticket in [ticket for ticket in self._tickets if ticket.is_closed]:
                self.slots.release(ticket.path)
                self._tickets.remove(ticket)
            if not self._tickets:
                self._thread = None
                atexit.unregister(self.stop)
            return list(self._tickets)

    def _plan(self, tickets: list[Ticket], parts: dict[Ticket, Part]) -> None:
        # A pass has a fixed cost. The more sequences share it, the dearer is a wasted row.
        width, cost = len(tickets), self._extra_row_cost
        draft_cost, rows = width * cost / (1 + (width - 1) * cost), self._rows
        for number, ticket in enumerate(tickets):
            if rows <= 0:
                break
            text, known = ticket.sequence.wanted(draft_cost), len(ticket.sequence.tokens) - 1
            is_new = not ticket.path
            self.slots.follow(ticket.path, text[:known])
            if not self._make_room(len(text) - len(ticket.path), tickets[number + 1 :]) and parts:
                if is_new:
                    self.slots.release(ticket.path)
                break
            if is_new:
                self._restore(ticket)
            start = len(ticket.path)
            end = len(text) if start + rows > known else start + rows
            self._unwritten += (new := self.slots.extend(ticket.path, text[:end]))
            slots = [node.slot for node in ticket.path]
            parts[ticket] = Part(text[start:end], slots, len(new), asked=max(end - known, 0))
            rows -= end - start

    def _make_room(self, needed: int, younger: list[Ticket]) -> bool:
        while needed > self.slots.room and younger:
            self.slots.release(younger.pop().path)
        return needed <= self.slots.room

    def _read(self, parts: dict[Ticket, Part]) -> None:
        def check() -> None:
            if all(ticket.is_closed for ticket in parts):
                raise CancelledError

        self.model.cache.reserve(self.slots.size, self.slots.capacity)
        logits = self.model.read(list(parts.values()), check)
        likeliest = iter(torch.cat([rows.argmax(-1) for rows in logits]).tolist())
        self._unwritten.clear()
        self._rows = min(self._rows + 1, self._most_rows)
        for (ticket, part), rows in zip(parts.items(), logits, strict=True):
            try:
                self._advance(ticket, part, [(row, next(likeliest)) for row in rows])
            except Exception as error:  # Its grammar's fault, and no concern of the others.
                ticket.close(error)

    def _advance(self, ticket: Ticket, part: Part, rows: list[tuple[torch.Tensor, int]]) -> None:
        sequence = ticket.sequence
        ticket.rows_read += len(part.tokens)
        if 0 < len(ticket.static_prefix) <= len(ticket.path):
            self._save(ticket)
        if not rows:
            return
        prompt = len(sequence.tokens) - sequence.written
        reused = min(max(len(ticket.path) - ticket.rows_read, 0), prompt - 1)
        ticket.report(Usage(forward_passes=1) if ticket.passes else Usage(cached_tokens=reused))
        ticket.passes += 1
        right = sequence.advance(rows)
        wrong = ticket.path[right:]
        self.slots.release(ticket.path, keep=right)
        self.slots.forget(wrong)
        if sequence.is_done:
            ticket.close()

    def _recover(self, error: Exception, tickets: list[Ticket], parts: dict[Ticket, Part]) -> None:
        """Undo a failed pass. Smaller ones follow, down to one row, which has one owner."""
        for ticket in tickets:
            self.slots.release(ticket.path)
        self.slots.forget(self._unwritten)
        self._unwritten.clear()
        if isinstance(error, CancelledError):
            return
        is_memory = isinstance(error, torch.OutOfMemoryError | MemoryError)
        if is_memory:
            self.slots.shrink(self.model.cache.size)
        rows = min(sum(len(part.tokens) for part in parts.values()), self._rows)
        if rows > 1 and (is_memory or len(tickets) > 1):
            self._rows = rows // 2
            return
        first, self._rows = tickets[0], self._most_rows
        fix = "use a lower --max_context or a smaller model"
        cause = f"out of memory at {len(first.sequence.tokens)} tokens: {fix}"
        first.close(RunError(cause if is_memory else f"the model failed: {error!r}"))

    def _restore(self, ticket: Ticket) -> None:
        prefix, known = ticket.static_prefix, len(ticket.path)
        if known < len(prefix):
            if (states := self._prefixes.read(prefix)) is None:
                return
            new = self.slots.extend(ticket.path, prefix)
            self._unwritten += new
            slots = torch.tensor([node.slot for node in new], device=self.model.device)
            self.model.cache.reserve(self.slots.size, self.slots.capacity)
            for number, layer in enumerate(states):
                self.model.cache.write(number, slots, *(s[known:].to(slots.device) for s in layer))
        ticket.static_prefix = []

    def _save(self, ticket: Ticket) -> None:
        prefix, ticket.static_prefix = ticket.static_prefix, []
        slots = [node.slot for node in ticket.path[: len(prefix)]]
        states = [[store[slots].cpu() for store in layer] for layer in self.model.cache.layers]
        try:
            self._prefixes.write(prefix, states)
        except (OSError, SafetensorError) as error:
            ticket.report(Notice(f"cannot cache the prompt on disk: {error}", is_warning=True))
