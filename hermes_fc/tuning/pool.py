"""An example for each task: from its expected calls, or else from a run that scored right."""

import json
from collections import defaultdict
from collections.abc import Collection, Sequence
from contextlib import suppress
from itertools import accumulate, islice
from typing import Any

from hermes_core.events import Notice, ignore
from hermes_core.fewshot.banks import worked_task
from hermes_core.fewshot.examples import JSON_MODE, Example, ExampleCall
from hermes_core.fewshot.notes import as_notes
from hermes_core.fewshot.selection import covering
from hermes_core.loop.output_schema import validator_for
from hermes_core.messages import JsonObject, ToolCall, ToolResult, to_json
from hermes_core.settings import Settings
from hermes_core.tools.dispatch import Dispatcher
from hermes_fc.evaluation.running.attempts import hindered_call
from hermes_fc.evaluation.running.runner import Runner
from hermes_fc.evaluation.tasks.task import Task
from hermes_fc.tuning.secrets import masked


class Pool:
    def __init__(self, runner: Runner, settings: Settings, tasks: Sequence[Task]) -> None:
        self._runner, self._settings = runner, settings
        self._groups = {task.id: self._group(task) for task in tasks}
        self._has_many_schemas = len({str(t.json_schema) for t in tasks if t.is_json}) > 1
        self.examples: dict[str, Example] = {}  # by the task's id

    def covering(self, count: int | None, hidden: Collection[str] = ()) -> list[str]:
        """For each set of tools, the tasks whose notes show most in a quarter of the context."""
        groups = defaultdict[str | None, dict[int, str]](dict)
        for name in (name for name in self._groups if name in self.examples and name not in hidden):
            groups[self._groups[name]][id(self.examples[name])] = name
        chosen = set()
        for names in groups.values():
            examples = [self.examples[name] for name in names.values()]
            best = covering(examples, len(examples) if count is None else count)
            sizes = zip(best, accumulate(len(as_notes(each)) for each in best), strict=True)
            chosen |= {
                names[id(each)] for each, chars in sizes if chars <= self._settings.max_context
            }
        return [name for name in self._groups if name in chosen]

    def work_out(self, tasks: Sequence[Task]) -> None:
        """From what the tasks expect. It needs no model."""
        for task in tasks:
            try:
                if task.is_json and (answer := self._whole_json(task, None)):
                    self._add(task, _json_example(task, answer))
                elif task.calls is not None and not task.history:
                    self._add(task, self._worked(task))
            except ValueError as error:
                self._runner.emit(Notice(f"No example from {task.id}: {error}"))

    def learn(self, tasks: Sequence[Task], rows: Sequence[JsonObject]) -> None:
        """A right run gives the example that a task lacks, or an answer in the model's words."""
        for task, row in zip(tasks, rows, strict=True):
            is_whole = row["answer"] and not (task.then or row["warnings"] or hindered_call(row))
            is_sound = row["verdict"] == "right" and is_whole and not task.history
            if known := self.examples.get(task.id):
                if is_sound and task.runs_tools and not (task.answer or known.ends_at_calls):
                    known.answer = masked([row["calls"], row["answer"]])[1]
            elif task.is_json and (answer := self._whole_json(task, row["answer"])):
                self._add(task, _json_example(task, answer))
            elif is_sound and not isinstance(task.tools, list):
                made = _json_example(task, row["answer"]) if task.is_json else _from_run(task, row)
                self._add(task, made)

    def _group(self, task: Task) -> str | None:
        """Tasks that share examples, under a name that serves as an example's `only_with`."""
        if task.is_json:
            return JSON_MODE
        return self._runner.toolbox.names(task)[0] if task.runs_tools else None

    def _whole_json(self, task: Task, written: str | None) -> str | None:
        """A task may expect only some fields. The model's own answer then gives the others."""
        _, validate = validator_for(self._runner.toolbox.json_schema(task))
        with suppress(ValueError):
            validate(text := to_json(_overlaid(json.loads(written or "null"), task.expected)))
            return None if task.expected is None else text
        return None

    def _add(self, task: Task, example: Example) -> None:
        if len(set(self._groups.values())) > 1 or task.is_json:
            example.only_with = (
                example.rounds[0][0].name if example.rounds else self._groups[task.id]
            )
        if not self._has_many_schemas:
            example.json_schema = None  # The prompt shows it already.
        self.examples[task.id] = Example.model_validate(masked(example.as_data()))

    def _worked(self, task: Task) -> Example:
        if not task.runs_tools:
            return worked_task(task, None)
        box, settings = self._runner.toolbox, self._settings
        with box.environments(task).fresh() as environment:
            tools = {t.name: t for t in box.tools_for(task, environment, settings.read_only)}
            names = {call.name for turn in task.turns for call in turn.calls or ()}
            called = [tool for tool in tools.values() if tool.name in names]
            environment.is_spent = not (task.dry_run or all(t.options.read_only for t in called))
            dispatcher = Dispatcher(tools, settings.max_result_chars, box.may_run, ignore)
            return worked_task(
                task, dispatcher.run_if_read_only if task.dry_run else dispatcher.run_one
            )


def _overlaid(written: Any, expected: Any) -> Any:
    if isinstance(written, dict) and isinstance(expected, dict):
        return written | {key: _overlaid(written.get(key), part) for key, part in expected.items()}
    if isinstance(written, list) and isinstance(expected, list) and len(written) == len(expected):
        return list(map(_overlaid, written, expected))
    return expected


def _json_example(task: Task, answer: str) -> Example:
    schema = task.json_schema if isinstance(task.json_schema, dict) else None
    return Example(query=task.query, answer=json.loads(answer), schema=schema)


def _from_run(task: Task, row: JsonObject) -> Example:
    calls = iter(row["calls"])
    rounds = [list(islice(calls, len(entry.get("calls", ())))) for entry in row["transcript"]]
    has_worked = any(call["status"] == "ok" for call in row["calls"])
    # A false start is not worth teaching, but a failure that was all that happened is.
    kept = [[_shown(c) for c in each if c["status"] == "ok" or not has_worked] for each in rounds]
    return Example(query=task.query, rounds=list(filter(None, kept)), answer=row["answer"])


def _shown(call: JsonObject) -> ExampleCall:
    made = ToolCall(call["name"], call["arguments"])
    return ExampleCall.of(ToolResult(made, call["result"], call["status"]))
