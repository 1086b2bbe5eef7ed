"""A model in this process. Any number of threads may ask it for replies at once."""

import codecs
import queue
import threading
from collections.abc import Generator, Iterator
from pathlib import Path

import torch
import transformers

from hermes_core.cancel import POLL_SECONDS, Cancel
from hermes_core.engine.cuda.fast_path import FastPath
from hermes_core.engine.cuda.paged_pass import GRAPHED_SIZES
from hermes_core.engine.hardware import Placement, bytes_free, choose_placement, unusable_card
from hermes_core.engine.runtime.drafting import Drafter
from hermes_core.engine.runtime.matcher import Matcher
from hermes_core.engine.runtime.model import Architecture, Model
from hermes_core.engine.runtime.prefix_store import PrefixStore
from hermes_core.engine.runtime.scheduler import QueuedSequence, Report, Scheduler
from hermes_core.engine.runtime.sequence import Sequence, TokenCallback
from hermes_core.engine.tokenizer import Tokenizer
from hermes_core.engine.weights.adapter import Adapter
from hermes_core.engine.weights.checkpoint import Checkpoint
from hermes_core.engine.weights.loading import Loader
from hermes_core.events import Listener, Notice
from hermes_core.memo import Memo, shared_length
from hermes_core.protocol import Job, OutOfTokens, Piece
from hermes_core.results import Usage
from hermes_core.settings import ModelSettings

_WIDTH = {"cpu": 16, "cuda": 64}
# Of the memory that the weights leave. A CPU's is shared with other programs.
_CACHE_SHARE, _SNAPSHOT_SHARE = {"cpu": 0.5, "cuda": 0.9}, 0.15
_ACTIVATION_BYTES = 0.3e9


class Engine:
    def __init__(self, settings: ModelSettings, template: Path | None) -> None:
        self._settings, placement = settings, choose_placement(settings)
        self.checkpoint = checkpoint = Checkpoint.named(
            placement.model_name, settings.trust_remote_code, settings.revision
        )
        self.placement, self.max_context = checkpoint.adapt(placement), checkpoint.max_context
        self.model_name, self.description = placement.model_name, str(self.placement)
        if checkpoint.gguf:
            self.description += ", unpacked from GGUF"
            if placement.quant != "none":
                self.description += " and quantised again"
        self._adapter = settings.adapter and Adapter(settings.adapter, checkpoint.shape)
        if self._adapter:
            self.description += f", with the adapter {settings.adapter}"
        self.tokenizer = Tokenizer(checkpoint, template, settings.adapter)
        adapter = self._adapter and self._adapter.identity
        versions = [torch.__version__, transformers.__version__]
        self.identity = repr([self.description, checkpoint.version, adapter, versions])
        architecture, is_on_a_card = checkpoint.architecture, placement.device.type == "cuda"
        self.fast_path = FastPath(placement, architecture, self.identity) if is_on_a_card else None
        if path := architecture if architecture.has_state else self.fast_path:
            self.description += f", {path}"
        self.width = _WIDTH["cpu" if architecture.has_state else placement.device.type]
        self._scheduler: Scheduler | None = None
        self._loading, self._matchers = threading.Lock(), Memo[Matcher]()

    def count_tokens(self, text: str) -> int:
        return len(self.tokenizer.encode(text))

    def load(self, emit: Listener) -> Scheduler:
        with self._loading:
            self._scheduler = self._scheduler or self._start(emit)
            return self._scheduler

    def generate(self, job: Job, cancel: Cancel, emit: Listener) -> Generator[Piece, None, None]:
        scheduler, reply = self.load(emit), _Reply(job, self.tokenizer)
        queued = self._queued(job, reply, scheduler.model.architecture)
        yield Usage(prompt_tokens=len(queued.sequence.tokens))
        try:
            scheduler.submit(queued)
            for update in reply.until_done(cancel, scheduler):
                if isinstance(update, Exception):
                    raise update
                if isinstance(update, Notice):
                    emit(update)
                else:
                    yield update
        finally:
            queued.close()
        if not queued.sequence.has_ended:
            yield OutOfTokens()

    def _start(self, emit: Listener) -> Scheduler:
        if warning := unusable_card():
            emit(Notice(warning, is_warning=True))
        if self.tokenizer.lacks_chatml_tokens:
            warning = "this model does not know ChatML; give its own --chat_template"
            emit(Notice(warning, is_warning=True))
        placement = self.placement
        loader = Loader(placement, self.checkpoint, self.tokenizer.encode)
        model, identity = Model(loader.load(emit)), loader.identity
        model.check_state()
        if self._adapter:
            self._adapter.put_on(model.network)
            identity.append(self._adapter.identity)
        self.tokenizer.fragment("")  # The vocabulary is built once, not by each first caller.
        if self.fast_path and (warning := self.fast_path.install(model)):
            emit(Notice(warning, is_warning=True))
        return scheduler_for(
            model, placement, self.checkpoint.values_per_token, PrefixStore(identity)
        )

    def _queued(self, job: Job, reply: "_Reply", architecture: Architecture) -> QueuedSequence:
        tokens = self.tokenizer
        unused = self._matchers.get(
            job.grammar or "", lambda: Matcher(tokens.vocabulary, job.grammar)
        )
        prompt, matcher = tokens.encode(job.prompt), unused.copy()
        sequence = Sequence(prompt, matcher, job.sampling, tokens.stop_ids, reply)
        # A state cannot be cut back to undo a draft.
        if self._settings.draft and self.placement.extra_token_cost and not architecture.has_state:
            sequence.drafter = Drafter(tokens.stop_ids, tokens.fragment(job.likely_opening))
        static = prompt[: shared_length(tokens.encode(job.static_text), prompt[:-1])]
        is_stored = self._settings.prefix_cache and architecture.takes_batches
        return QueuedSequence(sequence, reply.report, static if is_stored else [], len(static))


