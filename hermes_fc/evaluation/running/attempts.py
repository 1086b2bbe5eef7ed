"""Putting one task to a model, by the same code that the scripts run, and scoring it."""

import sys
import threading
from collections.abc import Collection, Iterator, Mapping
from contextlib import nullcontext
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from functioncall import Agent
from hermes_core.errors import UsageError
from hermes_core.events import Event, Listener, Notice, ignore
from hermes_core.fewshot.worked_tasks import StateCheck
from hermes_core.files.wording import say
from hermes_core.messages import JsonObject, ToolCall
from hermes_core.protocol import Backend
from hermes_core.results import CallOutcome, Result, TurnWarning, Usage
from hermes_core.tools.definition import Tool
from hermes_core.tools.dispatch import Dispatcher
from hermes_core.tools.event_loop import resolve
from hermes_fc.evaluation.experiment import Cell
from hermes_fc.evaluation.running.environments import Environment
from hermes_fc.evaluation.running.first_reply import first_reply
from hermes_fc.evaluation.running.toolbox import Scorer, Toolbox
from hermes_fc.evaluation.running.tracing import TracingBackend
from hermes_fc.evaluation.scoring.bfcl_state import StateScoring
from hermes_fc.evaluation.scoring.verdicts import RULES, Scoring, Verdict
from hermes_fc.evaluation.tasks.task import Task
from jsonmode import JsonWriter
from prompter import Prompter


@dataclass
class _Run:
    """What is known so far of one task's run."""

    results: list[Result] = field(default_factory=list)
    verdict: Verdict = "right"
    harmful: list[CallOutcome] = field(default_factory=list)
    spare: int = 0
    why: list[str] = field(default_factory=list)
    fault: str | None = None  # what went wrong outside the model


class Attempts:
    """Runs tasks with one cell's settings. It may be called from several threads.

    `emit` hears the notices, and `watch` all else. `replies` are those that may be reused.
    """

    def __init__(
        self,
        backend: Backend,
        cell: Cell,
        toolbox: Toolbox,
        emit: Listener = ignore,
        watch: Listener = ignore,
        replies: Mapping[str, JsonObject] | None = None,
    ) -> None:
        self._tracer = TracingBackend(backend, {} if replies is None else replies)
        self._cell, self._toolbox, self._emit, self._watch = cell, toolbox, emit, watch
        self.prompter = Prompter(cell.settings, backend, emit, examples=cell.examples)
        self._agents: dict[object, Agent] = {}
        self._making = threading.Lock()

    def __call__(self, task: Task) -> JsonObject:
        """The task's row of results."""
        trace, run = self._tracer.trace, _Run()
        trace.clear()
        try:
            with (
                self._toolbox.environments(task).fresh()
                if task.runs_tools
                else nullcontext() as tools
            ):
                self._run(task, tools, run)
        except UsageError as error:  # Such as a query that is too long, which spoils no other.
            warning = TurnWarning("error", str(error))
            run.results.append(Result("error", None, "", [], [warning], Usage()))
            run.verdict = "error"
        if isinstance(trace.failure, UsageError):
            raise trace.failure
        result = _joined(run.results)
        fault = run.fault or (str(trace.failure) if trace.failure else _outside_fault(result))
        outcome = asdict(result)
        del outcome["session_id"]
        outcome["usage"]["seconds"] += trace.reused_seconds
        return {
            "task": task.id,
            "verdict": "error" if fault else run.verdict,
            "harmful": list(map(asdict, run.harmful)),
            "spare": run.spare,
            "rules": RULES,
            "fault": fault,
            **outcome,
            "why": [fault] if fault else run.why,
            "transcript": trace.transcript,
            "examples": trace.examples,
            "exchanges": trace.exchanges,
            "backend_failed": bool(trace.failure),
        }

    def _run(self, task: Task, environment: Environment | None, run: _Run) -> None:
        box, settings = self._toolbox, self._cell.settings
        tools = box.tools_for(task, environment, settings.read_only) if environment else []
        may_write = {tool.name for tool in tools if not tool.options.read_only}
        scoring = (
            StateScoring(task.scenario)
            if task.scenario
            else Scoring(task, box.schemas(task), may_write, {t.name for t in tools} - may_write)
        )
        for turn, result in zip(task.turns, self._turns(task, tools), strict=True):
            if result.status == "interrupted":
                raise KeyboardInterrupt
            if environment:
                written = () if task.dry_run else may_write
                environment.is_spent |= any(_spoils_its_tools(c, written) for c in result.calls)
            run.results.append(result)
            state = [self._look_up(check, tools) for check in turn.after]
            judged = scoring.judge(turn, result, state)
            run.spare += judged.spare
            run.harmful += judged.harmful
            run.verdict, run.why = judged.verdict, list(judged.why)
            if run.verdict != "right":
                return
        if scorer := box.scorer(task, environment):
            _apply_scorer(scorer, task, run)

    def _look_up(self, check: StateCheck, tools: list[Tool]) -> CallOutcome:
        """Run one of a task's `after` calls. Its result is never cut."""
        readers = {tool.name: tool for tool in tools if tool.options.read_only}
        if check.name not in readers:
            raise UsageError(f"after calls {check.name}, which is not marked as read_only")
        dispatcher = Dispatcher(readers, sys.maxsize, self._toolbox.may_run, ignore)
        found = dispatcher.run_one(ToolCall(check.name, check.arguments))
        if found.status not in ("ok", "error"):
            raise UsageError(f"after could not run {check.name}: {found.content}")
        return CallOutcome.of(found)

    def _turns(self, task: Task, tools: list[Tool]) -> Iterator[Result]:
        if task.runs_tools:
            session, held_until = None, (task.scenario or {}).get("held_until", {})
            for number, turn in enumerate(task.turns):
                shown = [tool for tool in tools if held_until.get(tool.name, 0) <= number]
                agent = self._agent(task, shown).with_tools(tools)
                history = () if session else task.history
                yield (result := agent.run(turn.query, resume=session, history=history))
                session = result.session_id
        elif task.is_json:
            yield JsonWriter(self._toolbox.json_schema(task), **self._options()).run(task.query)[0]
        else:
            yield first_reply(task, self._tracer, self.prompter, self._cell.settings, self._hear)

    def _agent(self, task: Task, tools: list[Tool]) -> Agent:
        options = self._options()
        key = task.tool_files, bool(task.then), *((t.name, t.options.read_only) for t in tools)
        with self._making:
            if key not in self._agents:
                if task.then:  # A later turn is read from the record, so that cannot be in memory.
                    options["db"] = Path(self._folder.name, "sessions.db")
                self._agents[key] = Agent(tools=tools, approve=self._toolbox.may_run, **options)
                self._agents[key].prompt(task.query)  # This makes the examples, once.
        return self._agents[key]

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


