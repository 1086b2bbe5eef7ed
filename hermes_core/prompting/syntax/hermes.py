"""Hermes calls: JSON between <tool_call> tags. The other syntaxes say how they differ from it."""

from collections.abc import Mapping, Sequence
from typing import ClassVar

from hermes_core.messages import JsonObject, ToolCall, ToolResult, to_json
from hermes_core.parser.completion import (
    CALL_CLOSE,
    CALL_OPEN,
    RESPONSE_CLOSE,
    RESPONSE_OPEN,
    read_json_calls,
)
from hermes_core.prompting.escaping import Escaper
from hermes_core.prompting.json_grammar import JsonRules


class HermesCalls:
    name = "Hermes calls"
    mark = ""  # what shows that a template writes a call of {name} in this syntax
    own_tags: ClassVar[Mapping[str, str]] = {}  # by the Hermes tag that each stands for
    structure: Sequence[str] = ()  # what else must not appear in a value
    call_start = '\n{"name": "'  # after the tag
    between_calls = "\n"
    results_are_inline = False  # in the model's own turn
    rules: type[JsonRules] = JsonRules
    terminals = ""

    def __init__(self, escape: Escaper) -> None:
        self.escape = escape

    @classmethod
    def tag(cls, hermes_tag: str) -> str:
        return cls.own_tags.get(hermes_tag, hermes_tag)

    def call(self, call: ToolCall) -> str:
        return f"{CALL_OPEN}\n{self.body(call)}\n{CALL_CLOSE}"

    def body(self, call: ToolCall) -> str:
        if call.fault:
            return self.escape.text(call.arguments["text"])
        return self.escape.json({"name": call.name, "arguments": call.arguments})

    def result(self, result: ToolResult) -> str:
        body = self.escape.json({"name": result.call.name, "content": result.payload})
        return f"{RESPONSE_OPEN}\n{body}\n{RESPONSE_CLOSE}"

    @staticmethod
    def call_rule(name: str, arguments_rule: str) -> str:
        head = to_json(f'{{"name": {to_json(name)}, "arguments": ')
        return f'{head} {arguments_rule} "}}"'

    @classmethod
    def block_rule(cls) -> str:
        """What follows the opening tag."""
        return f'"\\n" call "\\n" {to_json(CALL_CLOSE)}'

    def read(
        self, tools: Sequence[JsonObject], text: str, start: int
    ) -> tuple[list[ToolCall], int]:
        """The calls of the block whose opening tag ends at `start`, and where the block ends."""
        return read_json_calls(text, start)
