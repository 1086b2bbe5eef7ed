"""An example for each task: from a run that scored right, or else from its expected calls."""

import json
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict, replace
from functools import partial
from itertools import islice
from typing import Any

from hermes_core.events import Notice, ignore
from hermes_core.fewshot.banks import worked_task
from hermes_core.fewshot.examples import JSON_MODE, Example, ExampleCall
from hermes_core.loop.shortlist import opening_request
from hermes_core.loop.step import step
from hermes_core.messages import JsonObject, ToolCall, ToolResult, to_json
from hermes_core.results import CallOutcome
from hermes_core.settings import Settings
from hermes_core.tools.definition import Tool
from hermes_core.tools.dispatch import Dispatcher
from hermes_core.tools.loading import select_tools
from hermes_fc.evaluation.running.attempts import hindered_call
from hermes_fc.evaluation.running.freshness import digest
from hermes_fc.evaluation.running.runner import Runner
from hermes_fc.evaluation.scoring.facts import states
from hermes_fc.evaluation.tasks.task import Task
from jsonmode import validator_for
from prompter import Prompter


class Pool:
    def __init__(self, runner: Runner, settings: Settings, tasks: Sequence[Task]) -> None:
        self._runner, self._settings = runner, settings
        self._has_many_groups = len(set(map(self.group, tasks))) > 1
        self._has_many_schemas = len({str(t.json_schema) for t in tasks if t.is_json}) > 1
        self.examples: dict[str, Example] = {}  # by the task's id

    def group(self, task: Task) -> str | None:
        """Tasks that share examples, under a name that serves as an example's `only_with`."""
        if task.is_json:
            return JSON_MODE
        return self._runner.toolbox.names(task)[0] if task.runs_tools else None

    def learn(self, tasks: Sequence[Task], rows: Sequence[JsonObject]) -> None:
        for task, row in zip(tasks, rows, strict=True):
            is_whole = row["answer"] and not (task.then or row["warnings"] or hindered_call(row))
            if row["verdict"] == "right" and is_whole and not isinstance(task.tools, list):
                self._add(task, _from_run(task, row))
            elif task.expected is not None and (answer := self._whole_json(task, row["answer"])):
                self._add(task, _from_run(task, {"answer": answer}))

    def work_out(self, tasks: Sequence[Task], setup: JsonObject) -> int:
        """Make the examples that are still missing. Returns how many runs that took."""
        missing = [task for task in tasks if task.id not in self.examples]
        missing = [task for task in missing if task.calls is not None and not task.is_json]
        prompter = Prompter(self._settings, self._runner.backend(self._settings))
        make, key = partial(self._worked, prompter), digest(["example", setup])
        rows = self._runner.rows(self._settings, key, make, missing)
        for task, row in zip(missing, rows, strict=True):
            if "example" in row:
                self._add(task, Example.model_validate(row["example"]))
            else:
                self._runner.emit(Notice(f"No example from {task.id}: {row['why']}"))
        return len(missing)

    def _whole_json(self, task: Task, written: str | None) -> str | None:
        """A task may expect only some fields. The model's own answer then gives the others."""
        _, validate = validator_for(self._runner.toolbox.json_schema(task))
        for value in (task.expected, _overlaid(json.loads(written or "null"), task.expected)):
            with suppress(ValueError):
                validate(text := to_json(value))
                return text
        self._runner.emit(Notice(f"No example from {task.id}: its JSON does not fit the schema"))
        return None

    def _add(self, task: Task, example: Example) -> None:
        if self._has_many_groups or task.is_json:
            example.only_with = example.rounds[0][0].name if example.rounds else self.group(task)
        if not self._has_many_schemas:
            example.json_schema = None  # The prompt shows it already.
        self.examples.setdefault(task.id, example)

    def _worked(self, prompter: Prompter, task: Task) -> JsonObject:
        if not task.runs_tools:
            return self._worked_with([], prompter, task)
        with (box := self._runner.toolbox).environments(task).fresh() as environment:
            environment.is_spent = True
            return self._worked_with(
                select_tools(box.tools(environment), self._settings.only_tools), prompter, task
            )

    def _worked_with(self, chosen: Sequence[Tool], prompter: Prompter, task: Task) -> JsonObject:
        tools, results = {tool.name: tool for tool in chosen}, list[ToolResult]()
        approve = self._runner.toolbox.may_run
        dispatcher = Dispatcher(tools, self._settings.max_result_chars, approve, ignore)
        row: JsonObject = {"task": task.id, "warnings": [], "backend_failed": False, "fault": None}

        def run(call: ToolCall) -> ToolResult:
            results.append(dispatcher.run_one(call))
            return results[-1]

        try:
            example = worked_task(task, run)
            if task.runs_tools and not task.answer:
                schemas = [tool.schema for tool in tools.values()]
                example.answer = self._in_own_words(prompter, task, example, schemas)
            row["example"] = example.as_data()
        except ValueError as error:
            row["why"] = str(error)
        row["verdict"] = "right" if "example" in row else "error"
        return row | {"calls": [asdict(CallOutcome.of(result)) for result in results]}

    def _in_own_words(
        self, prompter: Prompter, task: Task, example: Example, tools: list[JsonObject]
    ) -> str:
        """Shown bare facts as answers, a model would answer in bare facts."""
        backend = self._runner.backend(self._settings)
        base = opening_request(prompter.request, task.query, tools, backend, self._settings)
        first_turn = example.model_copy(update={"then": []})
        messages = [*base.messages, *first_turn.messages(scratch_pad=False)[:-1]]
        request = replace(
            base, messages=messages, constraint=replace(base.constraint, mode="no_call")
        )
        reply = step(backend, request, ignore)
        said = reply.message.content
        is_sound = said and not (reply.out_of_tokens or reply.has_untagged_call)
        return (
            said if is_sound and all(states(said, f) for f in task.facts) else str(example.answer)
        )


def _overlaid(written: Any, expected: Any) -> Any:
    if isinstance(written, dict) and isinstance(expected, dict):
        return written | {key: _overlaid(written.get(key), part) for key, part in expected.items()}
    if isinstance(written, list) and isinstance(expected, list) and len(written) == len(expected):
        return list(map(_overlaid, written, expected))
    return expected


def _from_run(task: Task, row: JsonObject) -> Example:
    if task.is_json:
        schema = task.json_schema if isinstance(task.json_schema, dict) else None
        return Example(query=task.query, answer=json.loads(row["answer"]), schema=schema)
    calls = iter(row["calls"])
    rounds = [list(islice(calls, len(entry.get("calls", ())))) for entry in row["transcript"]]
    has_worked = any(call["status"] == "ok" for call in row["calls"])
    # A false start is not worth teaching, but a failure that was all that happened is.
    kept = [[_shown(c) for c in each if c["status"] == "ok" or not has_worked] for each in rounds]
    return Example(query=task.query, rounds=list(filter(None, kept)), answer=row["answer"])


def _shown(call: JsonObject) -> ExampleCall:
    made = ToolCall(call["name"], call["arguments"])
    return ExampleCall.of(ToolResult(made, call["result"], call["status"]))
