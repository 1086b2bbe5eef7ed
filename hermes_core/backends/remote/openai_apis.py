"""Clients of OpenAI's Chat Completions and Responses APIs."""

from collections import defaultdict
from collections.abc import Generator, Iterator
from contextlib import suppress
from functools import partial
from typing import Any
from urllib.parse import urlsplit

import openai
from openai.types.responses import Response

from hermes_core.backends.remote.api import (
    PARSES_TAGS_HEADER,
    SILENCE_SECONDS,
    THINKING_SWITCHES,
    Api,
    Endpoint,
    ending,
)
from hermes_core.events import Listener, TextDelta
from hermes_core.messages import JsonObject
from hermes_core.protocol import Piece, Request
from hermes_core.results import Usage
from hermes_core.wire.openai import (
    REASONING_EFFORTS,
    chat_message,
    read_call,
    response_items,
    tool_choice,
)


class _OpenAi(Api):
    def __init__(self, endpoint: Endpoint, emit: Listener) -> None:
        super().__init__(endpoint, emit)
        has_path = urlsplit(endpoint.url).path.strip("/")
        self._client = openai.OpenAI(
            base_url=endpoint.url if has_path else f"{endpoint.root}/v1",
            api_key=endpoint.key or "none",
            max_retries=endpoint.retries,
            timeout=openai.Timeout(SILENCE_SECONDS, connect=10),
        )


class ChatCompletions(_OpenAi):
    def __init__(self, endpoint: Endpoint, emit: Listener, *, parses_tags: bool) -> None:
        super().__init__(endpoint, emit)
        self._headers = {PARSES_TAGS_HEADER: "true"} if parses_tags else {}
        self._is_ollama = False

    def context(self) -> int | None:
        if self._is_ollama:
            name = self._endpoint.model.lower()
            with suppress(openai.APIError, KeyError, TypeError):  # A proxy may not pass this on.
                loaded: Any = self._client.get(f"{self._endpoint.root}/api/ps", cast_to=object)
                sizes = {each["name"].lower(): each["context_length"] for each in loaded["models"]}
                return int(sizes.get(name) or sizes[f"{name}:latest"])
        return None

    def stream(self, request: Request) -> Generator[Piece, None, None]:
        names: dict[int, str] = {}
        arguments: defaultdict[int, str] = defaultdict(str)
        finish_reason = usage = None
        refusal = ""
        create = partial(
            self._client.chat.completions.create,
            model=self._endpoint.model,
            messages=list(map(chat_message, request.messages)),
            extra_headers=self._headers if request.constraint.json_schema is None else {},
        )
        with self._send(create, self._options(request), request) as chunks:
            for chunk in chunks:
                usage = chunk.usage or usage
                self._is_ollama |= chunk.system_fingerprint == "fp_ollama"
                for choice in chunk.choices or []:
                    finish_reason = choice.finish_reason or finish_reason
                    if not choice.delta:
                        continue
                    refusal += choice.delta.refusal or ""
                    extra = choice.delta.model_extra or {}  # Servers differ in the field's name.
                    if thought := extra.get("reasoning") or extra.get("reasoning_content"):
                        yield TextDelta(str(thought), is_reasoning=True)
                    yield choice.delta.content or ""
                    for part in choice.delta.tool_calls or []:
                        if part.function:
                            names[part.index] = part.function.name or names.get(part.index, "")
                            arguments[part.index] += part.function.arguments or ""
        yield from ending(finish_reason, refusal)
        yield from (read_call(name, arguments[index]) for index, name in names.items())
        if usage:
            if getattr(usage.completion_tokens_details, "reasoning_tokens", 0):
                yield TextDelta("", is_reasoning=True)  # OpenAI only counts it.
            cached = getattr(usage.prompt_tokens_details, "cached_tokens", 0)
            yield Usage(usage.prompt_tokens or 0, cached or 0, usage.completion_tokens or 0)

    def _options(self, request: Request) -> dict[str, Any]:
        constraint, sampling = request.constraint, request.sampling
        options: dict[str, Any] = {
            **_for_open_engines(self._endpoint, request),
            "max_tokens": sampling.max_new_tokens,
            "temperature": sampling.temperature,
            "stream_options": {"include_usage": True},
        }
        if sampling.seed is not None:
            options["seed"] = sampling.seed
        if sampling.think is not None:
            options["reasoning_effort"] = REASONING_EFFORTS[sampling.think]
        if request.tools:
            options["tools"] = request.tools
            options["tool_choice"] = tool_choice(constraint, is_flat=False)
        if constraint.json_schema is not None and constraint.enforced:
            schema = {"name": "answer", "schema": constraint.json_schema}
            options["response_format"] = {"type": "json_schema", "json_schema": schema}
        return options


