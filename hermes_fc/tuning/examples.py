"""An example for each task. A run that scored right fills in what a task leaves open."""

import json
from collections import defaultdict
from collections.abc import Collection, Sequence
from contextlib import suppress
from itertools import accumulate

from hermes_core.fewshot.banks import RunCall, covering, worked_task
from hermes_core.fewshot.examples import JSON_MODE, Example
from hermes_core.fewshot.notes import as_notes
from hermes_core.fewshot.worked_tasks import ExpectedCall
from hermes_core.messages import ToolResult, to_json
from hermes_core.structured.schema import validator_for
from hermes_core.tools.secrets import masked
from hermes_fc.evaluation.results import TaskResult
from hermes_fc.evaluation.scoring.calls import overlaid
from hermes_fc.evaluation.tasks import Task
from hermes_fc.tuning.trials import Trials


class TaskExamples:
    """An example for each task: first from what it expects, and later from its right runs."""

    def __init__(self, trials: Trials, tasks: Sequence[Task]) -> None:
        self._trials = trials
        self._groups = {task.id: self._group(task) for task in tasks}
        self._has_many_schemas = len({str(t.json_schema) for t in tasks if t.is_json}) > 1
        self._examples: dict[str, Example] = {}  # by the task's id
        for task in tasks:
            if task.is_json:
                self._add_json(task, None)
            elif task.example_calls is None or task.history:
                continue
            elif task.runs_tools:
                with trials.tools(task) as tools:
                    self._add(task, tools.run_if_read_only if task.dry_run else tools.run_one)
            else:
                self._add(task, None)

    def __contains__(self, task: Task) -> bool:
        return task.id in self._examples

    def chosen(self, count: int | None, hidden: Collection[str] = ()) -> list[Example]:
        """For each set of tools, the most varied examples that fit a quarter of the context."""
        groups = defaultdict[str | None, list[Example]](list)
        shown = [name for name in self._groups if name in self._examples and name not in hidden]
        for name in shown:
            groups[self._groups[name]].append(self._examples[name])
        room = self._trials.settings.max_context  # in characters, of which a token has about four
        chosen: list[Example] = []
        for examples in groups.values():
            best = covering(examples, len(examples) if count is None else count)
            sizes = accumulate(len(as_notes(example)) for example in best)
            chosen += [example for example, size in zip(best, sizes, strict=True) if size <= room]
        return [self._examples[name] for name in shown if self._examples[name] in chosen]

    def learn(self, task: Task, run: TaskResult) -> None:
        """Make a missing example from a right run, or add the run's answer to a known one."""
        is_sound = run.right and run.answer and not (run.warnings or task.then or task.history)
        if known := self._examples.get(task.id):
            if is_sound and task.runs_tools and not (task.answer or known.ends_at_calls):
                known.answer = masked([[call.result for call in run.calls], run.answer])[1]
        elif task.is_json and (run.right or task.expected is not None):
            self._add_json(task, run.answer)
        elif is_sound and task.runs_tools:
            # Leave out the failed calls, unless every call failed.
            calls = [call for call in run.calls if call.status == "ok"] or run.calls
            expected = [
                ExpectedCall(name=call.name, arguments=call.arguments, fails=call.status != "ok")
                for call in calls
            ]
            filled = task.model_copy(update={"calls": expected, "answer": run.answer})
            made = iter(calls)
            self._add(filled, lambda call: ToolResult(call, (c := next(made)).result, c.status))

    def _add_json(self, task: Task, answer: str | None) -> None:
        """Add a JSON task's example. The model's answer fills the fields that it leaves open."""
        _, validate = validator_for(self._trials.runner.toolbox.json_schema(task))
        with suppress(ValueError):
            whole = json.loads(answer or "null")
            if task.expected is not None:
                whole = overlaid(whole, task.expected)
            validate(to_json(whole))
            self._add(task.model_copy(update={"expected": whole}), None)

    def _add(self, task: Task, run: RunCall | None) -> None:
        try:
            example = worked_task(task, run)
        except ValueError as error:
            self._trials.notify(f"No example from {task.id}: {error}")
            return
        if len(set(self._groups.values())) > 1 or task.is_json:
            first_call = example.rounds[0][0].name if example.rounds else None
            example.only_with = first_call or self._groups[task.id]
        if not self._has_many_schemas:
            example.json_schema = None  # The prompt shows it already.
        self._examples[task.id] = Example.model_validate(masked(example.as_data()))

    def _group(self, task: Task) -> str | None:
        """The name shared by tasks with the same tools. It serves as an example's `only_with`."""
        if task.is_json:
            return JSON_MODE
        return self._trials.runner.toolbox.names(task)[0] if task.runs_tools else None
