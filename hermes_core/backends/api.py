"""What the modules of the remote APIs share."""

import os
from collections.abc import Generator
from dataclasses import dataclass
from typing import Protocol
from urllib.parse import urlsplit

from hermes_core.files.wording import say
from hermes_core.messages import JsonObject, ToolCall, to_json
from hermes_core.parser.completion import read_arguments
from hermes_core.protocol import Piece, Request

SILENCE_SECONDS = 600.0
# Lets `hermes-fc serve`, which never writes tags, tell such a client what to do instead.
PARSES_TAGS_HEADER = "x-hermes-fc-parses-tags"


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


def read_call(name: str, arguments: str) -> ToolCall:
    """The server's own id is dropped, since some reuse one for every call."""
    try:
        if not name:
            raise ValueError(say("no_name"))
        return ToolCall(name, read_arguments(arguments))
    except ValueError as error:
        return ToolCall.unreadable(to_json({"name": name, "arguments": arguments}), str(error))


def thinking_switch(endpoint: Endpoint, think: bool) -> JsonObject:
    """What vLLM, SGLang and llama-server hand to the chat template. OpenAI's own API refuses it."""
    is_openai = urlsplit(endpoint.url).hostname == "api.openai.com"
    return {} if is_openai else {"chat_template_kwargs": {"enable_thinking": think}}
