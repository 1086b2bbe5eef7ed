"""A few-shot example, and the messages that it stands for."""

from collections.abc import Sequence
from itertools import takewhile
from typing import Any, Self

from pydantic import Field, model_validator

from hermes_core.files.rows import Row, Text
from hermes_core.files.wording import say
from hermes_core.messages import (
    Assistant,
    JsonObject,
    Message,
    ToolCall,
    ToolResult,
    User,
    is_query,
    to_json,
)

JSON_MODE = "JSON mode"


class ExampleCall(Row):
    name: str
    arguments: JsonObject = Field(default_factory=dict)
    result: Any = None
    error: str | None = None

    @classmethod
    def of(cls, result: ToolResult) -> Self:
        outcome = {"result" if result.status == "ok" else "error": result.content}
        return cls(name=result.call.name, arguments=result.call.arguments, **outcome)

    def as_result(self) -> ToolResult:
        call = ToolCall(self.name, self.arguments)
        return ToolResult(call, self.error or self.result, "error" if self.error else "ok")


class Example(Row):
    """An exchange through to its answer, or ready-made `example` text for the system prompt."""

    query: Text = ""
    rounds: list[list[ExampleCall]] = Field(default_factory=list)
    answer: Any = None
    ends_at_calls: bool = False  # The last round's results are not known.
    then: list["Example"] = Field(default_factory=list)
    reflection: str | None = None
    json_schema: JsonObject | None = Field(None, alias="schema")
    only_with: str | None = None  # the name of a tool, or JSON_MODE
    example: str | None = None

    @model_validator(mode="after")
    def _is_complete(self) -> Self:
        has_an_end = self.answer is not None or (self.ends_at_calls and self.rounds)
        if self.example is None and not (self.query and has_an_end):
            raise ValueError("an example needs a query and an answer")
        return self

    @classmethod
    def of(cls, messages: Sequence[Message]) -> Self:
        """Make one from messages, without their reasoning, invalid calls or the runner's part."""
        outcomes = {id(m.call): ExampleCall.of(m) for m in messages if isinstance(m, ToolResult)}
        refused = {
            id(m.call) for m in messages if isinstance(m, ToolResult) and m.status == "invalid"
        }
        turns: list[JsonObject] = []
        for message in messages:
            if is_query(message):
                turns.append({"query": message.content, "rounds": []})
            elif turns and isinstance(message, Assistant) and _is_the_models_reply(message):
                calls = [call for call in message.calls if not (call.fault or id(call) in refused)]
                made = [outcomes.get(id(c)) or ExampleCall.of(ToolResult(c, None)) for c in calls]
                if made:
                    turns[-1]["rounds"].append(made)
                turns[-1]["answer"] = None if message.calls else message.content or None
                turns[-1]["ends_at_calls"] = any(id(call) not in outcomes for call in calls)
        return cls.model_validate((turns[0] | {"then": turns[1:]}) if turns else {})

    @property
    def turns(self) -> list["Example"]:
        """This exchange and each later one."""
        return [self, *(turn for later in self.then for turn in later.turns)]

    @property
    def calls(self) -> list[ExampleCall]:
        """Those of this exchange."""
        return [call for calls in self.rounds for call in calls]

    def as_data(self) -> JsonObject:
        return self.model_dump(mode="json", by_alias=True, exclude_defaults=True)

    def messages(self, *, scratch_pad: bool) -> list[Message]:
        query = self.query
        if self.json_schema:
            query = say("example_with_schema", query=query, schema=to_json(self.json_schema))
        messages: list[Message] = [User(query)]
        seen: list[ToolResult] = []
        for calls in self.rounds:
            results = [call.as_result() for call in calls]
            planned = tuple(result.call for result in results)
            pad = self._pad(planned, seen, say("example_ready_to_call")) if scratch_pad else ""
            messages += [Assistant("", planned, pad), *results]
            seen = results
        later = [m for turn in self.then for m in turn.messages(scratch_pad=scratch_pad)]
        if self.ends_at_calls:
            return [*takewhile(_is_known, messages[: -len(seen)]), *later]
        answer = self.answer if isinstance(self.answer, str) else to_json(self.answer)
        reflection = self.reflection or say("example_ready_to_answer")
        pad = self._pad((), seen, reflection) if scratch_pad else ""
        return [*messages, Assistant(answer, (), pad), *later]

    def every_message(self) -> list[Message]:
        """All of its messages, with a result of None for each call whose result is unknown."""
        if self.example is not None:
            return [User(self.example)]
        whole = self.model_copy(update={"ends_at_calls": False, "then": []})
        later = [message for turn in self.then for message in turn.every_message()]
        return [*whole.messages(scratch_pad=False), *later]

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


def _is_known(message: Message) -> bool:
    return not (isinstance(message, ToolResult) and message.content is None)


def _is_the_models_reply(message: Assistant) -> bool:
    """A call that the user confirmed counts. The yes or no of a second look does not."""
    return message.kind == "confirmed" or not (message.by_runner or message.kind)
