"""What the modules of the remote APIs share."""

import os
from collections.abc import Generator, Iterator
from dataclasses import dataclass
from typing import Protocol
from urllib.parse import urlsplit

from hermes_core.errors import RefusedError
from hermes_core.messages import JsonObject
from hermes_core.protocol import OutOfTokens, Piece, Request

SILENCE_SECONDS = 600.0
# Lets `hermes-fc serve`, which never writes tags, tell such a client what to do instead.
PARSES_TAGS_HEADER = "x-hermes-fc-parses-tags"
THINKING_SWITCHES = ("enable_thinking", "thinking")  # Templates differ in which they read.
_WHOLE = {
    *("stop", "tool_calls", "function_call", "eos", "eos_token"),
    *("completed", "end_turn", "tool_use", "stop_sequence"),
}
_CUT = {
    *("length", "max_tokens", "max_output_tokens", "incomplete"),
    *("model_length", "model_context_window_exceeded", "repetition", "pause_turn"),
}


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


def ending(reason: str | None, refusal: str = "") -> Iterator[Piece]:
    """What a server's reason for stopping means. One that we do not know is no proper end."""
    if refusal or reason in ("content_filter", "refusal"):
        raise RefusedError(f"the reply was refused ({reason}) {refusal}".strip())
    if reason in _CUT:
        yield OutOfTokens()
    elif reason not in _WHOLE:
        raise EOFError(f"the reply broke off before its end ({reason or 'no reason given'})")


class Api(Protocol):
    def stream(self, request: Request) -> Generator[Piece, None, None]:
        """The messages are ready to send: their text is escaped, and each result is text."""


def for_open_engines(endpoint: Endpoint, request: Request) -> JsonObject:
    """What vLLM, SGLang and llama-server take beyond OpenAI's own API, which would refuse it."""
    extras: JsonObject = {}
    if request.sampling.think is not None:
        extras["chat_template_kwargs"] = dict.fromkeys(THINKING_SWITCHES, request.sampling.think)
    if not request.tools and request.constraint.json_schema is None:
        extras["skip_special_tokens"] = False  # For some models, <tool_call> is one.
    return {} if urlsplit(endpoint.url).hostname == "api.openai.com" else extras
