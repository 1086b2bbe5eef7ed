"""The shapes of /v1/responses. Nothing is stored, so each request brings its whole history."""

import json
import secrets
import time
from collections.abc import Iterator
from itertools import count
from typing import Any

from pydantic import BaseModel, Field

from hermes_core.messages import JsonObject, ToolCall, to_json
from hermes_core.wire.openai import Content, HistoryBuilder
from hermes_fc.server.client_request import BadRequestError, Body, read_format, reading_history
from hermes_fc.server.completer import Completed

# A response repeats these parameters of its request, and clients read them there.
_REPEATED = ("instructions", "max_output_tokens", "metadata", "reasoning", "temperature", "top_p")


class _Item(BaseModel):
    type: str = "message"
    role: str = "user"
    content: Content = None
    call_id: str = ""
    name: str = ""
    namespace: str | None = None
    arguments: Any = None
    output: Content = None

    def add_to(self, history: HistoryBuilder) -> None:
        if self.type == "message":
            history.add_text(self.role, self.content)
        elif self.type == "function_call":
            name = ".".join(filter(None, [self.namespace, self.name]))
            history.add_call(self.call_id, name, self.arguments)
        elif self.type == "function_call_output":
            history.add_result(self.call_id, self.output)
        elif self.type != "reasoning":
            raise ValueError(f"items of type {self.type!r} are not supported")


class _ResponsesBody(Body):
    input: str | list[_Item]
    instructions: str | None = None
    max_output_tokens: int | None = Field(None, ge=1)
    text: JsonObject | None = None


class ResponsesExchange:
    def __init__(self, given: Any, default_model: str) -> None:
        body = _ResponsesBody.model_validate(given)
        with reading_history("input") as history:
            history.add_text("system", body.instructions)
            for item in [_Item(content=body.input)] if isinstance(body.input, str) else body.input:
                item.add_to(history)
        text_format = (body.text or {}).get("format")
        schema = read_format(text_format, "text.format")
        given_tools, self._namespaces = body.tools or [], dict[str, JsonObject]()
        body.tools = [function for tool in given_tools for function in self._functions(tool)]
        self.asked = body.as_request(history, body.max_output_tokens, schema)
        self.is_streamed = bool(body.stream)
        self._message_id = f"msg_{secrets.token_hex(12)}"
        self._in_text = {"item_id": self._message_id, "output_index": 0, "content_index": 0}
        self._has_begun_text = False
        self._sequence = count()
        self._response: JsonObject = {
            "id": f"resp_{secrets.token_hex(12)}",
            "object": "response",
            "created_at": int(time.time()),
            "model": body.model or default_model,
            "status": "in_progress",
            "output": [],
            "tools": given_tools,
            "tool_choice": body.tool_choice or "auto",
            "parallel_tool_calls": body.parallel_tool_calls is not False,
            "store": False,
            "text": (body.text or {}) | {"format": text_format or {"type": "text"}},
            **{name: given.get(name) for name in _REPEATED},
        }

    def whole(self, done: Completed) -> JsonObject:
        is_cut, usage = done.finish_reason == "length", done.usage
        status = "incomplete" if is_cut else "completed"
        said = [self._message(status, [_text_part(done.text)])] if done.text else []
        return self._response | {
            **done.extra_fields,
            "status": status,
            "incomplete_details": {"reason": "max_output_tokens"} if is_cut else None,
            "output": [*said, *map(self._call_item, done.calls)],
            "usage": {
                "input_tokens": usage.prompt_tokens,
                "input_tokens_details": {
                    "cached_tokens": usage.cached_tokens,
                    "cache_write_tokens": 0,
                },
                "output_tokens": usage.completion_tokens,
                "output_tokens_details": {"reasoning_tokens": 0},
                "total_tokens": usage.prompt_tokens + usage.completion_tokens,
            },
        }

    def opening(self) -> Iterator[str]:
        yield self._event("created", response=self._response)
        yield self._event("in_progress", response=self._response)

    def text(self, text: str) -> Iterator[str]:
        if not self._has_begun_text:
            self._has_begun_text = True
            item = self._message("in_progress", [])
            yield self._event("output_item.added", output_index=0, item=item)
            yield self._event("content_part.added", **self._in_text, part=_text_part(""))
        yield self._event("output_text.delta", **self._in_text, delta=text, logprobs=[])

    def closing(self, done: Completed) -> Iterator[str]:
        response = self.whole(done)
        for index, item in enumerate(response["output"]):
            if item["type"] == "message":
                yield self._event("output_text.done", **self._in_text, text=done.text, logprobs=[])
                yield self._event("content_part.done", **self._in_text, part=item["content"][0])
            else:
                begun = item | {"status": "in_progress", "arguments": ""}
                place, text = {"item_id": item["id"], "output_index": index}, item["arguments"]
                yield self._event("output_item.added", output_index=index, item=begun)
                yield self._event("function_call_arguments.delta", **place, delta=text)
                yield self._event(
                    "function_call_arguments.done", **place, name=item["name"], arguments=text
                )
            yield self._event("output_item.done", output_index=index, item=item)
        yield self._event(response["status"], response=response)

    def failure(self, error: JsonObject) -> Iterator[str]:
        cause = {"code": "server_error", "message": error["message"]}
        yield self._event("failed", response=self._response | {"status": "failed", "error": cause})

    def _functions(self, tool: JsonObject) -> Iterator[JsonObject]:
        match tool:
            case {"type": "namespace", "name": str(namespace), "tools": list(members)}:
                for member in members:
                    if not (isinstance(member, dict) and "name" in member):
                        raise BadRequestError("tools", f"a tool of {namespace} has no name")
                    name = f"{namespace}.{member['name']}"
                    self._namespaces[name] = {"namespace": namespace, "name": member["name"]}
                    yield member | {"name": name}
            # Some clients always offer OpenAI's own search. The model is not shown it.
            case _ if not str(tool.get("type")).startswith("web_search"):
                yield tool

    def _call_item(self, call: ToolCall) -> JsonObject:
        head = {"type": "function_call", "id": f"fc_{call.id}", "call_id": call.id}
        named = self._namespaces.get(call.name, {"name": call.name})
        return {**head, **named, "arguments": to_json(call.arguments), "status": "completed"}

    def _message(self, status: str, content: list[JsonObject]) -> JsonObject:
        head = {"type": "message", "id": self._message_id, "role": "assistant"}
        return {**head, "status": status, "content": content}

    def _event(self, kind: str, **fields: Any) -> str:
        event = {"type": f"response.{kind}", "sequence_number": next(self._sequence), **fields}
        return f"event: response.{kind}\ndata: {json.dumps(event)}\n\n"


def _text_part(text: str) -> JsonObject:
    return {"type": "output_text", "text": text, "annotations": []}
