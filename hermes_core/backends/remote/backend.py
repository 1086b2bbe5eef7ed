"""The backend for a model behind a server. Each API's own shapes are in a module beside this."""

import codecs
import queue
import threading
from collections.abc import Generator
from contextlib import closing
from dataclasses import replace
from typing import Any

from hermes_core.backends.remote.api import Api, Endpoint
from hermes_core.backends.remote.unsupported import UnsupportedParameters
from hermes_core.cancel import POLL_SECONDS, Cancel
from hermes_core.errors import (
    RefusedError,
    RunError,
    ServerUnavailableError,
    UnsupportedSettingError,
    UsageError,
    require_extra,
)
from hermes_core.events import Listener, Notice
from hermes_core.messages import Assistant, Message, System, User, to_json
from hermes_core.protocol import ChatTemplate, Piece, Request
from hermes_core.results import Usage

BYTES_PER_TOKEN = 3  # An estimate that errs on the safe side for English and JSON.
_MOST_BYTES_PER_TOKEN, _SMALLEST_CONTEXT = 6, 1024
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
        self._api = _open_api(endpoint, api_mode, UnsupportedParameters(emit))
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
        """The server has done that."""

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
                    self._check_it_was_read(request, piece.prompt_tokens)
                yield piece
        except UsageError:
            raise
        except Exception as error:  # A broken stream raises its HTTP library's errors, or worse.
            raise self._explained(error) from None

    def _check_it_was_read(self, request: Request, tokens: int) -> None:
        sent = self.count_tokens(request)
        if tokens >= _SMALLEST_CONTEXT and tokens * _MOST_BYTES_PER_TOKEN < sent * BYTES_PER_TOKEN:
            text = (
                f"the server read only {tokens} tokens of about {sent}, so it may have dropped "
                "the oldest messages; raise its context (for Ollama, OLLAMA_CONTEXT_LENGTH)"
            )
            self._emit(Notice(text, is_warning=True))

    def _explained(self, error: Exception) -> RunError:
        endpoint, status = self._endpoint, getattr(error, "status_code", None)
        cause = f"{error} {error.__cause__ or ''}"
        cause = cause.encode(errors="replace").decode()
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


def _open_api(endpoint: Endpoint, api_mode: str, unsupported: UnsupportedParameters) -> Api:
    require_extra("remote", "anthropic" if api_mode == "anthropic" else "openai")
    if api_mode == "anthropic":
        from hermes_core.backends.remote.anthropic_messages import AnthropicMessages

        return AnthropicMessages(endpoint, unsupported)
    if api_mode == "responses":
        from hermes_core.backends.remote.responses import Responses

        return Responses(endpoint, unsupported)
    from hermes_core.backends.remote.chat_completions import ChatCompletions

    return ChatCompletions(endpoint, unsupported, parses_tags=api_mode == "hermes")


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
