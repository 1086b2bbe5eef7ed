"""The user's code that tasks run on: tools, schemas and scorers, each file imported once."""

from collections.abc import Awaitable, Callable, Collection, Iterator, Sequence
from functools import cache
from pathlib import Path

from hermes_core.errors import UsageError
from hermes_core.files.reading import import_file
from hermes_core.messages import ToolCall
from hermes_core.tools.definition import Tool
from hermes_core.tools.dispatch import Approve
from hermes_core.tools.event_loop import resolve
from hermes_core.tools.loading import ToolSet, with_unique_names
from hermes_core.tools.mcp.config import is_mcp_file
from hermes_fc.evaluation.running.replay import Recording
from hermes_fc.evaluation.scoring.verdicts import read_scorer
from hermes_fc.evaluation.tasks.task import Task
from jsonmode import read_schema

_RESET = "before_each_task"


class Toolbox:
    """`approve` is asked about the dangerous tools that are not `allowed`."""

    def __init__(
        self,
        allowed: Collection[str] = (),
        approve: Approve = lambda call: False,
        recording: Recording | None = None,
    ) -> None:
        self.allowed, self.approve, self.recording = sorted(allowed), approve, recording
        self._module, self._set = cache(import_file), cache(self._open)
        self._resets = cache(self._find_resets)
        self.schema, self.scorer = cache(read_schema), cache(read_scorer)

    def may_run(self, call: ToolCall) -> bool | Awaitable[bool]:
        return call.name in self.allowed or self.approve(call)

    def tools(self, files: tuple[Path, ...]) -> list[Tool]:
        found = self._set(files).tools
        return list(map(self.recording.wrap, found)) if self.recording else found

    def has_state(self, task: Task) -> bool:
        """Such a task must run alone."""
        return bool(self._resets(task.tool_files))

    def reset(self, task: Task) -> None:
        for file, reset in self._resets(task.tool_files).items():
            try:
                resolve(reset())
            except Exception as error:
                raise UsageError(f"{file}: {_RESET} raised {error!r}") from error

    def check(self, tasks: Sequence[Task]) -> None:
        """Meet a bad task or file now, not hours into the run."""
        for task in tasks:
            turns = task.turns
            has_a_key = any(t.calls is not None or t.other_calls or t.facts for t in turns)
            if not (has_a_key or task.is_json or task.scorer or task.rules == "bfcl"):
                raise UsageError(f"task {task.id} needs calls, facts, a schema or a scorer")
            if task.is_json and task.json_schema is None:
                raise UsageError(f"task {task.id} expects JSON: give it a schema, or --schema")
            if task.system and not isinstance(task.tools, list):
                raise UsageError(f"task {task.id}: system needs tools that are schemas")
            if isinstance(task.json_schema, str):
                self.schema(task.json_schema)
            if task.scorer:
                self.scorer(task.scorer)
            ways = [way for turn in turns for way in (turn.calls or [], *turn.other_calls)]
            names = self.names(task)
            if unknown := [call.name for way in ways for call in way if call.name not in names]:
                raise UsageError(
                    f"task {task.id} expects {unknown[0]}, which is not among its tools"
                )

    def unknown_arguments(self, tasks: Sequence[Task]) -> Iterator[str]:
        """Those that tasks expect and their tools lack, which are likely misspelt."""
        for task in (task for task in tasks if task.tool_files):
            tools = with_unique_names(self._set(task.tool_files).tools)
            known = {tool.name: tool.parameters.get("properties") for tool in tools}
            for call in (call for turn in task.turns for call in turn.calls or []):
                for name in call.arguments.keys() - (known[call.name] or call.arguments):
                    yield f"a task expects {name}, which is no parameter of {call.name}"

    def names(self, task: Task) -> list[str]:
        if task.tool_files:
            return [tool.name for tool in with_unique_names(self._set(task.tool_files).tools)]
        return [tool["function"]["name"] for tool in task.tools] if type(task.tools) is list else []

    def _open(self, files: tuple[Path, ...]) -> ToolSet:
        def refuse(fault: str) -> None:  # Scores without a server's tools would mislead.
            raise UsageError(fault)

        return ToolSet(files, (), refuse, self._module)

    def _find_resets(self, files: tuple[Path, ...]) -> dict[Path, Callable[[], object]]:
        modules = {file: self._module(file) for file in files if not is_mcp_file(file)}
        return {file: getattr(m, _RESET) for file, m in modules.items() if hasattr(m, _RESET)}
