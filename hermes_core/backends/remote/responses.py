"""OpenAI's Responses API, as a client that keeps no state on the server."""

from collections.abc import Generator, Iterator
from typing import Any

from openai.types.responses import Response

from hermes_core.backends.remote.api import Endpoint, ending, for_open_engines
from hermes_core.backends.remote.chat_completions import openai_client
from hermes_core.backends.remote.unsupported import UnsupportedParameters
from hermes_core.messages import JsonObject
from hermes_core.protocol import Piece, Request
from hermes_core.results import Usage
from hermes_core.wire.openai import REASONING_EFFORTS, read_call, response_items, tool_choice


class Responses:
    def __init__(self, endpoint: Endpoint, unsupported: UnsupportedParameters) -> None:
        self._unsupported = unsupported
        self._client, self._endpoint = openai_client(endpoint), endpoint

    def stream(self, request: Request) -> Generator[Piece, None, None]:
        def create(body: JsonObject) -> Any:
            return self._client.responses.create(stream=True, extra_body=body)

        refusal = ""
        with self._unsupported.send(create, self._options(request), request) as events:
            for event in events:
                if event.type == "response.output_text.delta":
                    yield event.delta
                elif event.type == "response.refusal.delta":
                    refusal += event.delta
                elif event.type == "response.output_item.done":
                    if event.item.type == "function_call":
                        yield read_call(event.item.name, event.item.arguments)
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
            **for_open_engines(self._endpoint, request),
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
