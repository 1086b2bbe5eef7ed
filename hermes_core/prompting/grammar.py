"""The language that a reply must stay within, as a Lark grammar for llguidance.

It is the language that the parser reads: optional reasoning, text, then calls. Tags are text here,
whether or not the tokenizer has a token for them.
"""

from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache
from typing import Literal

from hermes_core.limits import MAX_CALLS_PER_ROUND, MAX_TOOLS
from hermes_core.memo import Memo
from hermes_core.messages import JsonObject, to_json
from hermes_core.parser.completion import CALL_CLOSE, CALL_OPEN, REASONING_CLOSERS, TAGS
from hermes_core.prompting.json_grammar import JsonRules
from hermes_core.prompting.profiles import Dialect
from hermes_core.prompting.syntax import HermesCalls
from hermes_core.protocol import Constraint

Presence = Literal["optional", "required", "opened"]  # The prompt ends inside an opened block.

_rules = Memo[JsonRules]()  # The settings of a sweep have the same tools.
_TERMINALS = r"""
ANSWER: TEXT & /\s*\S(?s:.*)/ & ~/\s*<\/?[a-z_]*/
PLAIN_ANSWER: TEXT & /\s*[^\s<](?s:.*)/
PROSE: TEXT & ~/\s*\{(?s:.*)/
PROSE_ANSWER: ANSWER & PROSE
PROSE_PLAIN_ANSWER: PLAIN_ANSWER & PROSE
NOT_IN_CODE: TEXT & ~/(?s:.*)`[^\n]*/
GAP: /\n{0,2}/
"""


class GrammarWriter:
    def __init__(
        self, dialect: Dialect, warn: Callable[[str], None], syntax: type[HermesCalls] = HermesCalls
    ) -> None:
        self._dialect, self._warn, self._syntax = dialect, warn, syntax
        self._json_rules = lru_cache(2 * MAX_TOOLS)(self._write_json_rules)

    def write(
        self, tools: Sequence[JsonObject], constraint: Constraint, blocks: Mapping[str, Presence]
    ) -> str:
        """`blocks` are the blocks of reasoning that start the reply, in order, by their tags."""
        may_call = bool(tools) and constraint.mode != "no_call"
        replies, rules = [], []
        if constraint.json_schema is not None and constraint.mode != "must_call":
            replies.append("GAP? value" if blocks else "value")
            rules.append(self._json_rules("value", to_json(constraint.json_schema), None))
        elif constraint.mode != "must_call":
            # If calls are forbidden, no answer starts with "<", or a model writes half a tag.
            answer = "PLAIN_ANSWER" if tools and not may_call else "ANSWER"
            replies.append(f"PROSE_{answer}" if tools and constraint.prose_only else answer)
        if may_call:
            replies.append("calls")
            rules += self._call_rules(tools, constraint)
        reasoning = " ".join(_block(tag, presence) for tag, presence in blocks.items())
        start = f"start: {reasoning} ({' | '.join(replies)})"
        return "\n".join([start, *rules, *_texts(self._syntax), _TERMINALS, self._syntax.terminals])

    def _call_rules(self, tools: Sequence[JsonObject], constraint: Constraint) -> list[str]:
        functions = [tool["function"] for tool in tools]
        functions = [f for f in functions if constraint.allows(f["name"])]
        rules, choices = [], []
        for number, function in enumerate(functions):
            name, rule = function["name"], f"arguments_{number}"
            choices.append(self._syntax.call_rule(name, rule))
            rules.append(self._json_rules(rule, to_json(function["parameters"]), name))
        rules.append(f"call: {' | '.join(choices)}")

        is_free = constraint.mode == "may_call" and constraint.json_schema is None
        most_extra = MAX_CALLS_PER_ROUND - 1

        def then_more(item: str) -> str:
            return f"({item}){{0,{most_extra}}}" if constraint.parallel_calls else ""

        close = to_json(CALL_CLOSE)
        if self._dialect.calls_in_array:
            # The whole array is on the tag's line, where a backtick before it could quote it.
            opening = _until(CALL_OPEN, "NOT_IN_CODE" if is_free else "GAP")
            body = f'"[" call {then_more(to_json(", ") + " call")} "]" {close}'
        else:
            text = "PROSE" if constraint.prose_only else "TEXT"
            opening = _until(CALL_OPEN, text if is_free else "GAP")
            rules.append(f"block: {self._syntax.block_rule()}")
            body = f"block {then_more(_until(CALL_OPEN, 'GAP') + ' block')} GAP"
        if self._dialect.may_decline and is_free:
            body = f'({body} | "[" "]" {close})'
        return [*rules, f"calls: {opening} {body}"]

    def _write_json_rules(self, rule: str, schema: str, tool: str | None) -> str:
        kind = self._syntax.rules if tool else JsonRules
        rules = _rules.get((kind, rule, schema), lambda: kind(rule, schema, is_call=bool(tool)))
        for fault in rules.faults:
            what = f"the schema of {tool}" if tool else "the schema"
            self._warn(f"the grammar leaves part of {what} to validation ({fault})")
        return rules.text


def _block(tag: str, presence: Presence) -> str:
    rest = _until(REASONING_CLOSERS[tag], "TEXT")
    if presence == "opened":
        return rest
    whole = f"{_until(tag, 'GAP')} {rest}"
    return whole if presence == "required" else f"({whole})?"


def _until(tag: str, before: str) -> str:
    """The terminal for some text and the tag that ends it: one, as the lexer does not backtrack."""
    return f"{before}_THEN_{tag.strip('<>').replace('/', 'END_').upper()}"


def _texts(syntax: type[HermesCalls]) -> list[str]:
    # Look-alikes such as <tool_response_1> are forbidden too, or a model writes those instead.
    tags = [*TAGS, *syntax.own_tags.values(), *syntax.structure]
    any_tag = "|".join([*(tag.replace("|", r"\|") for tag in tags), "</?tool_(call|response)"])
    free_text = "TEXT: /(?s:.*)/ & ~/(?s:.*)(" + any_tag.replace("/", r"\/") + ")(?s:.*)/"
    free_text += r" & ~/\s*<\/?(tool|scratch)(?s:.*)/"
    return [free_text] + [
        f"{_until(tag, before)}: {before} {to_json(syntax.tag(tag))}"
        for before in ("TEXT", "PROSE", "NOT_IN_CODE", "GAP")
        for tag in TAGS
    ]
