"""Examples from what the user has: a bank, a config, tasks, or data for fine-tuning."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any

from pydantic import BeforeValidator, InstanceOf

from hermes_core.errors import UsageError
from hermes_core.fewshot.examples import Example, ExampleCall
from hermes_core.fewshot.selection import words
from hermes_core.fewshot.worked_tasks import Question, WrittenTask, read_cells
from hermes_core.files.config import config_examples
from hermes_core.files.rows import read_rows, tidied, validated
from hermes_core.files.wording import say
from hermes_core.messages import JsonObject, ToolCall, ToolResult, to_json
from hermes_core.wire.transcripts import read_transcript

Run = Callable[[ToolCall], ToolResult]
Entry = Example | WrittenTask


def _entry(row: Any) -> Entry:
    if isinstance(row, Entry):
        return row
    if not isinstance(row, dict):
        raise ValueError("an example needs a query and an answer")
    row = tidied(row)
    if turns := row.get("messages") or row.get("conversations"):
        try:
            return Example.of(read_transcript(turns))
        except (KeyError, TypeError, AttributeError) as error:
            raise ValueError(f"not OpenAI messages, nor ShareGPT turns ({error!r})") from error
    is_task = row.keys() & (WrittenTask.model_fields.keys() - Example.model_fields.keys())
    return (WrittenTask if is_task else Example).model_validate(row)


_ENTRY: Any = Annotated[InstanceOf[object], BeforeValidator(_entry)]


def read_bank(source: Path | Sequence[JsonObject | Example]) -> list[Entry]:
    if not isinstance(source, Path):
        return validated("examples, number", dict(enumerate(source, start=1)), _ENTRY)
    if (examples := config_examples(source)) is not None:
        return validated(f"{source}, example", dict(enumerate(examples, start=1)), _ENTRY)
    return read_rows(source, _ENTRY, read_cells)


def worked_out(
    bank: Sequence[Entry], run: Run | None, warn: Callable[[str], None]
) -> list[Example]:
    """Each task's calls are run for their results. One that cannot be shown is left out."""
    examples = []
    for entry in bank:
        try:
            examples.append(entry if isinstance(entry, Example) else worked_task(entry, run))
        except ValueError as error:
            warn(f"no example from {entry.query[:60]!r}: {error}")
    return examples


def worked_task(task: WrittenTask, run: Run | None) -> Example:
    """Raises ValueError if the task does not say enough."""
    if task.json_schema is not None or task.expected is not None:
        if task.expected is None:
            raise ValueError("it has no expected JSON")
        schema = task.json_schema if isinstance(task.json_schema, dict) else None
        return Example(query=task.query, answer=task.expected, schema=schema)
    if task.calls and isinstance(task.tools, list):  # There is nothing to run.
        made = [ExampleCall(name=call.name, arguments=call.arguments) for call in task.calls]
        return Example(query=task.query, rounds=[made], ends_at_calls=True)
    example = _worked_turn(task, task.answer, run)
    with suppress(ValueError):  # It ends before a later turn that cannot be shown.
        for turn in task.then:
            example.then.append(_worked_turn(turn, None, run))
    return example


def _worked_turn(turn: Question, answer: str | None, run: Run | None) -> Example:
    if turn.calls is None:
        raise ValueError("it has no calls; hermes-fc tune makes examples from facts")
    calls = [ToolCall(call.name, call.arguments) for call in turn.calls]
    if calls and run is None:
        raise UsageError("no tool runs here: make examples of these tasks with hermes-fc tune")
    facts = ", ".join(fact if isinstance(fact, str) else fact[0] for fact in turn.facts)
    if not (answer := answer or facts or (say("example_done") if calls else "")):
        raise ValueError("it has no answer and no facts")
    results = list(map(run, calls)) if run else []
    for wanted, result in zip(turn.calls, results, strict=True):
        if result.status != ("error" if wanted.fails else "ok") or result.content == say(
            "not_recorded"
        ):
            raise ValueError(f"{result.call.name}: {result.content}")
    return Example(query=turn.query, rounds=_rounds(turn.query, results), answer=answer)


def _rounds(query: str, results: list[ToolResult]) -> list[list[ExampleCall]]:
    """A call waits for the one before it, if that failed or gave one of its values."""
    rounds: list[list[ToolResult]] = []
    for result in results:
        unasked = set(words(to_json(list(result.call.arguments.values())))) - set(words(query))
        if not rounds or any(
            earlier.status != "ok" or unasked & set(words(to_json(earlier.content)))
            for earlier in rounds[-1]
        ):
            rounds.append([])
        rounds[-1].append(result)
    return [list(map(ExampleCall.of, each)) for each in rounds]
