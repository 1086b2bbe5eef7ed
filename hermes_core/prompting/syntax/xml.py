"""Calls with XML parameters, as Qwen3.5 and Qwen3-Coder write them.

Text is written bare, so only a tool's schema tells "007" from 7.
"""

import re
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from hermes_core.files.wording import say
from hermes_core.messages import JsonObject, ToolCall, ToolResult, to_json
from hermes_core.parser.completion import (
    CALL_CLOSE,
    RESPONSE_CLOSE,
    RESPONSE_OPEN,
    read_json_calls,
    unreadable_block,
)
from hermes_core.parser.literals import read_literal
from hermes_core.prompting.json_grammar import JsonRules
from hermes_core.prompting.syntax.hermes import HermesCalls
from hermes_core.tools.schemas import JSON_TYPES, alternatives, types_of

_FUNCTION = re.compile(r"\s*<function=([^>\n]+)>")
_PARAMETER = re.compile(r"\s*<parameter=([^>\n]+)>\n?(.*?)\n?</parameter>", re.S)
_END = re.compile(rf"\s*</function>(?:\s*{CALL_CLOSE})?")
_VALUE_END = "\n</parameter>"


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
        rules = [to_json(word + _VALUE_END) for word in words]
        if "string" not in types:
            rules.append(f"{self._rule(schema)} {to_json(_VALUE_END)}")
        return " | ".join(rules)


class XmlCalls(HermesCalls):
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
            f"\n<parameter={self.escape.text(name)}>\n{self._spelled(value)}{_VALUE_END}"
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
        if not (function := _FUNCTION.match(text, start)):
            return read_json_calls(text, start)
        schemas = [
            t["function"]["parameters"] for t in tools if t["function"]["name"] == function[1]
        ]
        root, arguments, position = next(iter(schemas), JsonObject()), JsonObject(), function.end()
        while parameter := _PARAMETER.match(text, position):
            name, position = parameter[1], parameter.end()
            if name in arguments:
                return unreadable_block(text, start, say("repeated_key", key=name))
            arguments[name] = self._typed(
                parameter[2], types_of(root.get("properties", {}).get(name), root)
            )
        if not (end := _END.match(text, position)):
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
