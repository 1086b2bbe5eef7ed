"""How each family of models writes a call. Each syntax renders, constrains and parses it."""

import re
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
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
from hermes_core.prompting.escaping import Escaper
from hermes_core.prompting.json_grammar import JsonRules
from hermes_core.tools.schemas import JSON_TYPES, alternatives, types_of

_XML_FUNCTION = re.compile(r"\s*<function=([^>\n]+)>")
_XML_PARAMETER = re.compile(r"\s*<parameter=([^>\n]+)>\n?(.*?)\n?</parameter>", re.S)
_XML_END = re.compile(rf"\s*</function>(?:\s*{CALL_CLOSE})?")
_XML_VALUE_END = "\n</parameter>"
_GEMMA_QUOTE = '<|"|>'
_GEMMA_KEY = r"""[^\s{}\[\],:<>"'][^\n{}\[\],:<>"]*"""  # Other keys are quoted.
_GEMMA_HEAD = re.compile(r"\s*call:([^\s{]+)(?=\{)")
_GEMMA_TOKEN = re.compile(
    rf"\s*(?:{re.escape(_GEMMA_QUOTE)}(?P<text>.*?){re.escape(_GEMMA_QUOTE)}"
    rf"|(?P<key>{_GEMMA_KEY})(?=:)|[\w.+-]+|[{{}}\[\],:])",
    re.S,
)
_GEMMA_END = re.compile(rf"\s*(?:{CALL_CLOSE}|\Z)")
_NESTING = {"{": 1, "[": 1, "}": -1, "]": -1}
_GEMMA_RULES = {
    "string": "GEMMA_TEXT",
    "null": '"null" | "None"',
    "object": "gemma_object",
    "array": "gemma_list",
}


class HermesCalls:
    """JSON between <tool_call> tags. The other syntaxes override what they do otherwise."""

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


class XmlRules(JsonRules):
    """Only the outermost object is XML. What lies in a parameter is text, or else JSON."""

    def _start(self) -> str:
        if not self._is_plain_object(self._root) and (
            self._root.get("properties") or self._root.get("additionalProperties") is not False
        ):
            return '(XML_PARAMETER XML_TEXT)* "\\n</function>"'
        members = {
            key: to_json(f"\n<parameter={key}>\n") + f" ({self._value(schema)})"
            for key, schema in self._root.get("properties", {}).items()
        }
        required = self._root.get("required", ())
        return self._members(f"{self._name}_root", members, required, ("", "", "\n</function>"))

    def _value(self, schema: Any) -> str:
        shapes, types = list(alternatives(schema, self._root)), types_of(schema, self._root)
        choices = [
            each for s in shapes for each in s.get("enum", [s["const"]] if "const" in s else [])
        ]
        is_free_text = any(
            s.get("type") == "string" and not s.keys() & {"enum", "const"} for s in shapes
        )
        if is_free_text or not types or ("string" in types and not choices):
            return "XML_TEXT"
        words = [each for each in choices if isinstance(each, str)]
        if "boolean" in types:
            words += ["True", "False"]
        if "null" in types:
            words.append("None")
        rules = [to_json(word + _XML_VALUE_END) for word in words]
        if "string" not in types:
            rules.append(f"{self._rule(schema)} {to_json(_XML_VALUE_END)}")
        return " | ".join(rules)


class XmlCalls(HermesCalls):
    """Qwen3.5's and Qwen3-Coder's. Text is bare, so only a schema tells "007" from 7."""

    name, mark, call_start = "calls with XML parameters", "<function={name}>", "\n<function="
    structure = ("<function=", "</function>", "<parameter=", "</parameter>")
    rules = XmlRules
    terminals = r"""
XML_PARAMETER: /\n<parameter=[^>\n]+>\n/
XML_TEXT: TEXT "\n</parameter>"
"""

    def body(self, call: ToolCall) -> str:
        if call.fault:
            return super().body(call)
        parameters = "".join(
            f"\n<parameter={self.escape.text(name)}>\n{self._spelled(value)}{_XML_VALUE_END}"
            for name, value in call.arguments.items()
        )
        return f"<function={self.escape.text(call.name)}>{parameters}\n</function>"

    def result(self, result: ToolResult) -> str:
        return f"{RESPONSE_OPEN}\n{self.escape.json(result.payload)}\n{RESPONSE_CLOSE}"

    @staticmethod
    def call_rule(name: str, arguments_rule: str) -> str:
        return f"{to_json(f'<function={name}>')} {arguments_rule}"

    def read(
        self, tools: Sequence[JsonObject], text: str, start: int
    ) -> tuple[list[ToolCall], int]:
        if not (function := _XML_FUNCTION.match(text, start)):
            return read_json_calls(text, start)
        schemas = [
            t["function"]["parameters"] for t in tools if t["function"]["name"] == function[1]
        ]
        root, arguments, position = next(iter(schemas), JsonObject()), JsonObject(), function.end()
        while parameter := _XML_PARAMETER.match(text, position):
            name, position = parameter[1], parameter.end()
            if name in arguments:
                return unreadable_block(text, start, say("repeated_key", key=name))
            arguments[name] = self._typed(
                parameter[2], types_of(root.get("properties", {}).get(name), root)
            )
        if not (end := _XML_END.match(text, position)):
            return unreadable_block(text, start, say("cut_short"))
        return [ToolCall(function[1], arguments)], end.end()

    def _spelled(self, value: Any) -> str:
        if isinstance(value, str):
            return self.escape.bare(value)
        return self.escape.json(value) if isinstance(value, dict | list) else str(value)

    def _typed(self, text: str, types: set[str]) -> Any:
        with suppress(ValueError):
            (value,), end = read_literal(f"[{text}]")
            kind = JSON_TYPES[type(value)]
            fits = not types or kind in types or (kind == "integer" and "number" in types)
            if kind != "string" and end == len(text) + 2 and (fits or "string" not in types):
                return value
        return self.escape.from_bare(text)


