"""Putting one task to a model, by the same code that the scripts run, and scoring it."""

import threading
from collections.abc import Iterator
from dataclasses import asdict, replace
from functools import cache, cached_property
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from functioncall import Agent
from hermes_core.errors import UsageError
from hermes_core.events import Event, Listener, Notice, ignore
from hermes_core.files.wording import say
from hermes_core.messages import JsonObject
from hermes_core.protocol import Backend
from hermes_core.results import Result, TurnWarning, Usage
from hermes_core.tools.event_loop import resolve
from hermes_fc.evaluation.experiment import Cell
from hermes_fc.evaluation.running.first_reply import first_reply
from hermes_fc.evaluation.running.toolbox import Toolbox
from hermes_fc.evaluation.running.tracing import TracingBackend
from hermes_fc.evaluation.scoring.verdicts import Verdict, faults_of_answer, score
from hermes_fc.evaluation.tasks.task import Task
from jsonmode import JsonWriter
from prompter import Prompter


class Attempts:
    """Runs tasks with one cell's settings. It may be called from several threads.

    `emit` hears the notices, and `watch` all else.
    """

    def __init__(
        self,
        backend: Backend,
        cell: Cell,
        toolbox: Toolbox,
        emit: Listener = ignore,
        watch: Listener = ignore,
    ) -> None:
        self._tracer, self._cell, self._toolbox = TracingBackend(backend), cell, toolbox
        self._emit, self._watch = emit, watch
        self.prompter = Prompter(cell.settings, backend, emit, examples=cell.examples)
        self._agent, self._making = cache(self._make_agent), threading.Lock()

    def __call__(self, task: Task) -> JsonObject:
        """The task's row of results."""
        trace, results, why = self._tracer.trace, [], list[str]()
        trace.clear()
        verdict: Verdict = "right"
        try:
            for turn, result in zip(task.turns, self._turns(task), strict=True):
                if result.status == "interrupted":
                    raise KeyboardInterrupt
                results.append(result)
                tools = trace.first_request.tools if trace.first_request else ()
                if (verdict := score(task, result, tools, turn)) != "right":
                    if verdict == "wrong answer":
                        why = faults_of_answer(task, turn, result.answer)
                    break
            if verdict == "right" and task.scorer and not self._passes(task, _joined(results)):
                verdict, why = "wrong answer", ["the scorer refuses it"]
        except UsageError as error:  # Such as a query that is too long, which spoils no other.
            failure = Result("error", None, "", [], [TurnWarning("error", str(error))], Usage())
            verdict, results = "error", [*results, failure]
        outcome = asdict(_joined(results))
        del outcome["session_id"]
        evidence = {"why": why, "examples": trace.examples, "exchanges": trace.exchanges}
        row = {"task": task.id, "verdict": verdict, **outcome, "transcript": trace.transcript}
        return row | evidence | {"backend_failed": trace.has_failed}

    def _turns(self, task: Task) -> Iterator[Result]:
        if (schema := task.json_schema) is not None:
            given = self._toolbox.schema(schema) if isinstance(schema, str) else schema
            yield JsonWriter(given, **self._options()).run(task.query)[0]
        elif not task.tool_files:
            yield first_reply(task, self._tracer, self.prompter, self._cell.settings, self._hear)
        else:
            with self._making:
                agent = self._agent(task.tool_files, bool(task.then))
                agent.prompt(task.query)  # Examples that are tasks run before the reset.
            self._toolbox.reset(task)
            session = None
            for turn in task.turns:
                yield (result := agent.run(turn.query, resume=session))
                session = result.session_id

    def _make_agent(self, files: tuple[Path, ...], has_many_turns: bool) -> Agent:
        box, options = self._toolbox, self._options()
        if has_many_turns:  # A later turn is read from the record, so that cannot be in memory.
            options["db"] = Path(self._folder.name, "sessions.db")
        return Agent(tools=box.tools(files), approve=box.may_run, **options)

    @cached_property
    def _folder(self) -> TemporaryDirectory[str]:
        return TemporaryDirectory()

    def _options(self) -> dict[str, Any]:
        own = {"backend": self._tracer, "on_event": self._hear, "examples": self._cell.examples}
        return own | dict(self._cell.settings)

    def _hear(self, event: Event) -> None:
        self._tracer.trace(event)
        if not isinstance(event, Notice):
            self._watch(event)
        elif event.is_warning:
            self._emit(event)

    def _passes(self, task: Task, result: Result) -> bool:
        assert task.scorer
        try:
            described = task.model_dump(mode="json", by_alias=True)
            passes = resolve(self._toolbox.scorer(task.scorer)(described, result))
        except Exception as error:
            raise UsageError(f"{task.scorer} raised {error!r}") from error
        if isinstance(passes, tuple | dict | str):  # (False, "why") would count as true.
            raise UsageError(f"{task.scorer} must return true or false, not {passes!r}")
        return bool(passes)


def _joined(turns: list[Result]) -> Result:
    """The last turn's ending, with the calls, warnings and usage of all."""
    return replace(
        turns[-1],
        calls=[call for turn in turns for call in turn.calls],
        warnings=[warning for turn in turns for warning in turn.warnings],
        usage=sum((turn.usage for turn in turns), Usage()),
    )


def hindered_call(row: JsonObject) -> JsonObject | None:
    """One whose result tells of an approval, a time limit, a server or a recording."""
    excuses = say("not_recorded"), say("server_gone")
    for call in row["calls"]:
        has_an_excuse = any(excuse in str(call["result"]) for excuse in excuses)
        if has_an_excuse or call["status"] in ("denied", "timeout"):
            return dict(call)
    return None


def is_settled(row: JsonObject) -> bool:
    """Whether the row tells of the model alone."""
    has_failed = any(warning["kind"] in ("error", "timeout") for warning in row["warnings"])
    return not (has_failed or hindered_call(row))
