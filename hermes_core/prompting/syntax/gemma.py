"""Gemma 4's calls: call:name{key:value}, with a token of its own around each text."""

import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any, ClassVar

from hermes_core.files.wording import say
from hermes_core.messages import JsonObject, ToolCall, ToolResult, to_json
from hermes_core.parser.completion import (
    CALL_CLOSE,
    CALL_OPEN,
    RESPONSE_CLOSE,
    RESPONSE_OPEN,
    THINK_CLOSE,
    THINK_OPEN,
    read_json_calls,
    unreadable_block,
)
from hermes_core.parser.literals import read_literal
from hermes_core.prompting.json_grammar import JsonRules
from hermes_core.prompting.syntax.hermes import HermesCalls
from hermes_core.tools.schemas import types_of

QUOTE = '<|"|>'
_KEY = r"""[^\s{}\[\],:<>"'][^\n{}\[\],:<>"]*"""  # Any other key is quoted, as a text is.
_HEAD = re.compile(r"\s*call:([^\s{]+)(?=\{)")
_TOKEN = re.compile(
    rf"\s*(?:{re.escape(QUOTE)}(?P<text>.*?){re.escape(QUOTE)}|(?P<key>{_KEY})(?=:)|[\w.+-]+|[{{}}\[\],:])",
    re.S,
)
_END = re.compile(rf"\s*(?:{CALL_CLOSE}|\Z)")
_NESTING = {"{": 1, "[": 1, "}": -1, "]": -1}
_RULES = {
    "string": "GEMMA_TEXT",
    "null": '"null" | "None"',
    "object": "gemma_object",
    "array": "gemma_list",
}


def _spelled(value: Any, text: Callable[[str], str] = str, *, is_sorted: bool = False) -> str:
    if isinstance(value, str):
        return f"{QUOTE}{text(value)}{QUOTE}"
    if isinstance(value, list):
        return f"[{','.join(_spelled(item, text, is_sorted=is_sorted) for item in value)}]"
    if not isinstance(value, dict):
        return "None" if value is None else to_json(value)
    keys = sorted(value, key=str.lower) if is_sorted else value
    members = (
        f"{_key(key, text)}:{_spelled(value[key], text, is_sorted=is_sorted)}" for key in keys
    )
    return f"{{{','.join(members)}}}"


def _key(key: str, text: Callable[[str], str] = str) -> str:
    return key if re.fullmatch(_KEY, key) else _spelled(key, text)


class GemmaRules(JsonRules):
    separator = ","

    def _key(self, key: str) -> str:
        return to_json(f"{_key(key)}:")

    def _leaf(self, node: JsonObject) -> str:
        if choices := node.get("enum") or ([node["const"]] if "const" in node else []):
            return " | ".join(to_json(_spelled(choice)) for choice in choices)
        if not node.get("properties") and node.get("additionalProperties") is False:
            return '"{" "}"'
        types = sorted(types_of(node, self._root))
        scalar = super()._leaf
        return (
            " | ".join(_RULES.get(kind) or scalar({"type": kind}) for kind in types)
            or "gemma_value"
        )


class GemmaCalls(HermesCalls):
    name, mark, call_start, between_calls = "Gemma's calls", "<|tool_call>call:{name}", "call:", ""
    own_tags: ClassVar[Mapping[str, str]] = {
        CALL_OPEN: "<|tool_call>",
        CALL_CLOSE: "<tool_call|>",
        RESPONSE_OPEN: "<|tool_response>",
        RESPONSE_CLOSE: "<tool_response|>",
        THINK_OPEN: "<|channel>thought",
        THINK_CLOSE: "<channel|>",
    }
    structure, results_are_inline, rules = (QUOTE,), True, GemmaRules
    terminals = r"""
GEMMA_TEXT: "<|\"|>" TEXT "<|\"|>"
GEMMA_KEY: /KEY_PATTERN:/ | GEMMA_TEXT ":"
GEMMA_WORD: /true|false|null|None|-?(0|[1-9][0-9]*)(\.[0-9]+)?([eE][-+]?[0-9]+)?/
gemma_value: GEMMA_TEXT | GEMMA_WORD | gemma_object | gemma_list
gemma_object: "{" (GEMMA_KEY gemma_value ("," GEMMA_KEY gemma_value)*)? "}"
gemma_list: "[" (gemma_value ("," gemma_value)*)? "]"
""".replace("KEY_PATTERN", _KEY)

    def call(self, call: ToolCall) -> str:
        return f"{self.tag(CALL_OPEN)}{self.body(call)}{self.tag(CALL_CLOSE)}"

    def body(self, call: ToolCall) -> str:
        if call.fault:
            return super().body(call)
        return f"call:{self.escape.text(call.name)}{_spelled(call.arguments, self.escape.bare)}"

    def result(self, result: ToolResult) -> str:
        payload = result.payload if isinstance(result.payload, dict) else {"value": result.payload}
        body = self.escape.text(result.call.name) + _spelled(
            payload, self.escape.bare, is_sorted=True
        )
        return f"{self.tag(RESPONSE_OPEN)}response:{body}{self.tag(RESPONSE_CLOSE)}"

    @staticmethod
    def call_rule(name: str, arguments_rule: str) -> str:
        return f"{to_json(f'call:{name}')} {arguments_rule}"

    @classmethod
    def block_rule(cls) -> str:
        return f"call {to_json(cls.tag(CALL_CLOSE))}"

    def read(
        self, tools: Sequence[JsonObject], text: str, start: int
    ) -> tuple[list[ToolCall], int]:
        if not (head := _HEAD.match(text, start)):
            return read_json_calls(text, start)
        pieces, position, depth = list[str](), head.end(), 0
        while (depth or not pieces) and (token := _TOKEN.match(text, position)):
            word = token["key"] if token["text"] is None else self.escape.from_bare(token["text"])
            pieces.append(token[0].strip() if word is None else to_json(word))
            depth += _NESTING.get(pieces[-1], 0)
            position = token.end()
        try:
            arguments, _ = read_literal(" ".join(pieces))
            if not (end := _END.match(text, position)):
                raise ValueError(say("stray_text"))
        except ValueError as error:
            return unreadable_block(text, start, str(error))
        return [ToolCall(head[1], arguments)], end.end()
