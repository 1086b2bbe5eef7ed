"""Where each value of a call came from."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import date
from typing import Any

from hermes_core.checks.evidence import Evidence, tokens
from hermes_core.checks.questions import asks_for_input
from hermes_core.checks.value_kinds import ValueKind, field_name, kind_of, leaves
from hermes_core.messages import (
    Assistant,
    JsonObject,
    Message,
    Source,
    ToolCall,
    ToolResult,
    is_query,
)
from hermes_core.tools.schemas import schemas_at

UNSOURCED: tuple[Source, ...] = ("example_fact", "nowhere")
_SAMPLE_VALUES = re.compile(
    r"(?:e\.g\.|\beg\b|example|such as|\blike\b).*?(?=default|$)", re.I | re.S
)
_CHOICES = re.compile(r"\d ?(?:[=:(]|for\b|means\b|is\b)")  # as in "1 for urgent"
_AGREES = re.compile(
    r"\W*(?:y|yes|yeah|yep|ok|okay|sure|correct|right|confirm\w*"
    r"|go ahead|do it|that one|please do)\b",
    re.I,
)


class Provenance:
    """What a conversation, its system prompt and its examples give the model to draw on."""

    def __init__(
        self,
        history: Sequence[Message],
        instructions: str = "",
        examples: "ExampleValues | None" = None,
    ) -> None:
        self.user = Evidence(_users_words(history))
        self.results = Evidence(_what_tools_told(history))
        # Every prompt has today's date, which is no reason to choose it.
        self.system = Evidence([re.sub(rf"(?i){date.today()}|\b(?:today|now)\b", "", instructions)])
        self.examples = examples or ExampleValues(())

    def traced(self, call: ToolCall, parameters: JsonObject) -> ToolCall:
        found = {
            path: self.source(path, value, parameters) for path, value in leaves(call.arguments)
        }
        return call if call.fault else replace(call, sources=found)

    def source(self, path: str, value: Any, parameters: JsonObject) -> Source:
        kind, schemas = kind_of(path, value), list(schemas_at(path, parameters))
        if self.user.gives(kind, value):
            return "user"
        if self.results.gives(kind, value):
            return "result"
        if any(_is_offered(kind, value, schema) for schema in schemas):
            return "schema"
        if self.system.gives(kind, value) and len(str(value)) > 1:
            return "system"
        if kind != "date" and self.examples.teaches(path, value):
            return "convention"
        if self._is_derived(kind, path, value, schemas):
            return "user"
        return "example_fact" if self.examples.facts.gives(kind, value) else "nowhere"

    def _is_derived(
        self, kind: ValueKind, path: str, value: Any, schemas: list[JsonObject]
    ) -> bool:
        """By arithmetic, as an abbreviation, or in a shown pattern, as 4471 gives PX-4471."""
        if kind == "quantity":
            return self.user.quantities.works_out(float(value), self.results.quantities.stated)
        if kind != "identifier":
            return False
        if isinstance(value, int | float):
            return value in self.user.quantities.stated
        if value.isalpha() and value.isupper():
            return any(_abbreviates(value.lower(), word) for word in tokens(self.user.text))
        described = [schema.get(key) for schema in schemas for key in ("description", "pattern")]
        patterns = Evidence(
            [described, self.examples.arguments[field_name(path)], self.results.text]
        )
        own = [
            self.user.holds(part) or self.user.holds(part.lstrip("0") or "0")
            for part in tokens(value)
        ]
        fixed = [part for part, is_own in zip(tokens(value), own, strict=True) if not is_own]
        is_shown = all(
            part.isalpha() and (len(part) == 1 or patterns.holds(part)) for part in fixed
        )
        has_its_core = any(
            self.user.holds(part.lstrip("0") or "0")
            for part in tokens(value)
            if part.isdigit() or len(part) > 2
        )
        has_a_pattern = re.search(r"\d", value) or _shape(value) in map(
            _shape, self.examples.arguments[field_name(path)]
        )
        return bool(has_its_core and is_shown and has_a_pattern)


class ExampleValues:
    """An example's facts are in its own query or results. Its other values are conventions."""

    def __init__(self, examples: Sequence[Sequence[Message]]) -> None:
        self.arguments = defaultdict[str, list[Any]](list)  # by their parameter's name
        self._conventions: set[tuple[str, str]] = set()
        self.told = [m.content for each in examples for m in each if isinstance(m, ToolResult)]
        facts = [*self.told, *(m.content for each in examples for m in each if is_query(m))]
        for messages in examples:
            for path, value, source in sources_in_example(messages):
                self.arguments[field_name(path)].append(value)
                if source == "nowhere":
                    self._conventions.add((field_name(path), str(value).casefold()))
                else:
                    facts.append(value)
        self.facts = Evidence(facts)

    def teaches(self, path: str, value: Any) -> bool:
        return (field_name(path), str(value).casefold()) in self._conventions


