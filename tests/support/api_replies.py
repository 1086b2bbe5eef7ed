"""One streamed reply, as each remote API spells it."""

import anthropic.types
from openai.types.chat import ChatCompletionChunk
from pydantic import TypeAdapter

NATIVE_MODES = ["chat_completions", "responses", "anthropic"]
SILENCE = object()


def chat_completions(text, arguments=None):
    function = {"name": "double", "arguments": arguments}
    calls = [{"index": 0, "id": "same", "function": function}] if arguments else None
    head = {"id": "1", "object": "chat.completion.chunk", "created": 0, "model": "m"}
    events = [
        head | {"choices": [{"index": 0, "delta": {"content": text, "tool_calls": calls}}]},
        head | {"choices": [{"index": 0, "delta": {}, "finish_reason": "stop"}]},
    ]
    return [ChatCompletionChunk.model_validate(event).to_dict() for event in events]


def responses(text, arguments=None):
    item = {"type": "function_call", "call_id": "same", "name": "double", "arguments": arguments}
    return [
        {"type": "response.output_text.delta", "delta": text},
        *([{"type": "response.output_item.done", "item": item}] if arguments else []),
        {"type": "response.completed", "response": {"status": "completed"}},
    ]


def messages(text, arguments=None):
    block, delta = {"type": "text", "text": ""}, {"type": "text_delta", "text": text}
    if arguments:
        block = {"type": "tool_use", "id": "same", "name": "double", "input": {}}
        delta = {"type": "input_json_delta", "partial_json": arguments}
    events = [
        {"type": "content_block_start", "index": 0, "content_block": block},
        {"type": "content_block_delta", "index": 0, "delta": delta},
        {
            "type": "message_delta",
            "delta": {"stop_reason": "end_turn"},
            "usage": {"output_tokens": 3},
        },
    ]
    adapter = TypeAdapter(anthropic.types.RawMessageStreamEvent)
    return [adapter.validate_python(event).to_dict() for event in events]


REPLY = dict(zip(NATIVE_MODES, [chat_completions, responses, messages], strict=True))
