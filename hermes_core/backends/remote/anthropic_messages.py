"""Anthropic's Messages API, as a client."""

from collections import defaultdict
from collections.abc import Generator, Iterator, Sequence
from functools import partial
from itertools import groupby
from typing import Any

import anthropic

from hermes_core.backends.remote.api import SILENCE_SECONDS, Api, Endpoint, ending
from hermes_core.events import Listener, TextDelta
from hermes_core.messages import Assistant, JsonObject, Message, System, ToolResult, to_json
from hermes_core.protocol import Piece, Request
from hermes_core.results import Usage
from hermes_core.wire.openai import read_call

_TOOL_CHOICES = {"may_call": "auto", "must_call": "any", "no_call": "none"}
_LEAST_THINKING_TOKENS = 1024


class AnthropicMessages(Api):
    def __init__(self, endpoint: Endpoint, emit: Listener) -> None:
        super().__init__(endpoint, emit)
        self._client = anthropic.Anthropic(
            base_url=endpoint.root,
            api_key=endpoint.key or "none",
            max_retries=endpoint.retries,
            timeout=anthropic.Timeout(SILENCE_SECONDS, connect=10),
        )

    def stream(self, request: Request) -> Generator[Piece, None, None]:
        names: dict[int, str] = {}
        opening_input: dict[int, str] = {}
        arguments: defaultdict[int, str] = defaultdict(str)
        counts: JsonObject = {}
        stop_reason = None
        said = ""
        create = partial(
            self._client.messages.create,
            model=self._endpoint.model,
            messages=_as_turns(request.messages),
            max_tokens=request.sampling.max_new_tokens,
        )
        with self._send(create, self._options(request), request) as events:
            for event in events:
                if event.type == "message_start" and event.message.usage:
                    counts |= event.message.usage.to_dict(exclude_none=True)
                elif event.type == "content_block_start" and event.content_block.type == "tool_use":
                    names[event.index] = event.content_block.name
                    opening_input[event.index] = to_json(event.content_block.input)
                elif event.type == "content_block_delta":
                    if event.delta.type == "text_delta":
                        said += event.delta.text
                        yield event.delta.text
                    elif event.delta.type == "thinking_delta":
                        yield TextDelta(event.delta.thinking, is_reasoning=True)
                    elif event.delta.type == "input_json_delta":
                        arguments[event.index] += event.delta.partial_json
                elif event.type == "message_delta":
                    stop_reason = event.delta.stop_reason
                    counts |= event.usage.to_dict(exclude_none=True) if event.usage else {}
        yield from ending(stop_reason, said if stop_reason == "refusal" else "")
        yield from (read_call(name, arguments[i] or opening_input[i]) for i, name in names.items())
        cached = counts.get("cache_read_input_tokens", 0)
        uncached = counts.get("input_tokens", 0) + counts.get("cache_creation_input_tokens", 0)
        yield Usage(cached + uncached, cached, counts.get("output_tokens", 0))

    def _options(self, request: Request) -> dict[str, Any]:
        options: dict[str, Any] = {
            "system": "\n\n".join(m.content for m in request.messages if isinstance(m, System)),
            "temperature": request.sampling.temperature,
        }
        if request.sampling.think:
            budget = max(request.sampling.reasoning_budget, _LEAST_THINKING_TOKENS)
            options["thinking"] = {"type": "enabled", "budget_tokens": budget}
            if budget >= request.sampling.max_new_tokens:  # The budget must leave room for a reply.
                options["max_tokens"] = budget + request.sampling.max_new_tokens
            del options["temperature"]  # Thinking takes none.
        elif request.sampling.think is False:
            options["thinking"] = {"type": "disabled"}
        if request.tools:
            functions = [tool["function"] for tool in request.tools]
            options["tools"] = [
                {
                    "name": f["name"],
                    "description": f["description"],
                    "input_schema": f["parameters"],
                }
                for f in functions
            ]
            options["tool_choice"] = {"type": _TOOL_CHOICES[request.constraint.mode]}
            if len(only := request.constraint.only_tools) == 1:
                options["tool_choice"] = {"type": "tool", "name": only[0]}
        if (schema := request.constraint.json_schema) is not None and request.constraint.enforced:
            options["output_config"] = {"format": {"type": "json_schema", "schema": schema}}
        return options


def _as_turns(messages: Sequence[Message]) -> list[Any]:
    """Roles must alternate and no turn may be empty, so neighbours of one role share a turn."""
    blocks = [
        ("assistant" if isinstance(message, Assistant) else "user", block)
        for message in messages
        for block in _blocks(message)
    ]
    turns = groupby(blocks, key=lambda pair: pair[0])
    return [{"role": role, "content": [block for _, block in pairs]} for role, pairs in turns]


def _blocks(message: Message) -> Iterator[JsonObject]:
    if isinstance(message, ToolResult):
        outcome = {"content": message.content, "is_error": message.status != "ok"}
        yield {"type": "tool_result", "tool_use_id": message.call.id, **outcome}
    elif message.content and not isinstance(message, System):
        yield {"type": "text", "text": message.content}
    if isinstance(message, Assistant):
        for call in message.calls:
            yield {"type": "tool_use", "id": call.id, "name": call.name, "input": call.arguments}
