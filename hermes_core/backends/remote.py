"""The backend for a model behind a server. Each API's own shapes are in a module beside this."""

import os
import queue
import threading
from collections.abc import Generator
from contextlib import closing
from dataclasses import dataclass, replace
from typing import Protocol
from urllib.parse import urlsplit

from hermes_core.cancel import Cancel
from hermes_core.errors import RunError, ServerUnavailableError, UsageError, require_extra
from hermes_core.events import Listener, Notice
from hermes_core.messages import (
    Assistant,
    JsonObject,
    Message,
    System,
    ToolCall,
    ToolResult,
    User,
    to_json,
)
from hermes_core.parser.completion import read_arguments
from hermes_core.prompting.escaping import Escaper
from hermes_core.protocol import Piece, Request, UnreadableCall

BYTES_PER_TOKEN = 3  # An estimate that errs on the safe side for English and JSON.
SILENCE_SECONDS = 600.0
# Lets `hermes-fc serve`, which never writes tags, tell such a client what to do instead.
PARSES_TAGS_HEADER = "x-hermes-fc-parses-tags"
_POLL_SECONDS = 0.05


@dataclass(frozen=True)
class Endpoint:
    url: str
    model: str
    key_variable: str
    retries: int

    @property
    def key(self) -> str:
        return os.environ.get(self.key_variable, "").strip()

    @property
    def root(self) -> str:
        return self.url.rstrip("/").removesuffix("/v1")

    @property
    def versioned_url(self) -> str:
        return self.url if urlsplit(self.url).path.strip("/") else f"{self.root}/v1"


class Api(Protocol):
    def stream(self, request: Request) -> Generator[Piece, None, None]:
        """The messages are ready to send: their text is escaped, and each result is text."""


class RemoteBackend:
    def __init__(self, endpoint: Endpoint, api_mode: str, emit: Listener) -> None:
        self._endpoint, self._emit = endpoint, emit
        self._is_native = api_mode != "hermes"
        if not (endpoint.key.isascii() and endpoint.key.isprintable()):
            raise UsageError(f"{endpoint.key_variable} holds a character that a key cannot have")
        self._api = _open_api(endpoint, api_mode)
        self._is_announced = False
        self.model_name = endpoint.model
        self.description = f"{endpoint.model} at {endpoint.url} ({api_mode})"
        self.escape = Escaper()

    def render(self, request: Request) -> str:
        """The server applies its own template, so this is only what it is sent."""
        tools = [f"tools:\n{to_json(request.tools)}"] if self._is_native and request.tools else []
        turns = request.dialect.turns(request.messages, self.escape)
        return "\n\n".join([*tools, *(f"{t['role']}:\n{t['content']}" for t in turns)]) + "\n"

    def count_tokens(self, request: Request) -> int:
        return len(self.render(request).encode()) // BYTES_PER_TOKEN

    def load(self) -> None:
        if not self._is_announced:
            self._is_announced = True
            self._emit(Notice(self.description))

    def generate(self, request: Request) -> Generator[Piece, None, None]:
        if self._is_native:
            request = replace(request, messages=list(map(self._escaped, request.messages)))
        else:
            request = replace(request, messages=self._as_plain_chat(request), tools=())
        yield from _in_background(self._stream(request), request.cancel)

    def _as_plain_chat(self, request: Request) -> list[Message]:
        # Results go as the user's, since servers refuse a tool turn that follows no call of theirs.
        dialect = request.dialect.model_copy(update={"result_role": "user"})
        kinds: dict[str, type[System | User | Assistant]]
        kinds = {"system": System, "user": User, "assistant": Assistant}
        turns = dialect.turns(request.messages, self.escape)
        return [kinds[turn["role"]](turn["content"]) for turn in turns]

    def _escaped(self, message: Message) -> Message:
        if isinstance(message, ToolResult):
            return replace(message, content=self.escape.json(message.payload))
        if isinstance(message, System):
            return message
        return replace(message, content=self.escape.text(message.content))

    def _stream(self, request: Request) -> Generator[Piece, None, None]:
        try:
            yield from self._api.stream(request)
        except Exception as error:  # A broken stream raises its HTTP library's errors, or worse.
            raise self._explained(error) from None

    def _explained(self, error: Exception) -> RunError:
        endpoint, status = self._endpoint, getattr(error, "status_code", None)
        cause = f"{error} {error.__cause__ or ''}"
        if endpoint.key:  # Servers quote a key that they refuse.
            cause = cause.replace(endpoint.key, "[key]")
        text = f"{endpoint.url} failed: {' '.join(cause.split())[:400] or type(error).__name__}"
        if status in (401, 403):
            text += f"; set {endpoint.key_variable}"
        elif status == 404:
            text += "; check --base_url, --model_path and --api_mode"
        is_our_request = status is not None and 400 <= status < 500 and status not in (408, 429)
        return RunError(text) if is_our_request else ServerUnavailableError(text)


def openai_call(call: ToolCall) -> JsonObject:
    function = {"name": call.name, "arguments": to_json(call.arguments)}
    return {"id": call.id, "type": "function", "function": function}


def read_call(name: str, arguments: str) -> ToolCall | UnreadableCall:
    """The server's own id is dropped, since some reuse one for every call."""
    try:
        if not name:
            raise ValueError('it has no "name"')
        return ToolCall(name, read_arguments(arguments))
    except ValueError as error:
        return UnreadableCall(str(error))


def _open_api(endpoint: Endpoint, api_mode: str) -> Api:
    require_extra("remote", "anthropic" if api_mode == "anthropic" else "openai")
    if api_mode == "anthropic":
        from hermes_core.backends.anthropic_messages import AnthropicMessages

        return AnthropicMessages(endpoint)
    if api_mode == "responses":
        from hermes_core.backends.responses import Responses

        return Responses(endpoint)
    from hermes_core.backends.chat_completions import ChatCompletions

    return ChatCompletions(endpoint, parses_tags=api_mode == "hermes")


def _in_background(
    pieces: Generator[Piece, None, None], cancel: Cancel
) -> Generator[Piece, None, None]:
    """Read on another thread, so that a silent server cannot outlast the turn's time limit."""
    arrived: queue.SimpleQueue[Piece | RunError | None] = queue.SimpleQueue()
    abandoned = threading.Event()

    def read() -> None:
        try:
            with closing(pieces):
                for piece in pieces:
                    if abandoned.is_set():
                        break
                    arrived.put(piece)
        except RunError as error:
            arrived.put(error)
        arrived.put(None)

    threading.Thread(target=read, daemon=True).start()
    try:
        while True:
            cancel.check()
            try:
                piece = arrived.get(timeout=_POLL_SECONDS)
            except queue.Empty:
                continue
            if piece is None:
                return
            if isinstance(piece, RunError):
                raise piece
            yield piece
    finally:
        abandoned.set()
