"""Turning a turn of `chat` into a task and an example, and adding those to their files."""

from collections.abc import Sequence
from pathlib import Path

from hermes_core.errors import UsageError
from hermes_core.fewshot.banks import RunCall, worked_task
from hermes_core.fewshot.examples import Example
from hermes_core.fewshot.notes import is_a_code, origins
from hermes_core.fewshot.worked_tasks import WrittenTask
from hermes_core.files.rows import validated
from hermes_core.messages import JsonObject
from hermes_core.tools.definition import Tool
from hermes_core.tools.secrets import masked
from hermes_core.wire.openai import as_openai
from hermes_fc.tuning.saving import add_rows, tasks_beside


def corrected(query: str, calls: str, run: RunCall) -> Example:
    """The turn as it should have gone. `run` makes only the calls that change nothing."""
    row = {"query": query, "calls": calls or "?", "answer": "Done."}
    (task,) = validated("/fix", {"": row}, WrittenTask)
    try:
        return worked_task(task, run)
    except ValueError as error:
        raise UsageError(str(error)) from error


def keep(turns: Sequence[Example], tools: Sequence[Tool], bank: Path, *, asks: bool) -> Example:
    """Save the last of the turns. The example includes the others only if it draws on them."""
    example, whole = turns[-1], turns[0].model_copy(update={"then": list(turns[1:])})
    if len(_from_nowhere(whole)) < len(_from_nowhere(example)):
        example = whole
    writers = [tool for tool in tools if not tool.options.read_only]
    written = {name for tool in writers for name in tool.parameters.get("properties", ())}
    for name, value in _from_nowhere(example):
        # The guard would learn this code as a convention, and allow it in any later write.
        if name in written and is_a_code(value):
            raise UsageError(f"{name} is in no query or result: /fix it, with a call that finds it")
    example = Example.model_validate(masked(example.as_data()))
    add_rows(tasks_beside(bank), [_as_task(example) | ({"asks": True} if asks else {})])
    add_rows(bank, [example.as_data()])
    return example


def without_false_starts(turn: Example) -> Example:
    """The turn without its failed calls, unless all of them failed."""
    rounds = [kept for each in turn.rounds if (kept := [call for call in each if not call.error])]
    return turn.model_copy(update={"rounds": rounds}) if rounds else turn


def _as_task(example: Example) -> JsonObject:
    """The example's last turn, with the earlier ones as its history."""
    last = (example.then or [example])[-1]
    calls = [
        {"name": call.name, "arguments": call.arguments} | ({"fails": True} if call.error else {})
        for each in last.rounds
        for call in each
    ]
    task: JsonObject = {"query": last.query, "calls": calls, "dry_run": True}
    if example.then:
        before = example.model_copy(update={"then": example.then[:-1]})
        task["history"] = as_openai(before.messages(scratch_pad=False), ())["messages"]
    return task


def _from_nowhere(example: Example) -> list[tuple[str, object]]:
    """The last turn's arguments that no query or result of the example holds."""
    found = origins(example)
    calls = [call for each in (example.then or [example])[-1].rounds for call in each]
    return [
        (name, value)
        for call in calls
        for name, value in call.arguments.items()
        if found[id(call), name] == "nowhere"
    ]
