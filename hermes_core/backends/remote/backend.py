"""The backend for a model behind a server. Each API's own shapes are in a module beside this."""

import codecs
import queue
import re
import threading
from collections.abc import Generator
from contextlib import closing
from dataclasses import replace
from typing import Any
from urllib.parse import urlsplit
from weakref import WeakSet

from hermes_core.backends.remote.api import Api, Endpoint
from hermes_core.backends.remote.cuts import CutCheck
from hermes_core.cancel import POLL_SECONDS, Cancel
from hermes_core.errors import (
    RefusedError,
    RunError,
    ServerUnavailableError,
    UnsupportedSettingError,
    UsageError,
    require_extra,
)
from hermes_core.events import Listener, ModelSwitched
from hermes_core.messages import Assistant, Message, System, User, to_json
from hermes_core.protocol import Backend, BackendWrapper, ChatTemplate, Piece, Request
from hermes_core.results import Usage
from hermes_core.settings import ModelSettings

BYTES_PER_TOKEN = 3  # An estimate that errs on the safe side for English and JSON.
_KINDS: dict[str, Any] = {"system": System, "user": User, "assistant": Assistant}


class RemoteBackend:
    template: ChatTemplate | None = None
    identity: str | None = None
    max_context: int | None = None

    def __init__(self, endpoint: Endpoint, api_mode: str, emit: Listener) -> None:
        self._endpoint, self._emit = endpoint, emit
        self._api_mode, self._is_native = api_mode, api_mode != "hermes"
        if not (endpoint.key.isascii() and endpoint.key.isprintable()):
            raise UsageError(f"{endpoint.key_variable} holds a character that a key cannot have")
        self._api = _open_api(endpoint, api_mode, emit)
        self._cuts = CutCheck(self._api)
        self.model_name = endpoint.model
        self.description = f"{endpoint.model} at {endpoint.url} ({api_mode})"

    def render(self, request: Request) -> str:
        """The server applies its own template, so this is only what it is sent."""
        tools = [f"tools:\n{to_json(request.tools)}"] if self._is_native and request.tools else []
        turns = request.format.turns(request.messages)
        return "\n\n".join([*tools, *(f"{t['role']}:\n{t['content']}" for t in turns)]) + "\n"

    def count_tokens(self, request: Request) -> int:
        return len(self.render(request).encode()) // BYTES_PER_TOKEN

    def load(self) -> None:
        """There is nothing to load: the server holds the model."""

    def generate(self, request: Request) -> Generator[Piece, None, None]:
        has_no_seed = self._api_mode in ("responses", "anthropic")
        if request.is_measured and has_no_seed and request.sampling.seed is not None:
            raise UnsupportedSettingError(
                f"the {self._api_mode} API takes no seed: leave out --seed"
            )
        messages: list[Message]
        if self._is_native:
            messages = list(map(request.format.escaped, request.messages))
            tools = request.callable_tools
        else:
            turns = request.format.turns(request.messages)
            messages, tools = [_KINDS[turn["role"]](turn["content"]) for turn in turns], []
            # As with a local model, and unlike Ollama's default, thinking is off unless asked for.
            request = replace(
                request, sampling=replace(request.sampling, think=bool(request.sampling.think))
            )
        sent = replace(request, messages=messages, tools=tools)
        yield from _in_background(self._stream(sent), request.cancel)

    def _stream(self, request: Request) -> Generator[Piece, None, None]:
        # JSON may spell an emoji as two halves, and a chunk may end between them.
        decoder = codecs.getincrementaldecoder("utf-16-le")("replace")
        try:
            for piece in self._api.stream(request):
                if isinstance(piece, str):
                    piece = decoder.decode(piece.encode("utf-16-le", "surrogatepass"))
                elif isinstance(piece, Usage):
                    self._cuts.refuse_if_cut(request, piece, len(self.render(request)))
                yield piece
        except UsageError:
            raise
        except Exception as error:  # A broken stream raises its HTTP library's errors, or worse.
            raise self._explained(error) from None

    def _explained(self, error: Exception) -> RunError:
        endpoint, status = self._endpoint, getattr(error, "status_code", None)
        cause = f"{error} {error.__cause__ or ''}".encode(errors="replace").decode()
        if endpoint.key:  # Servers quote a key that they refuse.
            cause = cause.replace(endpoint.key, "[key]")
        text = f"{endpoint.url} failed: {' '.join(cause.split())[:400] or type(error).__name__}"
        if status in (401, 403):
            text += f"; set {endpoint.key_variable}"
        elif status == 404:
            text += "; check --base_url, --model_path and --api_mode"
        elif status in (400, 413, 422) or isinstance(error, RefusedError):
            return RefusedError(text)
        is_our_request = status is not None and 400 <= status < 500 and status not in (408, 429)
        return RunError(text) if is_our_request else ServerUnavailableError(text)


