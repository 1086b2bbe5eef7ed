"""OpenAI's Chat Completions API, as a client."""

from collections import defaultdict
from collections.abc import Generator
from functools import partial
from typing import Any

import openai

from hermes_core.backends.remote.api import (
    PARSES_TAGS_HEADER,
    SILENCE_SECONDS,
    Endpoint,
    ending,
    for_open_engines,
)
from hermes_core.backends.remote.unsupported import UnsupportedParameters
from hermes_core.protocol import Piece, Request
from hermes_core.results import Usage
from hermes_core.wire.openai import REASONING_EFFORTS, chat_message, read_call, tool_choice


def openai_client(endpoint: Endpoint) -> openai.OpenAI:
    return openai.OpenAI(
        base_url=endpoint.versioned_url,
        api_key=endpoint.key or "none",
        max_retries=endpoint.retries,
        timeout=openai.Timeout(SILENCE_SECONDS, connect=10),
    )


class ChatCompletions:
    def __init__(
        self, endpoint: Endpoint, unsupported: UnsupportedParameters, *, parses_tags: bool
    ) -> None:
        self._unsupported = unsupported
        self._client, self._endpoint = openai_client(endpoint), endpoint
        self._headers = {PARSES_TAGS_HEADER: "true"} if parses_tags else {}

    def stream(self, request: Request) -> Generator[Piece, None, None]:
        names: dict[int, str] = {}
        arguments: defaultdict[int, str] = defaultdict(str)
        finish_reason = usage = None
        refusal = ""
        create = partial(
            self._client.chat.completions.create,
            model=self._endpoint.model,
            messages=list(map(chat_message, request.messages)),
            stream=True,
            extra_headers=self._headers if request.constraint.json_schema is None else {},
        )
        chunks: Any = self._unsupported.send(
            lambda body: create(extra_body=body), self._options(request), request
        )
        with chunks:
            for chunk in chunks:
                usage = chunk.usage or usage
                for choice in chunk.choices or []:
                    finish_reason = choice.finish_reason or finish_reason
                    if not choice.delta:
                        continue
                    refusal += choice.delta.refusal or ""
                    yield choice.delta.content or ""
                    for part in choice.delta.tool_calls or []:
                        if part.function:
                            names[part.index] = part.function.name or names.get(part.index, "")
                            arguments[part.index] += part.function.arguments or ""
        yield from ending(finish_reason, refusal)
        yield from (read_call(name, arguments[index]) for index, name in names.items())
        if usage:
            cached = getattr(usage.prompt_tokens_details, "cached_tokens", 0)
            yield Usage(usage.prompt_tokens or 0, cached or 0, usage.completion_tokens or 0)

    def _options(self, request: Request) -> dict[str, Any]:
        constraint, sampling = request.constraint, request.sampling
        options: dict[str, Any] = {
            **for_open_engines(self._endpoint, request),
            "max_tokens": sampling.max_new_tokens,
            "temperature": sampling.temperature,
            "stream_options": {"include_usage": True},
        }
        if sampling.seed is not None:
            options["seed"] = sampling.seed
        if sampling.think is not None:
            options["reasoning_effort"] = REASONING_EFFORTS[sampling.think]
        if request.tools:
            options |= {
                "tools": request.tools,
                "tool_choice": tool_choice(constraint, is_flat=False),
            }
        if constraint.json_schema is not None and constraint.enforced:
            schema = {"name": "answer", "schema": constraint.json_schema}
            options["response_format"] = {"type": "json_schema", "json_schema": schema}
        return options
