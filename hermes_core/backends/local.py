"""The backend that runs a model in this process."""

import codecs
from collections.abc import Generator
from pathlib import Path

from safetensors import SafetensorError

from hermes_core.engine.decode import decode
from hermes_core.engine.drafting import Drafter
from hermes_core.engine.hardware import make_plan, unusable_driver_warning
from hermes_core.engine.hub import model_folder
from hermes_core.engine.loading import Loader
from hermes_core.engine.matcher import Matcher
from hermes_core.engine.model import CachedModel, shared_length
from hermes_core.engine.prefix_store import PrefixStore
from hermes_core.engine.tokens import Tokens
from hermes_core.events import Listener, Notice
from hermes_core.messages import is_query
from hermes_core.protocol import ChatTemplate, OutOfTokens, Piece, Request
from hermes_core.results import Usage
from hermes_core.settings import ModelSettings


class LocalBackend:
    def __init__(self, settings: ModelSettings, template: Path | None, emit: Listener) -> None:
        self._settings, self._emit = settings, emit
        self.plan = make_plan(settings)
        self.model_name, self.description = self.plan.model_name, str(self.plan)
        folder = model_folder(self.model_name)
        self.tokens = Tokens(folder, template, settings.trust_remote_code)
        self.template: ChatTemplate | None = self.tokens
        self._loader = Loader(
            self.plan, folder, settings.trust_remote_code, self.tokens.encode, emit
        )
        self._model: CachedModel | None = None

    def render(self, request: Request) -> str:
        return request.format.render(request)

    def count_tokens(self, request: Request) -> int:
        return len(self.tokens.encode(self.render(request)))

    def load(self) -> None:
        if self._model is not None:
            return
        if warning := unusable_driver_warning():
            self._warn(warning)
        if self.tokens.lacks_chatml_tokens:
            self._warn("this model does not know ChatML; give its own --chat_template")
        model = CachedModel(self._loader.load())
        self._prefixes = PrefixStore(model, self._loader.identity)
        self._model = model

    def generate(self, request: Request) -> Generator[Piece, None, None]:
        self.load()
        model = self._model
        assert model is not None
        model.cancel = request.cancel
        prompt = self.tokens.encode(self.render(request))
        cached = self._prepare_prefix(model, request, prompt)
        yield Usage(prompt_tokens=len(prompt), cached_tokens=min(cached, len(prompt) - 1))

        counted = model.predictions + 1  # The first prediction is the prefill.
        vocabulary, stop_ids = self.tokens.vocabulary, self.tokens.stop_ids
        grammar = request.format.grammar(request) if request.constraint.enforced else None
        matcher = Matcher(vocabulary, grammar)
        cost = self.plan.extra_token_cost if self._settings.draft else None
        drafter = Drafter(cost, stop_ids, self._likely_opening(request)) if cost else None
        utf8 = codecs.getincrementaldecoder("utf-8")(errors="replace")
        reader, written = request.format.reader(), 0

        def end_of_reasoning() -> list[int]:
            is_spent = reader.reasoning_closer and written >= request.sampling.reasoning_budget
            return self.tokens.fragment(f"\n{reader.reasoning_closer}") if is_spent else []

        sampling = request.sampling
        for token in decode(model.predict, prompt, matcher, sampling, drafter, end_of_reasoning):
            passes = max(model.predictions - counted, 0)
            counted += passes
            yield Usage(completion_tokens=1, forward_passes=passes)
            if token in stop_ids:
                return
            text = utf8.decode(vocabulary.decode_bytes([token]))
            reader.feed(text)
            written += 1
            yield text
        if not matcher.is_finished:
            yield OutOfTokens()

    def _likely_opening(self, request: Request) -> list[int]:
        """A query most often gets a call, and a result gets an answer."""
        may_call = request.tools and request.constraint.mode == "may_call"
        if may_call and is_query(request.messages[-1]):
            return self.tokens.fragment(request.format.call_opening)
        return []

    def _prepare_prefix(self, model: CachedModel, request: Request, prompt: list[int]) -> int:
        """Bring the static prefix into memory. Returns how many prompt tokens are reused."""
        in_memory = shared_length(model.tokens, prompt)
        if not (self._settings.prefix_cache and request.static_messages):
            return in_memory
        static = self.tokens.encode(request.format.static_text(request))
        prefix = prompt[: shared_length(static, prompt)]
        if in_memory >= len(prefix):
            return in_memory
        if self._prefixes.restore(prefix):
            return len(prefix)
        model.predict(prefix, 1)
        try:
            self._prefixes.save(prefix)
        except (OSError, SafetensorError) as error:
            self._warn(f"cannot cache the prompt on disk: {error}")
        return in_memory

    def _warn(self, text: str) -> None:
        self._emit(Notice(text, is_warning=True))
