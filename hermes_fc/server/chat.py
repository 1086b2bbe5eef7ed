"""The shapes of /v1/chat/completions."""

import json
import secrets
import time
from collections.abc import Iterator
from typing import Any

from pydantic import BaseModel, Field

from hermes_core.messages import JsonObject
from hermes_core.results import Usage
from hermes_core.wire.openai import Content, chat_call
from hermes_fc.server.client_request import Body, read_format, reading_history
from hermes_fc.server.completer import Completed


class _Function(BaseModel):
    name: str
    arguments: Any = None


class _Call(BaseModel):
    id: str
    function: _Function


class _Message(BaseModel):
    role: str
    content: Content = None
    tool_calls: list[_Call] | None = None
    tool_call_id: str | None = None


class _ChatBody(Body):
    messages: list[_Message]
    max_tokens: int | None = Field(None, ge=1)
    max_completion_tokens: int | None = Field(None, ge=1)
    response_format: JsonObject | None = None
    stream_options: JsonObject | None = None


class ChatExchange:
    def __init__(self, given: Any, default_model: str) -> None:
        body = _ChatBody.model_validate(given)
        with reading_history("messages") as history:
            for message in body.messages:
                history.add_chat_message(message.model_dump())
        self.asked = body.as_request(
            history,
            body.max_completion_tokens or body.max_tokens,
            read_format(body.response_format, "response_format"),
        )
        self.is_streamed = bool(body.stream)
        self._streams_usage = (body.stream_options or {}).get("include_usage")
        self._head = {
            "id": f"chatcmpl-{secrets.token_hex(12)}",
            "created": int(time.time()),
            "model": body.model or default_model,
        }

    def whole(self, done: Completed) -> JsonObject:
        message: JsonObject = {"role": "assistant", "content": done.text}
        if done.calls:
            message["content"] = done.text or None
            message["tool_calls"] = list(map(chat_call, done.calls))
        choice = {"index": 0, "message": message, "finish_reason": done.finish_reason}
        usage = _usage(done.usage)
        body = {"object": "chat.completion", "choices": [choice], "usage": usage}
        return self._head | body | done.extra_fields

    def opening(self) -> Iterator[str]:
        yield self._delta({"role": "assistant"})

    def text(self, text: str) -> Iterator[str]:
        yield self._delta({"content": text})

    def closing(self, done: Completed) -> Iterator[str]:
        for index, call in enumerate(done.calls):
            yield self._delta({"tool_calls": [{"index": index, **chat_call(call)}]})
        yield self._delta({}, done.finish_reason, **done.extra_fields)
        if self._streams_usage:
            yield self._chunk(choices=[], usage=_usage(done.usage))
        yield "data: [DONE]\n\n"

    def failure(self, error: JsonObject) -> Iterator[str]:
        yield _event({"error": error})

    def _delta(self, delta: JsonObject, finish_reason: str | None = None, **fields: Any) -> str:
        choice = {"index": 0, "delta": delta, "finish_reason": finish_reason}
        return self._chunk(choices=[choice], **fields)

    def _chunk(self, **fields: Any) -> str:
        return _event({**self._head, "object": "chat.completion.chunk", **fields})


def _event(data: JsonObject) -> str:
    return f"data: {json.dumps(data)}\n\n"


def _usage(usage: Usage) -> JsonObject:
    return {
        "prompt_tokens": usage.prompt_tokens,
        "completion_tokens": usage.completion_tokens,
        "total_tokens": usage.prompt_tokens + usage.completion_tokens,
        "prompt_tokens_details": {"cached_tokens": usage.cached_tokens},
    }
