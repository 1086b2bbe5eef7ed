"""A model in this process. Any number of threads may ask it for replies at once."""

import codecs
import queue
import threading
from collections.abc import Generator
from contextlib import suppress
from itertools import takewhile
from pathlib import Path

from hermes_core.cancel import POLL_SECONDS, Cancel
from hermes_core.engine.hardware import bytes_free, make_plan, unusable_driver_warning
from hermes_core.engine.job import Job
from hermes_core.engine.runtime.drafting import Drafter
from hermes_core.engine.runtime.matcher import Matcher
from hermes_core.engine.runtime.model import Model
from hermes_core.engine.runtime.prefix_store import PrefixStore
from hermes_core.engine.runtime.scheduler import Report, Scheduler, Ticket
from hermes_core.engine.runtime.sequence import Sequence
from hermes_core.engine.tokenizer import Tokens
from hermes_core.engine.weights.adapter import Adapter
from hermes_core.engine.weights.checkpoint import Checkpoint
from hermes_core.engine.weights.hub import model_folder
from hermes_core.engine.weights.loading import Loader
from hermes_core.events import Listener, Notice
from hermes_core.protocol import OutOfTokens, Piece
from hermes_core.results import Usage
from hermes_core.settings import ModelSettings

_WIDTH = {"cpu": 16, "cuda": 64}
_CACHE_SHARE = 0.5  # of the memory that the weights leave; a pass needs some of the rest


class Engine:
    def __init__(self, settings: ModelSettings, template: Path | None) -> None:
        self._settings, plan = settings, make_plan(settings)
        self.checkpoint = Checkpoint(model_folder(plan.model_name), settings.trust_remote_code)
        self.plan = self.checkpoint.adapt(plan)
        self.model_name, self.description = plan.model_name, str(self.plan)
        self._adapter = None
        if settings.adapter:
            self._adapter = Adapter(settings.adapter, self.checkpoint.skeleton(plan.dtype))
            self.description += f", with the adapter {settings.adapter}"
        self.template = Tokens(self.checkpoint, template)
        self.width = _WIDTH[plan.device.type]
        self._scheduler: Scheduler | None = None
        self._loading = threading.Lock()

    def count_tokens(self, text: str) -> int:
        return len(self.template.encode(text))

    def load(self, emit: Listener) -> Scheduler:
        with self._loading:
            self._scheduler = self._scheduler or self._start(emit)
            return self._scheduler

    def write(self, job: Job, cancel: Cancel, emit: Listener) -> Generator[Piece, None, None]:
        scheduler, reply = self.load(emit), _Reply(job, self.template)
        ticket = self._ticket(job, reply)
        yield Usage(prompt_tokens=len(ticket.sequence.tokens))
        try:
            scheduler.submit(ticket)
            while (news := reply.next(cancel)) is not None:
                if isinstance(news, Exception):
                    raise news
                if isinstance(news, Notice):
                    emit(news)
                else:
                    yield news
        finally:
            ticket.close()
        if not ticket.sequence.has_ended:
            yield OutOfTokens()

    def _start(self, emit: Listener) -> Scheduler:
        if warning := unusable_driver_warning():
            emit(Notice(warning, is_warning=True))
        if self.template.lacks_chatml_tokens:
            warning = "this model does not know ChatML; give its own --chat_template"
            emit(Notice(warning, is_warning=True))
        plan, loader = self.plan, Loader(self.plan, self.checkpoint, self.template.encode)
        model, identity = Model(loader.load(emit)), loader.identity
        if self._adapter:
            self._adapter.put_on(model.network)
            identity.append(self._adapter.identity)
        self.template.fragment("")  # The vocabulary is built once, not by each first caller.
        token_bytes = self.checkpoint.values_per_token * plan.dtype.itemsize
        capacity = int(bytes_free(plan.device) * _CACHE_SHARE / token_bytes)
        return Scheduler(model, capacity, PrefixStore(identity), plan.extra_token_cost or 0)

    def _ticket(self, job: Job, reply: "_Reply") -> Ticket:
        tokens = self.template
        prompt, matcher = tokens.encode(job.prompt), Matcher(tokens.vocabulary, job.grammar)
        sequence = Sequence(prompt, matcher, job.sampling, tokens.stop_ids, reply)
        if self._settings.draft and self.plan.extra_token_cost:
            sequence.drafter = Drafter(tokens.stop_ids, tokens.fragment(job.likely_opening))
        static = tokens.encode(job.static_text) if self._settings.prefix_cache else []
        same = takewhile(lambda pair: pair[0] == pair[1], zip(static, prompt[:-1], strict=False))
        return Ticket(sequence, reply.news.put, [token for token, _ in same])


class _Reply:
    """Hears tokens on the scheduler's thread, and hands text to the thread that asked."""

    def __init__(self, job: Job, tokens: Tokens) -> None:
        self.news: queue.SimpleQueue[Report | str] = queue.SimpleQueue()
        self._job, self._tokens = job, tokens
        self._utf8 = codecs.getincrementaldecoder("utf-8")(errors="replace")
        self._written = 0

    def hear(self, token: int) -> None:
        self._written += 1
        self.news.put(Usage(completion_tokens=1))
        if token not in self._tokens.stop_ids:
            text = self._utf8.decode(self._tokens.vocabulary.decode_bytes([token]))
            self._job.reader.feed(text)
            self.news.put(text)

    def interject(self) -> list[int]:
        """The end of the reasoning, once its budget is spent."""
        closer = self._job.reader.reasoning_closer
        is_spent = closer and self._written >= self._job.sampling.reasoning_budget
        return self._tokens.fragment(f"\n{closer}") if is_spent else []

    def next(self, cancel: Cancel) -> Report | str:
        while True:
            cancel.check()
            with suppress(queue.Empty):
                return self.news.get(timeout=POLL_SECONDS)