def sources_in_example(messages: Sequence[Message]) -> Iterator[tuple[str, Any, Source]]:
    """A result of None is unknown, and may have given any identifier that follows it."""
    for number, reply in enumerate(messages):
        if isinstance(reply, Assistant) and reply.calls:
            earlier = Provenance(messages[:number])
            has_a_gap = any(
                isinstance(m, ToolResult) and m.content is None for m in messages[:number]
            )
            for path, value in (leaf for call in reply.calls for leaf in leaves(call.arguments)):
                earlier.examples.arguments[field_name(path)] = [value]  # It shows its own pattern.
                source = earlier.source(path, value, {})
                may_be_told = has_a_gap and kind_of(path, value) != "text"
                yield path, value, "result" if source == "nowhere" and may_be_told else source


def _users_words(history: Sequence[Message]) -> Iterator[str]:
    """With each question of ours that the user has said yes to."""
    for before, message in zip([None, *history], history, strict=False):
        if is_query(message):
            yield message.content
            is_reply = isinstance(before, Assistant) and asks_for_input(before.content)
            if before and is_reply and _AGREES.match(message.content):
                yield before.content


def _what_tools_told(history: Sequence[Message]) -> Iterator[Any]:
    """An echo of a guess is no source, nor is what a search for a made-up name has found."""
    for result in history:
        if isinstance(result, ToolResult) and result.status in ("ok", "error"):
            sent = leaves(result.call.arguments)
            guesses = [
                str(v)
                for path, v in sent
                if result.call.sources.get(path) in UNSOURCED and kind_of(path, v) != "text"
            ]
            sources = result.call.sources
            if any(
                sources.get(p) in UNSOURCED and _is_full_name(v)
                for p, v in leaves(result.call.arguments)
            ):
                continue
            echo = re.compile(
                rf"(?<!\w)(?:{'|'.join(map(re.escape, guesses)) or '(?!)'})(?!\w)", re.I
            )
            yield [echo.sub(" ", str(value)) for _, value in leaves(result.content)]
            yield list(result.content) if isinstance(result.content, dict) else []


def _is_offered(kind: ValueKind, value: Any, schema: JsonObject) -> bool:
    """As a choice or a default. What a description gives as a mere sample does not count."""
    offered = [schema.get("enum"), schema.get("const"), schema.get("default")]
    if any(value == each for _, each in leaves(offered)):
        return True
    described = _SAMPLE_VALUES.sub("", str(schema.get("description", "")))
    is_a_number = kind == "quantity" or not isinstance(value, str)
    may_be_a_choice = (
        "default" in described.lower() or not is_a_number or _CHOICES.search(described)
    )
    return bool(may_be_a_choice) and Evidence([described]).gives(kind, value)


def _abbreviates(short: str, word: str) -> bool:
    return len(short) > 1 and short[0] == word[0] and set(short) <= set(word)


def _is_full_name(value: Any) -> bool:
    return isinstance(value, str) and value.istitle() and " " in value


def _shape(value: object) -> str:
    return re.sub(r"\d+", "0", re.sub(r"[^\W\d_]+", "a", str(value)))
