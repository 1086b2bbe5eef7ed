"""The language that a reply must stay within, as a Lark grammar for llguidance.

It is the language that the parser reads: optional reasoning, text, then calls.
"""

import json
from collections.abc import Callable, Collection

from llguidance import LLMatcher

from hermes_core.limits import MAX_CALLS_PER_ROUND
from hermes_core.messages import JsonObject, to_json
from hermes_core.parser.completion import CALL_CLOSE, CALL_OPEN, REASONING_CLOSERS, TAGS
from hermes_core.protocol import Request
from hermes_core.tools.schemas import map_schema

# Fixed spacing lets the grammar write the punctuation, and is how history is rendered.
_JSON_STYLE = {
    "whitespace_flexible": False,
    "item_separator": ", ",
    "key_separator": ": ",
    "json_allow_general_unicode_escapes": True,
}
# A model that is denied a tag would otherwise write one like it, such as <tool_response_1>.
_ANY_TAG = "|".join([*TAGS, "</?tool_(call|response)"]).replace("/", r"\/")
_TERMINALS = rf"""
TEXT: /(?s:.*)/ & ~/(?s:.*)({_ANY_TAG})(?s:.*)/
ANSWER: TEXT & /\s*[^\s<](?s:.*)/
THOUGHT: TEXT & ~/(?s:.*)\n<(?s:.*)/
NOT_IN_CODE: TEXT & ~/(?s:.*)`[^\n]*/
GAP: /\n{{0,2}}/
"""


class GrammarWriter:
    """`tag_tokens` are the tags that the tokenizer has as single tokens."""

    def __init__(self, tag_tokens: Collection[str], warn: Callable[[str], None]) -> None:
        self._tag_tokens = tag_tokens
        self._warn = warn
        self._compiled: dict[str, str] = {}

    def write(self, request: Request) -> str:
        constraint = request.constraint
        may_call = bool(request.tools) and constraint.mode != "no_call"
        replies, rules = [], []
        if constraint.mode != "must_call":
            if constraint.json_schema is not None:
                replies.append("value")
                rules.append(f"value: {self._json(constraint.json_schema, 'the schema', {})}")
            else:
                # A model that is denied its call would otherwise write half a tag and go on.
                replies.append("ANSWER" if request.tools and not may_call else "TEXT")
        if may_call:
            replies.append("calls")
            rules += self._call_rules(request)
        if replies == ["value"]:
            return f"start: value\n{rules[0]}"
        thoughts = [
            f"{self._tag(opener, 'GAP')} {self._tag(closer, 'THOUGHT')}"
            for opener, closer in REASONING_CLOSERS.items()
        ]
        reasoning = f"({' | '.join(thoughts)})?" if request.dialect.may_reason else ""
        start = f"start: {reasoning} ({' | '.join(replies)})"
        return "\n".join([start, *rules, *self._spelled_tags(), _TERMINALS])

    def _call_rules(self, request: Request) -> list[str]:
        constraint, dialect = request.constraint, request.dialect
        functions = [tool["function"] for tool in request.tools]
        functions = [f for f in functions if constraint.only_tool in (None, f["name"])]
        rules, choices = [], []
        for number, function in enumerate(functions):
            head = to_json(f'{{"name": {to_json(function["name"])}, "arguments": ')
            choices.append(f'{head} arguments_{number} "}}"')
            schema = function["parameters"] | {"type": "object"}
            body = self._json(schema, f"the schema of {function['name']}", {"type": "object"})
            rules.append(f"arguments_{number}: {body}")
        rules.append(f"call: {' | '.join(choices)}")

        is_free = constraint.mode == "may_call" and constraint.json_schema is None
        most_extra = MAX_CALLS_PER_ROUND - 1

        def then_more(item: str) -> str:
            return f"({item}){{0,{most_extra}}}" if constraint.parallel_calls else ""

        close = CALL_CLOSE if CALL_CLOSE in self._tag_tokens else to_json(CALL_CLOSE)
        if dialect.calls_in_array:
            # The whole array is on the tag's line, where a backtick before it could quote it.
            opening = self._tag(CALL_OPEN, "NOT_IN_CODE" if is_free else "GAP")
            body = f'"[" call {then_more(to_json(", ") + " call")} "]" {close}'
        else:
            opening = self._tag(CALL_OPEN, "TEXT" if is_free else "GAP")
            rules.append(f'block: "\\n" call "\\n" {close}')
            body = f"block {then_more(self._tag(CALL_OPEN, 'GAP') + ' block')} GAP"
        if dialect.may_decline and is_free:
            body = f'({body} | "[" "]" {close})'
        return [*rules, f"calls: {opening} {body}"]

    def _tag(self, tag: str, before: str) -> str:
        """Some text and then a tag, which may be spelled out even where it has a token."""
        spelled = _terminal_name(before, tag)
        return f"({before} {tag} | {spelled})" if tag in self._tag_tokens else spelled

    def _spelled_tags(self) -> list[str]:
        # The lexer does not backtrack, so text and the tag that ends it must be one terminal.
        return [
            f"{_terminal_name(before, tag)}: {before} {to_json(tag)}"
            for before in ("TEXT", "THOUGHT", "NOT_IN_CODE", "GAP")
            for tag in TAGS
        ]

    def _json(self, schema: JsonObject, what: str, fallback: JsonObject) -> str:
        key = json.dumps(schema)
        if key not in self._compiled:
            # Closing each part of an allOf would forbid the keys of the others.
            rule = _json_rule(schema if '"allOf"' in key else map_schema(schema, _closed))
            if fault := LLMatcher.validate_grammar(f"start: {rule}"):
                self._warn(
                    f"the grammar cannot enforce {what} ({fault.strip().splitlines()[0]}); "
                    "it is validated afterwards instead"
                )
                rule = _json_rule(fallback)
            self._compiled[key] = rule
        return self._compiled[key]


def _json_rule(schema: JsonObject) -> str:
    return f"%json {json.dumps(schema | {'x-guidance': _JSON_STYLE})}"


def _closed(node: JsonObject) -> JsonObject:
    """Keep the model from inventing keys where the schema lists them all."""
    listed = node.get("properties")
    if not listed or not set(node.get("required", ())) <= set(listed):
        return node
    if node.keys() & {"anyOf", "oneOf", "$ref", "minProperties"}:
        return node
    return {"additionalProperties": False} | node


def _terminal_name(before: str, tag: str) -> str:
    return f"{before}_THEN_{tag.strip('<>').replace('/', 'END_').upper()}"
