"""The user's code that tasks run on: tools, schemas and scorers."""

import secrets
import sys
import threading
import time
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any

from hermes_core.errors import ToolError, UsageError
from hermes_core.events import Listener, Notice, ignore
from hermes_core.guard.consent import NOBODY_TO_ASK, Approve, Consent, Decision
from hermes_core.messages import JsonObject, ToolCall
from hermes_core.results import Result
from hermes_core.structured.schema import read_schema
from hermes_core.tools.definition import Tool
from hermes_core.tools.loading import as_patterns, matches, select_tools
from hermes_fc.evaluation.bfcl_multi_turn import Scenario
from hermes_fc.evaluation.journal import digest, file_digest
from hermes_fc.evaluation.recording import Recording
from hermes_fc.evaluation.sandbox.environment import Environment, Isolation, ToolSource
from hermes_fc.evaluation.sandbox.process import pack
from hermes_fc.evaluation.scoring.state import State
from hermes_fc.evaluation.task_tools import TaskTools
from hermes_fc.evaluation.tasks import Task

Scorer = Callable[[JsonObject, Result], object]


@dataclass(frozen=True)
class ToolFactory:
    """A function that returns tools. It is called in each task's process."""

    make: Callable[[], Any]


class Toolbox:
    """Gives each task its tools, its schema and its scorer.

    `approve` is asked about the dangerous tools and MCP writes that are not `allowed`.
    `tools`, `schema` and `scorer` are a program's objects, for the tasks that name no file.
    """

    def __init__(
        self,
        allowed: Collection[str] = (),
        approve: Approve = lambda call: False,
        recording: Recording | None = None,
        tools: Sequence[Any] = (),
        schema: Any = None,
        scorer: Scorer | None = None,
        isolation: Isolation | None = None,
    ) -> None:
        self.isolation = isolation or Isolation()
        self.allowed, self.approve, self.recording = (
            sorted(as_patterns(allowed)),
            approve,
            recording,
        )
        self._packed_tools, self._schema, self.scorer = _packed(tools), schema, scorer
        self.has_objects, self._read_schema = any((tools, schema, scorer)), cache(read_schema)
        self._sources: dict[object, ToolSource] = {}
        self._identity, self._lock = cache(self._identity_of), threading.Lock()

    def _consent(self, task: Task, tools: Sequence[Tool]) -> Consent:
        """Let Python functions run unasked, as the sandbox watches them, and dry runs too."""

        def approve(call: ToolCall) -> Decision:
            if call.doubt:  # A score must not rest on what a person says to the guard.
                return (not call.untraced and task.asks_for_twice(call.name)) or None
            answer = self.approve(call)
            return answer is not NOBODY_TO_ASK and answer

        pretend = [tool for tool in tools if task.dry_run and not tool.options.read_only]
        unasked = [t for t in tools if t in pretend or self.runs_unasked(t)]
        return Consent([tool.name for tool in unasked], approve)

    def runs_unasked(self, tool: Tool) -> bool:
        return not tool.needs_approval or matches(tool, self.allowed)

    def source(self, task: Task) -> ToolSource:
        """Where the task's tools come from. It is empty if they are schemas or BFCL's classes."""
        has_own = task.runs_tools and not task.scenario
        isolation = replace(self.isolation, sandbox=tuple(task.sandbox))
        key = (
            (task.tool_files, self._packed_tools, isolation) if has_own else ((), b"", Isolation())
        )
        with self._lock:
            if key not in self._sources:
                self._sources[key] = ToolSource(*key)
        return self._sources[key]

    @contextmanager
    def open(self, task: Task, read_only: Sequence[str]) -> Iterator[TaskTools]:
        """New instances of the task's tools. In a dry run, those that may write only seem to."""
        with Environment(self.source(task)) as environment:
            found = Scenario(task.scenario).tools() if task.scenario else environment.tools
            tools = self._marked(found, task, read_only)
            environment.read_only = {tool.name for tool in tools if tool.options.read_only}
            if self.recording:
                is_sandboxed = bool(task.sandbox) and not environment.source.in_place
                tools = self.recording.wrap(tools, task.tool_files, is_sandboxed=is_sandboxed)
            if task.dry_run:
                tools = [tool if tool.options.read_only else _dry_run_of(tool) for tool in tools]
            yield TaskTools(environment, tools, self._consent(task, tools))

    def solve(self, task: Task, read_only: Sequence[str]) -> list[State]:
        """Check that the task can run safely, and run its solution on a copy of its own."""
        source, is_replay = self.source(task), self.recording and not self.recording.may_run
        is_served = source.servers and not (task.dry_run or is_replay)
        for tool in self._marked(source.tools, task, read_only) if is_served else ():
            if tool.server and not tool.options.read_only and self.runs_unasked(tool):
                source.check_server_may_write(tool)
        if not task.has_state:
            return []
        try:
            if task.solution is not None and not source.starts_afresh:
                raise UsageError("with --in_place, a solution needs a sandbox or before_each_task")
            with self.open(task, read_only) as tools:
                states = tools.solve(task)
            if source.in_place or not any(c.table for s in states for c in s.changes or ()):
                return states
            time.sleep(1 - time.time() % 1)  # A stored time must differ in the second run.
            with self.open(task, read_only) as tools:
                return list(map(State.with_varying, states, tools.solve(task)))
        except (UsageError, ToolError) as error:
            raise UsageError(f"task {task.id}: {error}") from error

    def _marked(self, tools: Sequence[Tool], task: Task, read_only: Sequence[str]) -> list[Tool]:
        return select_tools(tools, None, [*read_only, *task.read_only]) if task.runs_tools else []

    def schemas(self, task: Task) -> list[JsonObject]:
        if task.scenario:
            return [tool.schema for tool in Scenario(task.scenario).tools()]
        if task.runs_tools:
            return self.source(task).schemas
        return task.tools if isinstance(task.tools, list) else []

    def names(self, task: Task) -> list[str]:
        return [schema["function"]["name"] for schema in self.schemas(task)]

    def json_schema(self, task: Task) -> Any:
        if isinstance(task.json_schema, str):
            return self._read_schema(task.json_schema)
        return self._schema if task.json_schema is None else task.json_schema

    def identity(self, task: Task) -> str:
        """A digest that changes with the task's files, the objects and the approvals."""
        return self._identity(self.source(task), tuple(task.files))

    def _identity_of(self, source: ToolSource, files: tuple[Path, ...]) -> str:
        code = [*files, *source.code]
        given = self._schema, self.scorer
        modules = [sys.modules.get(getattr(each, "__module__", "")) for each in given]
        code += filter(None, (getattr(module, "__file__", None) for module in modules))
        try:
            objects = source.objects + (pack(given) if any(given) else b"")
        except Exception:  # What cannot be compared is taken to have changed.
            objects = secrets.token_bytes()
        recording = self.recording and self.recording.identity
        contents = list(map(file_digest, code))
        data = [] if source.in_place else list(map(file_digest, source.sandbox.stamps))
        return digest([objects.hex(), source.schemas, self.allowed, recording, contents, data])

    def check(self, tasks: Sequence[Task], emit: Listener = ignore) -> None:
        """Validate the tasks and their files early."""
        for task in tasks:
            self._check(task)
        for source, scorer in {(self.source(t), t.scorer) for t in tasks if t.scorer}:
            with Environment(source) as environment:
                environment.ask("find_scorer", scorer)
        warnings = [warning for task in tasks for warning in self.source(task).warnings]
        for warning in dict.fromkeys([*warnings, *self._unknown_arguments(tasks)]):
            emit(Notice(warning, is_warning=True))

    def _check(self, task: Task) -> None:
        names, scorer = self.names(task), task.scorer or self.scorer
        expects_something = any(turn.ways or turn.facts or turn.asks for turn in task.turns)
        if not (
            expects_something or task.has_state or task.is_json or scorer or task.rules == "bfcl"
        ):
            raise UsageError(
                f"task {task.id} needs calls, facts, after, a solution, a schema or a scorer"
            )
        if task.is_json and self.json_schema(task) is None:
            raise UsageError(f"task {task.id} expects JSON: give it a schema, or --schema")
        if task.system and not isinstance(task.tools, list):
            raise UsageError(f"task {task.id}: `system` works only if `tools` is a list of schemas")
        expected = [call for turn in task.turns for way in turn.ways for call in way]
        expected += [
            check for turn in task.turns for check in (*turn.after, *(turn.solution or ()))
        ]
        if unknown := [call.name for call in expected if call.name not in names]:
            raise UsageError(f"task {task.id} expects {unknown[0]}, which is not among its tools")

    def _unknown_arguments(self, tasks: Sequence[Task]) -> Iterator[str]:
        """Warnings of arguments that tasks expect and their tools lack, likely misspelt."""
        for task in (task for task in tasks if task.runs_tools and not task.scenario):
            functions = [schema["function"] for schema in self.schemas(task)]
            known = {each["name"]: each["parameters"].get("properties") for each in functions}
            for call in (call for turn in task.turns for call in turn.calls or []):
                for name in call.arguments.keys() - (known[call.name] or call.arguments):
                    yield f"a task expects {name}, which is no parameter of {call.name}"


def _packed(tools: Sequence[Any]) -> bytes:
    factories = [each.make for each in tools if isinstance(each, ToolFactory)]
    given = [each for each in tools if not isinstance(each, ToolFactory)]
    try:
        return pack((given, factories)) if tools else b""
    except Exception as error:
        raise UsageError(
            f"the tools cannot be copied to a task's process ({error}). Give their file, or "
            "tools=hermes_fc.ToolFactory(make), where make() opens what they need and returns them"
        ) from error


def _dry_run_of(tool: Tool) -> Tool:
    options = replace(tool.options, dangerous=False)
    return replace(tool, handler=lambda **arguments: {"ok": True}, options=options)
