"""Few-shot examples: their file format, which to show, and the messages that they stand for."""

import random
import re
from collections import Counter
from collections.abc import Sequence
from math import log
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

from hermes_core.errors import UsageError
from hermes_core.files.wording import say
from hermes_core.messages import (
    Assistant,
    JsonObject,
    Message,
    ToolCall,
    ToolResult,
    User,
    to_json,
)


class ExampleCall(BaseModel):
    model_config = ConfigDict(extra="forbid")

    name: str
    arguments: JsonObject = {}
    result: Any = None
    error: str | None = None

    def as_result(self) -> ToolResult:
        call = ToolCall(self.name, self.arguments)
        return (
            ToolResult(call, self.error, "error") if self.error else ToolResult(call, self.result)
        )


class Example(BaseModel):
    """An exchange through to its answer, or ready-made `example` text for the system prompt."""

    model_config = ConfigDict(extra="forbid", coerce_numbers_to_str=True)

    query: str = ""
    rounds: list[list[ExampleCall]] = []
    answer: Any = None
    reflection: str | None = None
    json_schema: JsonObject | None = Field(None, alias="schema")
    example: str | None = None

    @model_validator(mode="after")
    def _is_complete(self) -> Self:
        if self.example is None and (not self.query or self.answer is None):
            raise ValueError("an example needs a query and an answer")
        return self

    def messages(self, *, scratch_pad: bool) -> list[Message]:
        query = self.query
        if self.json_schema:
            query = say("example_with_schema", query=query, schema=to_json(self.json_schema))
        messages: list[Message] = [User(query)]
        seen: list[ToolResult] = []
        for calls in self.rounds:
            results = [call.as_result() for call in calls]
            planned = tuple(result.call for result in results)
            pad = self._pad(planned, seen, say("example_ready_to_call"))
            messages += [Assistant("", planned, pad * scratch_pad), *results]
            seen = results
        answer = self.answer if isinstance(self.answer, str) else to_json(self.answer)
        pad = self._pad((), seen, self.reflection or say("example_ready_to_answer"))
        return [*messages, Assistant(answer, (), pad * scratch_pad)]

    def _pad(self, calls: Sequence[ToolCall], seen: Sequence[ToolResult], reflection: str) -> str:
        actions = "".join(
            f"\n- result_{number} = functions.{call.name}"
            f"({', '.join(f'{name}={to_json(value)}' for name, value in call.arguments.items())})"
            for number, call in enumerate(calls, start=1)
        )
        observation = "; ".join(to_json(result.payload) for result in seen)
        return say(
            "example_pad",
            goal=self.query,
            actions=actions or " None",
            observation=observation or "None",
            reflection=reflection,
        )


def select_examples(
    bank: Sequence[Example], count: int, method: str, query: str, seed: int | None
) -> list[Example]:
    """`count` examples, none of which is the query itself."""
    others = [example for example in bank if not query or _words(example.query) != _words(query)]
    if count > len(bank):
        raise UsageError(f"--num_fewshot is {count}, but there are only {len(bank)} examples")
    if method == "random":
        # The whole bank is shuffled, so that a larger count adds to a smaller one's choice.
        others = random.Random(seed or 0).sample(others, len(others))
    elif method == "similar":
        texts = [set(_words(example.example or example.query)) for example in others]
        frequency = Counter(word for text in texts for word in text)
        asked = set(_words(query))

        def likeness(index: int) -> float:
            shared = sorted(texts[index] & asked)
            return sum(log(1 + len(texts) / frequency[word]) for word in shared)

        others = [others[i] for i in sorted(range(len(others)), key=likeness, reverse=True)]
    return others[:count]


def _words(text: str) -> list[str]:
    return re.findall(r"\w+", text.casefold())
