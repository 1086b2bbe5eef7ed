"""The one thread that runs the model. Sequences join and leave between its passes."""

import atexit
import threading
from collections.abc import Callable
from dataclasses import dataclass, field

import torch
from safetensors import SafetensorError

from hermes_core.engine.hardware import is_out_of_memory
from hermes_core.engine.runtime.chunks import Chunk
from hermes_core.engine.runtime.model import Model
from hermes_core.engine.runtime.prefix_store import PrefixStore, restore
from hermes_core.engine.runtime.recurrent import Snapshots
from hermes_core.engine.runtime.sequence import Sequence, advance_all
from hermes_core.engine.runtime.slots import Node, SlotPath, Slots
from hermes_core.errors import CancelledError, RunError
from hermes_core.events import Notice
from hermes_core.results import Usage

PASS_ROWS = {"cpu": 256, "cuda": 1024}
_ONE_PASS = Usage(forward_passes=1)
Report = Usage | Notice | Exception | None  # None when the sequence is done


@dataclass(eq=False)
class QueuedSequence:
    """A sequence's place in the queue. Any thread may close it."""

    sequence: Sequence
    report: Callable[[Report], None]
    static_prefix: list[int] = field(default_factory=list)  # until it is known to be on disk
    shared: int = 0  # how many of its first tokens others are likely to start with
    is_closed: bool = False
    path: SlotPath = field(default_factory=SlotPath)
    rows_read: int = 0
    passes: int = 0

    def close(self, error: Exception | None = None) -> None:
        if not self.is_closed:
            self.is_closed = True
            self.report(error)


class Scheduler:
    """Runs the oldest sequences first, and preempts the youngest when the cache is full."""

    def __init__(
        self,
        model: Model,
        capacity: int,
        prefixes: PrefixStore,
        extra_row_cost: float,
        snapshot_bytes: float = 1e9,
    ) -> None:
        self.model, self.slots = model, Slots(capacity)
        self._capacity, self._prefixes, self._extra_row_cost = capacity, prefixes, extra_row_cost
        self._rows = self._most_rows = PASS_ROWS[model.device.type]
        self._snapshots = Snapshots(snapshot_bytes) if model.architecture.has_state else None
        self._sequences: list[QueuedSequence] = []
        self._unwritten: list[Node] = []
        self._lock = threading.Lock()
        self._thread: threading.Thread | None = None

    @property
    def width(self) -> int:
        return len(self._sequences)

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
            sequence, path = queued.sequence, queued.path
            sequence.propose(draft_cost)
            known, is_new = len(sequence.tokens) - 1, not path.nodes
            if len(path.nodes) < known:
                self._follow(path, sequence.tokens, known)
            needed = known + 1 + len(sequence.draft) - len(path.nodes)
            if (
                needed > self.slots.room
                and not self._make_room(needed, sequences[number + 1 :])
                and chunks
            ):
                if is_new:
                    self.slots.release(path)
                break
            if is_new:
                self._restore(queued)
            start = len(path.nodes)
            end = start + rows
            if self._snapshots and start < queued.shared:  # Others will need the state just there.
                end = min(end, queued.shared)
            asked = 1 + len(sequence.draft) if end > known else 0
            tokens = sequence.tokens[start:end]
            if asked:
                tokens += sequence.draft
            self._unwritten += (new := self.slots.extend(path, tokens))
            chunks[queued] = Chunk(tokens, path, len(new), asked)
            rows -= len(tokens) if asked or not self._snapshots else rows

    def _follow(self, path: SlotPath, tokens: list[int], end: int) -> None:
        read = len(path)
        self.slots.follow(path, tokens, end)
        if self._snapshots:
            self._snapshots.resume(self.slots, path, read)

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
        self._unwritten.clear()
        self._rows = min(self._rows + 1, self._most_rows)
        while self.model.warnings:
            next(iter(chunks)).report(Notice(self.model.warnings.pop(), is_warning=True))
        for queued, chunk in chunks.items():
            self._note_reading(queued, chunk)
        counts = [chunk.asked for chunk in chunks.values()]
        failed = advance_all([queued.sequence for queued in chunks], counts, logits)
        for queued in chunks:
            sequence = queued.sequence
            if sequence.confirmed < len(queued.path.nodes):
                self.slots.forget(self.slots.release(queued.path, keep=sequence.confirmed))
            if sequence.is_done and self._snapshots:
                self._snapshots.keep(queued.path)
            if sequence.is_done or sequence in failed:
                queued.close(failed.get(sequence))

    def _note_reading(self, queued: QueuedSequence, chunk: Chunk) -> None:
        if queued.passes and chunk.asked:
            queued.report(_ONE_PASS)
            return
        sequence, path = queued.sequence, queued.path
        queued.rows_read += len(chunk.tokens)
        if 0 < len(queued.static_prefix) <= len(path):
            self._save(queued)
        if self._snapshots and (chunk.asked or len(path) == queued.shared):
            self._snapshots.keep(path)
        if chunk.asked:
            prompt = len(sequence.tokens) - sequence.written
            queued.report(
                Usage(cached_tokens=min(max(len(path) - queued.rows_read, 0), prompt - 1))
            )
            queued.passes += 1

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
        is_memory = is_out_of_memory(error)
        if is_memory:
            self.slots.shrink(self.model.cache.size or self.slots.size)
        rows = min(sum(len(chunk.tokens) for chunk in chunks.values()), self._rows)
        if rows > 1 and (is_memory or len(sequences) > 1):
            self._rows = rows // 2
            return
        first, self._rows = sequences[0], self._most_rows
        fix = "use a lower --max_context or a smaller model"
        cause = f"out of memory at {len(first.sequence.tokens)} tokens: {fix}"
        if not is_memory:
            cause = str(error) if isinstance(error, RunError) else f"the model failed: {error!r}"
        first.close(RunError(cause))

    def _restore(self, queued: QueuedSequence) -> None:
        prefix, path = queued.static_prefix, queued.path
        if len(path) < len(prefix):
            if (tensors := self._prefixes.read(prefix)) is None:
                return
            self._unwritten += (new := self.slots.extend(path, prefix[len(path) :]))
            self.model.cache.reserve(self.slots.size, self.slots.capacity)
            restore(tensors, self.model, path, len(new))
            if self._snapshots:
                self._snapshots.keep(path)
        queued.static_prefix = []

    def _save(self, queued: QueuedSequence) -> None:
        prefix, queued.static_prefix = queued.static_prefix, []
        try:
            if len(queued.path) == len(prefix) or not self._snapshots:
                self._prefixes.write(prefix, self.model, queued.path)
        except (OSError, SafetensorError) as error:
            queued.report(Notice(f"cannot cache the prompt on disk: {error}", is_warning=True))
