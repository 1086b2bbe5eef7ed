"""Messages as the turns of Anthropic's Messages API."""

from collections.abc import Iterator, Sequence
from itertools import groupby

from hermes_core.messages import Assistant, JsonObject, Message, System, ToolResult


def as_turns(messages: Sequence[Message]) -> list[JsonObject]:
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