def _apply_scorer(scorer: Scorer, task: Task, run: _Run) -> None:
    name = task.scorer or "the scorer"
    try:
        passes = resolve(scorer(task.model_dump(mode="json", by_alias=True), _joined(run.results)))
    except Exception as error:
        run.fault = f"{name} raised {error!r}"
        return
    if isinstance(passes, tuple | dict | str):  # (False, "why") would count as true.
        run.fault = f"{name} must return true or false, not {passes!r}"
    elif not passes:
        run.verdict, run.why = "wrong answer", ["the scorer refuses it"]


def _spoils_its_tools(call: CallOutcome, may_write: Collection[str]) -> bool:
    has_run = call.status not in ("invalid", "denied")
    return (
        (has_run and call.name in may_write)
        or call.status == "timeout"
        or call.result == say("server_gone")
    )


def _joined(turns: list[Result]) -> Result:
    """The last turn's ending, with the calls, warnings and usage of all."""
    return replace(
        turns[-1],
        calls=[call for turn in turns for call in turn.calls],
        warnings=[warning for turn in turns for warning in turn.warnings],
        usage=sum((turn.usage for turn in turns), Usage()),
    )


def _outside_fault(result: Result) -> str | None:
    """Why the run says nothing of the model, if it does not."""
    excuses = say("not_recorded"), say("server_gone")
    faults = [f"{call.name}: {call.result}" for call in result.calls if call.result in excuses]
    faults += [warning.message for warning in result.warnings if warning.kind == "fallback"]
    return next(iter(faults), None)


def hindered_call(row: JsonObject) -> JsonObject | None:
    """One that was stopped by an approval or a time limit."""
    return next((call for call in row["calls"] if call["status"] in ("denied", "timeout")), None)


def is_settled(row: JsonObject) -> bool:
    """Whether the row tells of the model alone. A tool's error may have been a passing one."""
    has_failed = any(warning["kind"] in ("error", "timeout") for warning in row["warnings"])
    has_an_error = row["verdict"] != "right" and any(c["status"] == "error" for c in row["calls"])
    return not (row["fault"] or has_failed or has_an_error or hindered_call(row))
