"""The one thread that runs the model. Sequences join and leave between its passes."""

import atexit
import threading
from collections.abc import Callable
from dataclasses import dataclass, field

import torch
from safetensors import SafetensorError

from hermes_core.engine.runtime.attention import Chunk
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
class QueuedSequence:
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
    """Runs the oldest sequences first, and preempts the youngest when the cache is full."""

    def __init__(
        self, model: Model, capacity: int, prefixes: PrefixStore, extra_row_cost: float
    ) -> None:
        self.model, self.slots = model, Slots(capacity)
        self._capacity, self._prefixes, self._extra_row_cost = capacity, prefixes, extra_row_cost
        self._rows = self._most_rows = PASS_ROWS[model.device.type]
        self._sequences: list[QueuedSequence] = []
        self._unwritten: list[Node] = []
        self._lock = threading.Lock()
        self._thread: threading.Thread | None = None

    def submit(self, queued: QueuedSequence) -> None:
        queued.sequence.advance([])  # The grammar may dictate the start.
        if queued.sequence.is_done:
            queued.close()
            return
        with self._lock:
            self._sequences.append(queued)
            if self._thread is None:
                self._rows, self.slots.capacity = self._most_rows, self._capacity
                self._thread = threading.Thread(target=self._run, daemon=True)
                atexit.register(self.stop)  # A thread that is cut off inside torch aborts Python.
                self._thread.start()

    def stop(self) -> None:
        """End every sequence, and wait for the thread."""
        with self._lock:
            thread = self._thread
            for queued in self._sequences:
                queued.close(CancelledError("the model was stopped"))
        if thread:
            thread.join()

    @torch.inference_mode()
    def _run(self) -> None:
        while sequences := self._open_sequences():
            chunks: dict[QueuedSequence, Chunk] = {}
            try:
                self._schedule(sequences, chunks)
                self._step(chunks)
            except Exception as error:
                self._recover(error, sequences, chunks)

    def _open_sequences(self) -> list[QueuedSequence]:
        with self._lock:
            for queued in [queued for queued in self._sequences if queued.is_closed]:
                self.slots.release(queued.path)
                self._sequences.remove(queued)
            if not self._sequences:
                self._thread = None
                atexit.unregister(self.stop)
            return list(self._sequences)

    def _schedule(
        self, sequences: list[QueuedSequence], chunks: dict[QueuedSequence, Chunk]
    ) -> None:
        # The more sequences share a pass's fixed cost, the more a rejected draft token costs.
        width, cost = len(sequences), self._extra_row_cost
        draft_cost, rows = width * cost / (1 + (width - 1) * cost), self._rows
        for number, queued in enumerate(sequences):
            if rows <= 0:
                break
            text, known = queued.sequence.wanted(draft_cost), len(queued.sequence.tokens) - 1
            is_new = not queued.path
            self.slots.follow(queued.path, text[:known])
            if (
                not self._make_room(len(text) - len(queued.path), sequences[number + 1 :])
                and chunks
            ):
                if is_new:
                    self.slots.release(queued.path)
                break
            if is_new:
                self._restore(queued)
            start = len(queued.path)
            end = len(text) if start + rows > known else start + rows
            self._unwritten += (new := self.slots.extend(queued.path, text[:end]))
            slots = [node.slot for node in queued.path]
            chunks[queued] = Chunk(text[start:end], slots, len(new), asked=max(end - known, 0))
            rows -= end - start

    def _make_room(self, needed: int, younger: list[QueuedSequence]) -> bool:
        while needed > self.slots.room and younger:
            self.slots.release(younger.pop().path)
        return needed <= self.slots.room

    def _step(self, chunks: dict[QueuedSequence, Chunk]) -> None:
        def check() -> None:
            if all(queued.is_closed for queued in chunks):
                raise CancelledError

        self.model.cache.reserve(self.slots.size, self.slots.capacity)
        logits = self.model.forward(list(chunks.values()), check)
        likeliest = iter(torch.cat([rows.argmax(-1) for rows in logits]).tolist())
        self._unwritten.clear()
        self._rows = min(self._rows + 1, self._most_rows)
        for (queued, chunk), rows in zip(chunks.items(), logits, strict=True):
            try:
                self._advance(queued, chunk, [(row, next(likeliest)) for row in rows])
            except Exception as error:  # One sequence's grammar failed; the others go on.
                queued.close(error)

    def _advance(
        self, queued: QueuedSequence, chunk: Chunk, rows: list[tuple[torch.Tensor, int]]
    ) -> None:
        sequence = queued.sequence
        queued.rows_read += len(chunk.tokens)
        if 0 < len(queued.static_prefix) <= len(queued.path):
            self._save(queued)
        if not rows:
            return
        prompt = len(sequence.tokens) - sequence.written
        reused = min(max(len(queued.path) - queued.rows_read, 0), prompt - 1)
        queued.report(Usage(forward_passes=1) if queued.passes else Usage(cached_tokens=reused))
        queued.passes += 1
        right = sequence.advance(rows)
        wrong = queued.path[right:]
        self.slots.release(queued.path, keep=right)
        self.slots.forget(wrong)
        if sequence.is_done:
            queued.close()

    def _recover(
        self, error: Exception, sequences: list[QueuedSequence], chunks: dict[QueuedSequence, Chunk]
    ) -> None:
        """Undo a failed pass and retry smaller ones, until the sequence at fault runs alone."""
        for queued in sequences:
            self.slots.release(queued.path)
        self.slots.forget(self._unwritten)
        self._unwritten.clear()
        if isinstance(error, CancelledError):
            return
        is_memory = isinstance(error, torch.OutOfMemoryError | MemoryError)
        if is_memory:
            self.slots.shrink(self.model.cache.size)
        rows = min(sum(len(chunk.tokens) for chunk in chunks.values()), self._rows)
        if rows > 1 and (is_memory or len(sequences) > 1):
            self._rows = rows // 2
            return
        first, self._rows = sequences[0], self._most_rows
        fix = "use a lower --max_context or a smaller model"
        cause = f"out of memory at {len(first.sequence.tokens)} tokens: {fix}"
        first.close(RunError(cause if is_memory else f"the model failed: {error!r}"))

    def _restore(self, queued: QueuedSequence) -> None:
        prefix, known = queued.static_prefix, len(queued.path)
        if known < len(prefix):
            if (states := self._prefixes.read(prefix)) is None:
                return
            new = self.slots.extend(queued.path, prefix)
            self._unwritten += new
            slots = torch.tensor([node.slot for node in new], device=self.model.device)
            self.model.cache.reserve(self.slots.size, self.slots.capacity)
            for number, layer in enumerate(states):
                self.model.cache.write(number, slots, *(s[known:].to(slots.device) for s in layer))
        queued.static_prefix = []

    def _save(self, queued: QueuedSequence) -> None:
        prefix, queued.static_prefix = queued.static_prefix, []
        slots = [node.slot for node in queued.path[: len(prefix)]]
        states = [[store[slots].cpu() for store in layer] for layer in self.model.cache.layers]
        try:
            self._prefixes.write(prefix, states)
        except (OSError, SafetensorError) as error:
            queued.report(Notice(f"cannot cache the prompt on disk: {error}", is_warning=True))
