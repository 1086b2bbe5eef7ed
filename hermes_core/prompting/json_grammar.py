"""A JSON Schema as Lark rules that hold a value's shape, and leave the model to choose the value.

Patterns, formats and bounds are left to validation. A mask cannot refuse a value, only bend it: a
model that starts to copy "3 March 2026" into a date is made to finish with 3026-03-03, and one that
means 150 where 100 is the most gets 15.
"""

import json
from collections.abc import Collection
from functools import reduce
from typing import Any

from hermes_core.messages import JsonObject, to_json
from hermes_core.tools.schemas import map_schema, referred_to

_OBJECT = {"type", "properties", "required", "additionalProperties"}
_ARRAY = {"type", "items", "minItems", "maxItems"}
_SHAPE = {
    *_OBJECT,
    *_ARRAY,
    *("enum", "const", "prefixItems", "minProperties", "maxProperties"),
    *("anyOf", "allOf", "$ref", "$defs", "definitions"),
}
# JSON mode enforces these, to stop a runaway text. In a call they would cut the model's value.
_LENGTHS = {"minLength", "maxLength"}
_MAY_ADD_KEYS = {"anyOf", "oneOf", "$ref", "minProperties", "if", "dependentSchemas"}
_MOST_KEYS = 64  # the bits in a rule's parameter
# Fixed spacing lets the grammar write the punctuation, and is how history is rendered.
_STYLE = {
    "whitespace_flexible": False,
    "item_separator": ", ",
    "key_separator": ": ",
    "json_allow_general_unicode_escapes": True,
}


class JsonRules:
    """`text` defines the rule `name`. `faults` says why any part had to be left open."""

    separator = ", "

    def __init__(self, name: str, schema_text: str, *, is_call: bool) -> None:
        self._name, self._is_call = name, is_call
        schema = json.loads(schema_text)
        if is_call:
            schema |= {"type": "object"}
        # Closing each part of an allOf would forbid the keys of the others.
        if '"allOf"' not in schema_text:
            schema = map_schema(schema, _closed)
            schema = _closed(schema, even_if_empty=is_call)
        self._root: JsonObject = map_schema(schema, self._shape_only)
        self._rules: list[str] = []
        self._named: dict[str, str] = {}
        self.faults: list[str] = []
        self.text = "\n".join([f"{name}: {self._start()}", *self._rules])

    def _start(self) -> str:
        return self._rule(self._root)

    def _shape_only(self, node: JsonObject) -> JsonObject:
        kept = _SHAPE if self._is_call else _SHAPE | _LENGTHS
        if "patternProperties" in node:
            kept = kept - {"additionalProperties"}
        choices = {"anyOf": node["oneOf"]} if "oneOf" in node else {}
        return choices | {key: value for key, value in node.items() if key in kept}

    def _rule(self, node: Any) -> str:
        """The name of a rule for this part of the schema."""
        if (key := to_json(node)) not in self._named:
            name = self._named[key] = f"{self._name}_{len(self._named)}"
            self._rules.append(f"{name}: {self._body(name, node)}")
        return self._named[key]

    def _body(self, name: str, node: Any) -> str:
        """llguidance wants keys in one order, so we write the objects, and what leads to them."""
        if not isinstance(node, dict):
            return self._leaf({})
        keywords = node.keys() - {"$defs", "definitions"}
        if keywords == {"$ref"}:
            return self._rule(referred_to(node["$ref"], self._root))
        if keywords == {"anyOf"}:
            return " | ".join(map(self._rule, node["anyOf"]))
        if node.get("type") == "array" and keywords <= _ARRAY and node.get("maxItems") != 0:
            return self._array(node)
        if self._is_plain_object(node):
            members = {k: f"{self._key(k)} {self._rule(v)}" for k, v in node["properties"].items()}
            return self._members(
                name, members, node.get("required", ()), ("{", self.separator, "}")
            )
        return self._leaf(node)

    @staticmethod
    def _is_plain_object(node: JsonObject) -> bool:
        is_closed = node.get("type") == "object" and node.get("additionalProperties") is False
        keywords = node.keys() - {"$defs", "definitions"}
        return (
            is_closed and keywords <= _OBJECT and 0 < len(node.get("properties", ())) <= _MOST_KEYS
        )

    def _key(self, key: str) -> str:
        return f'{to_json(to_json(key))} ": "'

    def _array(self, node: JsonObject) -> str:
        item, least, most = self._rule(node.get("items")), node.get("minItems", 0), "maxItems"
        more = f"{{{max(least - 1, 0)},{node[most] - 1 if most in node else ''}}}"
        items = item if node.get(most) == 1 else f"{item} ({to_json(self.separator)} {item}){more}"
        return f'"[" ({items}){"" if least else "?"} "]"'

    def _members(
        self,
        name: str,
        rules: dict[str, str],
        required_keys: Collection[str],
        marks: tuple[str, str, str],
    ) -> str:
        """A rule for an object's members in any order, with one bit for each key that is written.

        `marks` are the opening, the separator and the closing.
        """
        members, required = [], ["true"]
        opening, between, closing = (to_json(mark) if mark else "" for mark in marks)
        for bit, (key, member) in enumerate(rules.items()):
            is_due = f"bit_clear({bit})"
            if key in required_keys:
                # In JSON mode the order may be meant, as with reasons before a verdict.
                is_due = is_due if self._is_call else f"and({is_due}, {required[-1]})"
                required.append(f"bit_set({bit})")
            self._rules.append(f"{name}_key_{bit}: {member}")
            members.append(f"{name}_key_{bit} {name}_rest::set_bit({bit}) %if {is_due}")
        if not members:
            return f"{opening} {closing}"
        is_whole = reduce(lambda a, b: f"and({a}, {b})", required)
        has_room = f"not(is_ones([0:{len(members)}]))"
        self._rules += [
            f"{name}_member::_: {' | '.join(members)}",
            f"{name}_rest::_: {between} {name}_member::_ %if {has_room} | {closing} %if {is_whole}",
        ]
        rule = f"{opening} {name}_member::0x0"
        may_be_empty = len(required) == 1
        return f"{rule} | {opening} {closing}" if may_be_empty else rule

    def _leaf(self, node: JsonObject) -> str:
        from llguidance import LLMatcher

        def from_inside(part: JsonObject) -> JsonObject:
            return part | {"$ref": "#/$defs/root" + part["$ref"][1:]} if "$ref" in part else part

        schema = node
        if '"$ref"' in to_json(node):
            schema = map_schema(node | {"$defs": {"root": self._root}}, from_inside)
        rule = f"%json {json.dumps(schema | {'x-guidance': _STYLE})}"
        if fault := LLMatcher.validate_grammar(f"start: {rule}"):
            self.faults.append(fault.strip().splitlines()[0])
            only_type = "type" in node and len(node) > 1
            return self._leaf({"type": node["type"]} if only_type else {})
        return rule


def _closed(node: JsonObject, *, even_if_empty: bool = False) -> JsonObject:
    """Keep the model from inventing keys where the schema lists them all."""
    listed = node.get("properties") or {}
    if not (listed or even_if_empty) or node.keys() & _MAY_ADD_KEYS:
        return node
    if not set(node.get("required", ())) <= set(listed):
        return node
    return {"additionalProperties": False} | node