class WithFallback(BackendWrapper):
    """Switches to a second backend, for the rest of the turn, if the first is unavailable.

    Only the model call is made again, so no tool runs twice.
    """

    def __init__(self, first: Backend, second: Backend) -> None:
        super().__init__(first)
        self._second, self.description = second, f"{first.description}, then {second.description}"
        self._switched_turns: WeakSet[Cancel] = WeakSet()  # Each turn has a Cancel of its own.

    def generate(self, request: Request) -> Generator[Piece, None, None]:
        if request.cancel not in self._switched_turns:
            try:
                yield from self._backend.generate(request)
                return
            except ServerUnavailableError as error:
                self._switched_turns.add(request.cancel)
                yield ModelSwitched(self._second.description, str(error))
        yield from self._second.generate(request)


def _open_api(endpoint: Endpoint, api_mode: str, emit: Listener) -> Api:
    require_extra("remote", "anthropic" if api_mode == "anthropic" else "openai")
    if api_mode == "anthropic":
        from hermes_core.backends.remote.anthropic_messages import AnthropicMessages

        return AnthropicMessages(endpoint, emit)
    from hermes_core.backends.remote.openai_apis import ChatCompletions, Responses

    if api_mode == "responses":
        return Responses(endpoint, emit)
    return ChatCompletions(endpoint, emit, parses_tags=api_mode == "hermes")


def _in_background(
    pieces: Generator[Piece, None, None], cancel: Cancel
) -> Generator[Piece, None, None]:
    """Read on another thread, so that a silent server cannot outlast the turn's time limit."""
    arrived: queue.SimpleQueue[Piece | Exception | None] = queue.SimpleQueue()
    abandoned = threading.Event()

    def read() -> None:
        try:
            with closing(pieces):
                for piece in pieces:
                    if abandoned.is_set():
                        break
                    arrived.put(piece)
        except (RunError, UsageError) as error:
            arrived.put(error)
        arrived.put(None)

    threading.Thread(target=read, daemon=True).start()
    try:
        while True:
            cancel.check()
            try:
                piece = arrived.get(timeout=POLL_SECONDS)
            except queue.Empty:
                continue
            if piece is None:
                return
            if isinstance(piece, Exception):
                raise piece
            yield piece
    finally:
        abandoned.set()


def open_remote(settings: ModelSettings, url: str, emit: Listener) -> Backend:
    mode = settings.api_mode
    key_variable = "ANTHROPIC_API_KEY" if mode == "anthropic" else "OPENAI_API_KEY"
    first = Endpoint(url, settings.model_path or "default", key_variable, retries=2)
    if not settings.fallback:
        return RemoteBackend(first, mode, emit)
    model, *other_url = re.split("@?(?=https?://)", settings.fallback, maxsplit=1)
    second = replace(first, model=model or first.model, url=other_url[0] if other_url else url)
    if urlsplit(second.url)[:2] != urlsplit(url)[:2]:  # One server's key is not for another.
        second = replace(second, key_variable="HERMES_FC_FALLBACK_API_KEY")
    impatient = RemoteBackend(replace(first, retries=0), mode, emit)
    return WithFallback(impatient, RemoteBackend(second, mode, emit))