class Responses(_OpenAi):
    """It keeps no state on the server."""

    def stream(self, request: Request) -> Generator[Piece, None, None]:
        refusal = ""
        with self._send(self._client.responses.create, self._options(request), request) as events:
            for event in events:
                if event.type == "response.output_text.delta":
                    yield event.delta
                elif event.type == "response.refusal.delta":
                    refusal += event.delta
                elif event.type == "response.output_item.done":
                    if event.item.type == "function_call":
                        yield read_call(event.item.name, event.item.arguments)
                    elif event.item.type == "reasoning":
                        parts = event.item.content or event.item.summary or []
                        yield TextDelta("".join(part.text for part in parts), is_reasoning=True)
                elif event.type == "response.completed" or event.type == "response.incomplete":
                    yield from _ending(event.response, refusal, request.sampling.max_new_tokens)
                    return
                elif event.type == "response.failed":
                    raise EOFError(getattr(event.response.error, "message", "the reply failed"))
                elif event.type == "error":
                    raise EOFError(event.message)
        yield from ending(None)

    def _options(self, request: Request) -> dict[str, Any]:
        constraint = request.constraint
        options: dict[str, Any] = {
            "model": self._endpoint.model,
            "input": [item for message in request.messages for item in response_items(message)],
            "max_output_tokens": request.sampling.max_new_tokens,
            "temperature": request.sampling.temperature,
            "store": False,
            **_for_open_engines(self._endpoint, request),
        }
        if (think := request.sampling.think) is not None:
            options["reasoning"] = {"effort": REASONING_EFFORTS[think]}
        if request.tools:
            flat = [{"type": "function", "strict": False, **t["function"]} for t in request.tools]
            options |= {"tools": flat, "tool_choice": tool_choice(constraint, is_flat=True)}
        if constraint.json_schema is not None and constraint.enforced:
            schema = {"name": "answer", "schema": constraint.json_schema, "strict": False}
            options["text"] = {"format": {"type": "json_schema", **schema}}
        return options


def _ending(response: Response, refusal: str, most_tokens: int) -> Iterator[Piece]:
    reason = getattr(response.incomplete_details, "reason", None) or response.status or "completed"
    # llama-server reports "completed" even for a reply that it cut.
    is_at_limit = (getattr(response.usage, "output_tokens", 0) or 0) >= most_tokens
    yield from ending("length" if reason == "completed" and is_at_limit else reason, refusal)
    if usage := response.usage:
        cached = getattr(usage.input_tokens_details, "cached_tokens", 0)
        yield Usage(usage.input_tokens or 0, cached or 0, usage.output_tokens or 0)


def _for_open_engines(endpoint: Endpoint, request: Request) -> JsonObject:
    """What vLLM, SGLang and llama-server take beyond OpenAI's own API, which would refuse it."""
    extras: JsonObject = {}
    if request.sampling.think is not None:
        extras["chat_template_kwargs"] = dict.fromkeys(THINKING_SWITCHES, request.sampling.think)
    if not request.tools and request.constraint.json_schema is None:
        extras["skip_special_tokens"] = False  # For some models, <tool_call> is one.
    return {} if urlsplit(endpoint.url).hostname == "api.openai.com" else extras