def _gemma_value(value: Any, text: Callable[[str], str] = str, *, is_sorted: bool = False) -> str:
    if isinstance(value, str):
        return f"{_GEMMA_QUOTE}{text(value)}{_GEMMA_QUOTE}"
    if isinstance(value, list):
        return f"[{','.join(_gemma_value(item, text, is_sorted=is_sorted) for item in value)}]"
    if not isinstance(value, dict):
        return "None" if value is None else to_json(value)
    keys = sorted(value, key=str.lower) if is_sorted else value
    members = (
        f"{_gemma_key(key, text)}:{_gemma_value(value[key], text, is_sorted=is_sorted)}"
        for key in keys
    )
    return f"{{{','.join(members)}}}"


def _gemma_key(key: str, text: Callable[[str], str] = str) -> str:
    return key if re.fullmatch(_GEMMA_KEY, key) else _gemma_value(key, text)


class GemmaRules(JsonRules):
    separator = ","

    def _key(self, key: str) -> str:
        return to_json(f"{_gemma_key(key)}:")

    def _leaf(self, node: JsonObject) -> str:
        if choices := node.get("enum") or ([node["const"]] if "const" in node else []):
            return " | ".join(to_json(_gemma_value(choice)) for choice in choices)
        if not node.get("properties") and node.get("additionalProperties") is False:
            return '"{" "}"'
        types = sorted(types_of(node, self._root))
        scalar = super()._leaf
        return (
            " | ".join(_GEMMA_RULES.get(kind) or scalar({"type": kind}) for kind in types)
            or "gemma_value"
        )


class GemmaCalls(HermesCalls):
    """Gemma 4's: call:name{key:value}, with a token of its own around each text."""

    name, mark, call_start, between_calls = "Gemma's calls", "<|tool_call>call:{name}", "call:", ""
    own_tags: ClassVar[Mapping[str, str]] = {
        CALL_OPEN: "<|tool_call>",
        CALL_CLOSE: "<tool_call|>",
        RESPONSE_OPEN: "<|tool_response>",
        RESPONSE_CLOSE: "<tool_response|>",
        THINK_OPEN: "<|channel>thought",
        THINK_CLOSE: "<channel|>",
    }
    structure, results_are_inline, rules = (_GEMMA_QUOTE,), True, GemmaRules
    terminals = r"""
GEMMA_TEXT: "<|\"|>" TEXT "<|\"|>"
GEMMA_KEY: /KEY_PATTERN:/ | GEMMA_TEXT ":"
GEMMA_WORD: /true|false|null|None|-?(0|[1-9][0-9]*)(\.[0-9]+)?([eE][-+]?[0-9]+)?/
gemma_value: GEMMA_TEXT | GEMMA_WORD | gemma_object | gemma_list
gemma_object: "{" (GEMMA_KEY gemma_value ("," GEMMA_KEY gemma_value)*)? "}"
gemma_list: "[" (gemma_value ("," gemma_value)*)? "]"
""".replace("KEY_PATTERN", _GEMMA_KEY)

    def call(self, call: ToolCall) -> str:
        return f"{self.tag(CALL_OPEN)}{self.body(call)}{self.tag(CALL_CLOSE)}"

    def body(self, call: ToolCall) -> str:
        if call.fault:
            return super().body(call)
        return f"call:{self.escape.text(call.name)}{_gemma_value(call.arguments, self.escape.bare)}"

    def result(self, result: ToolResult) -> str:
        payload = result.payload if isinstance(result.payload, dict) else {"value": result.payload}
        body = self.escape.text(result.call.name) + _gemma_value(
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
        if not (head := _GEMMA_HEAD.match(text, start)):
            return read_json_calls(text, start)
        pieces, position, depth = list[str](), head.end(), 0
        while (depth or not pieces) and (token := _GEMMA_TOKEN.match(text, position)):
            word = token["key"] if token["text"] is None else self.escape.from_bare(token["text"])
            pieces.append(token[0].strip() if word is None else to_json(word))
            depth += _NESTING.get(pieces[-1], 0)
            position = token.end()
        try:
            arguments, _ = read_literal(" ".join(pieces))
            if not (end := _GEMMA_END.match(text, position)):
                raise ValueError(say("stray_text"))
        except ValueError as error:
            return unreadable_block(text, start, str(error))
        return [ToolCall(head[1], arguments)], end.end()
