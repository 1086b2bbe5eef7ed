"""How likely the model found each part of the calls that it wrote."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from math import prod

from hermes_core.backends.base import Choice
from hermes_core.messages import JsonObject, ToolCall, to_json
from hermes_core.parser import CALL_OPEN


@dataclass(frozen=True)
class Value:
    """An argument that the model had no list to choose from, with the probabilities of its text."""

    name: str
    json: str
    is_required: bool
    commitment: float  # of the first token, which settles a word, or of all a whole number's digits
    whole: float
    strict: float  # for words, the commitment; otherwise of the whole, and of stopping there


class Chances:
    def __init__(self, choices: Sequence[Choice]) -> None:
        self._choices = choices
        self._text = text = "".join(choice.text for choice in choices)
        self._opening = text.find(CALL_OPEN)
        self.of_calling = self._of(self._opening, text.find("{", self._opening) + 1)
        self.of_first_tool = self._of(
            text.find("{", self._opening), text.find('"arguments"', self._opening)
        )

    def of_calls(
        self, calls: Sequence[ToolCall], tools: Sequence[JsonObject]
    ) -> Iterator[tuple[float, list[Value]]]:
        """For each call, the probability of going on to it and its tool, and its open values."""
        schemas = {tool["function"]["name"]: tool["function"]["parameters"] for tool in tools}
        text, position = self._text, self._opening
        for call in calls:
            values, schema = [], schemas.get(call.name, {})
            position = text.find('"arguments"', position + 1)
            going_on = self._of(max(text.rfind("}}", 0, position), self._opening), position)
            for name, value in call.arguments.items():
                position = max(position, text.find(key := f"{to_json(name)}: ", position + 1))
                is_listed = re.search(
                    r'"(enum|\$ref)"', to_json(schema.get("properties", {}).get(name))
                )
                if not (is_listed or isinstance(value, bool) or value == []):
                    is_required = name in schema.get("required", ())
                    values.append(
                        self._value(name, to_json(value), position + len(key), is_required)
                    )
            yield going_on, values

    def _value(self, name: str, json: str, position: int, is_required: bool) -> Value:
        start = position + len(json) - len(json.lstrip('"['))
        end = position + len(json.rstrip('"]'))
        commitment = self._of(start, end if json.isdigit() else start + 1)
        is_words = re.match(r'\[*"\D', json)
        strict = commitment if is_words else self._of(start, end + 1)
        return Value(name, json, is_required, commitment, self._of(start, end), strict)

    def _of(self, start: int, end: int) -> float:
        """The probability of the tokens that wrote this stretch of the reply."""
        position, chances = 0, []
        for choice in self._choices:
            if start - len(choice.text) < position < end:
                chances.append(choice.chance)
            position += len(choice.text)
        return prod(chances)
