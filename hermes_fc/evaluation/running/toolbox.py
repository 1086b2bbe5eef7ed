"""The user's code that tasks run on: tools, schemas and scorers."""

from collections.abc import Awaitable, Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

from hermes_core.errors import UsageError
from hermes_core.events import Listener, Notice, ignore
from hermes_core.files.reading import split_model_name
from hermes_core.messages import JsonObject, ToolCall
from hermes_core.results import Result
from hermes_core.structured.schema import read_schema
from hermes_core.tools.definition import Tool
from hermes_core.tools.dispatch import Approve
from hermes_core.tools.loading import select_tools, with_unique_names
from hermes_fc.evaluation.running.environments import Environment, Environments
from hermes_fc.evaluation.running.private_modules import PrivateModules
from hermes_fc.evaluation.running.replay import Recording
from hermes_fc.evaluation.running.snapshots import Snapshot
from hermes_fc.evaluation.tasks.bfcl_multi_turn import Scenario
from hermes_fc.evaluation.tasks.task import Task

Scorer = Callable[[JsonObject, Result], object]


@dataclass(frozen=True)
class Objects:
    """What a program gives in place of files, for the tasks that name none."""

    tools: Sequence[Any] = ()
    schema: Any = None
    scorer: Scorer | None = None


class Toolbox:
    """`approve` is asked about the dangerous tools that are not `allowed`."""

    def __init__(
        self,
        allowed: Collection[str] = (),
        approve: Approve = lambda call: False,
        recording: Recording | None = None,
        objects: Objects | None = None,
    ) -> None:
        self.allowed, self.approve, self.recording = sorted(allowed), approve, recording
        self._objects, self._read_schema = objects or Objects(), cache(read_schema)
        self._snapshot = Snapshot(list(self._objects.tools)) if self._objects.tools else None
        self._environments: dict[object, Environments] = {}
        self._shared_modules = PrivateModules()

    def may_run(self, call: ToolCall) -> bool | Awaitable[bool]:
        return call.name in self.allowed or self.approve(call)

    def environments(self, task: Task) -> Environments:
        key, objects = task.tool_files, self._snapshot.restore if self._snapshot else None
        if scenario := task.scenario:
            return Environments((), lambda: Scenario(scenario).tools())
        if key not in self._environments:
            self._environments[key] = Environments(key, objects)
        return self._environments[key]

    def tools(self, environment: Environment) -> list[Tool]:
        found = environment.tools
        return list(map(self.recording.wrap, found)) if self.recording else found

    def tools_for(
        self, task: Task, environment: Environment, read_only: Sequence[str]
    ) -> list[Tool]:
        """With their marks. In a dry run, those that may write only seem to run."""
        tools = select_tools(self.tools(environment), None, [*read_only, *task.read_only])
        return [_stand_in(t) if task.dry_run and not t.options.read_only else t for t in tools]

    def schemas(self, task: Task) -> list[JsonObject]:
        if task.scenario:
            return [tool.schema for tool in Scenario(task.scenario).tools()]
        if task.runs_tools:
            return [tool.schema for tool in with_unique_names(self.environments(task).first.tools)]
        return task.tools if isinstance(task.tools, list) else []

    def names(self, task: Task) -> list[str]:
        return [schema["function"]["name"] for schema in self.schemas(task)]

    def json_schema(self, task: Task) -> Any:
        if isinstance(task.json_schema, str):
            return self._read_schema(task.json_schema)
        return self._objects.schema if task.json_schema is None else task.json_schema

    def scorer(self, task: Task, environment: Environment | None = None) -> Scorer | None:
        """A scorer that imports the tools' modules sees the state that its own task left."""
        if not task.scorer:
            return self._objects.scorer
        file, name = split_model_name(task.scorer)
        module = (environment.modules if environment else self._shared_modules).load(file)
        scorer: Scorer | None = getattr(module, name or "score", None)
        if not callable(scorer):
            raise UsageError(f"{file} has no function {name or 'score'}(task, result)")
        return scorer

    def close(self) -> None:
        for environments in self._environments.values():
            environments.close()

    def check(self, tasks: Sequence[Task], emit: Listener = ignore) -> None:
        """Meet a bad task or file now, not hours into the run."""
        for task in tasks:
            names = self.names(task)
            scorer = self.scorer(
                task, self.environments(task).first if task.runs_tools and task.scorer else None
            )
            has_a_key = any(
                turn.ways or turn.facts or turn.asks or turn.after for turn in task.turns
            )
            if not (has_a_key or task.is_json or scorer or task.rules == "bfcl"):
                raise UsageError(f"task {task.id} needs calls, facts, after, a schema or a scorer")
            if task.is_json and self.json_schema(task) is None:
                raise UsageError(f"task {task.id} expects JSON: give it a schema, or --schema")
            if task.system and not isinstance(task.tools, list):
                raise UsageError(f"task {task.id}: system needs tools that are schemas")
            expected = [call.name for turn in task.turns for way in turn.ways for call in way]
            expected += [check.name for turn in task.turns for check in turn.after]
            if unknown := [name for name in expected if name not in names]:
                raise UsageError(
                    f"task {task.id} expects {unknown[0]}, which is not among its tools"
                )
        for doubt in dict.fromkeys(self._unknown_arguments(tasks)):
            emit(Notice(doubt, is_warning=True))

    def _unknown_arguments(self, tasks: Sequence[Task]) -> Iterator[str]:
        """Those that tasks expect and their tools lack, which are likely misspelt."""
        for task in (task for task in tasks if task.runs_tools and not task.scenario):
            functions = [schema["function"] for schema in self.schemas(task)]
            known = {each["name"]: each["parameters"].get("properties") for each in functions}
            for call in (call for turn in task.turns for call in turn.calls or []):
                for name in call.arguments.keys() - (known[call.name] or call.arguments):
                    yield f"a task expects {name}, which is no parameter of {call.name}"


def _stand_in(tool: Tool) -> Tool:
    options = replace(tool.options, dangerous=False)
    return replace(tool, handler=lambda **arguments: {"ok": True}, options=options)