def scheduler_for(
    model: Model, placement: Placement, values_per_token: int, prefixes: PrefixStore
) -> Scheduler:
    free = bytes_free(placement.device)
    share = _CACHE_SHARE["cpu" if model.architecture.has_state else placement.device.type]
    room = max(free - pass_bytes(model, placement), free / 4) * share
    capacity = int(room / (values_per_token * placement.dtype.itemsize))
    return Scheduler(
        model, capacity, prefixes, placement.extra_token_cost or 0, free * _SNAPSHOT_SHARE
    )


def pass_bytes(model: Model, placement: Placement) -> float:
    """An estimate of the memory that passes need, beside the weights and the cache."""
    network, values = model.network, 0
    if placement.device.type != "cpu":  # The graphs' logits, and the buffer that they are copied to
        values += 2 * GRAPHED_SIZES[-1] * network.config.get_text_config().vocab_size
    # For many rows, bitsandbytes unpacks a whole layer.
    packed = filter(None, (getattr(each, "quant_state", None) for each in network.parameters()))
    values += max((state.shape.numel() for state in packed), default=0)
    return _ACTIVATION_BYTES + values * placement.dtype.itemsize


class _Reply(TokenCallback):
    """Decodes tokens on the scheduler's thread, and queues each one's text for the caller's."""

    def __init__(self, job: Job, tokens: Tokenizer) -> None:
        self._updates: queue.SimpleQueue[Report | str] = queue.SimpleQueue()
        self._job, self._tokens = job, tokens
        self._utf8 = codecs.getincrementaldecoder("utf-8")(errors="replace")
        self._written, self._ended = 0, threading.Event()

    def report(self, news: Report) -> None:
        self._updates.put(news)
        if not isinstance(news, Usage | Notice):
            self._ended.set()

    def on_token(self, token: int) -> None:
        self._written += 1
        text = ""
        if token not in self._tokens.stop_ids:
            text = self._utf8.decode(self._tokens.vocabulary.decode_bytes([token]))
            self._job.reader.feed(text)
        self._updates.put(text)

    def forced_tokens(self) -> list[int]:
        """The end of the reasoning, once its budget is spent."""
        closer = self._job.reader.reasoning_closer
        is_spent = closer and self._written >= self._job.sampling.reasoning_budget
        return self._tokens.fragment(f"\n{closer}") if is_spent else []

    def until_done(
        self, cancel: Cancel, scheduler: Scheduler
    ) -> Iterator[Usage | Notice | Exception | str]:
        """The updates. In a batch they are gathered, as each caller that wakes holds up a pass."""
        while True:
            cancel.check()
            try:
                waiting = [self._updates.get(timeout=POLL_SECONDS)]
            except queue.Empty:
                continue
            waiting += [self._updates.get() for _ in range(self._updates.qsize())]
            texts = [each for each in waiting if isinstance(each, str)]
            used = (each for each in waiting if isinstance(each, Usage))
            yield sum(used, Usage(completion_tokens=len(texts)))
            is_batched = scheduler.width > 1
            yield from ["".join(texts)] if is_batched else texts
            for update in waiting:
                if update is None:
                    return
                if isinstance(update, Notice | Exception):
                    yield update
            if is_batched:
                self._ended.wait(POLL_SECONDS)
