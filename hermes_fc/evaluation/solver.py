"""Putting one task to a model, by the same code that the scripts run, and scoring it."""

import sys
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from functioncall import Agent
from hermes_core.errors import ToolError, UsageError
from hermes_core.events import Event, Listener, Notice, ignore
from hermes_core.fewshot.worked_tasks import StateCheck
from hermes_core.files.wording import say
from hermes_core.messages import JsonObject, ToolCall
from hermes_core.protocol import Backend
from hermes_core.results import CallOutcome, Result, TurnWarning, Usage
from hermes_core.tools.definition import Tool
from hermes_core.tools.dispatch import Dispatcher
from hermes_core.tools.execution import resolve
from hermes_fc.evaluation.bfcl_multi_turn import StateScoring
from hermes_fc.evaluation.environment import Environment
from hermes_fc.evaluation.experiment import Cell
from hermes_fc.evaluation.first_reply import first_reply
from hermes_fc.evaluation.results import TaskResult
from hermes_fc.evaluation.scoring import Judgement, Scoring
from hermes_fc.evaluation.tasks import Task
from hermes_fc.evaluation.tool_host import ask_scorer
from hermes_fc.evaluation.toolbox import Toolbox
from hermes_fc.evaluation.tracing import TracingBackend
from jsonmode import JsonWriter
from prompter import Prompter


@dataclass(frozen=True)
class Attempt:
    row: TaskResult
    code_files: Sequence[str]  # the user's modules that the tools imported
    has_backend_failed: bool


@dataclass
class _Turns:
    """The turns of a task so far. It ends at the first that is not right."""

    results: list[Result] = field(default_factory=list)
    judgements: list[Judgement] = field(default_factory=list)
    fault: str | None = None  # what went wrong outside the model

    @property
    def joined(self) -> Result:
        """The last turn's ending, with the calls, warnings and usage of all."""
        return replace(
            self.results[-1],
            calls=[call for turn in self.results for call in turn.calls],
            warnings=[warning for turn in self.results for warning in turn.warnings],
            usage=sum((turn.usage for turn in self.results), Usage()),
        )


class Solver:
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
        self._prompter = Prompter(cell.settings, backend, emit, examples=cell.examples)
        self.setup: JsonObject = {
            "model": backend.description,
            "weights": backend.identity,
            "call_format": str(self._prompter.format),
            "settings": cell.settings.for_record(),
            "prompt": self._prompter.sources(),
        }
        self._agents: dict[object, tuple[Agent, Environment]] = {}
        self._worked_out: set[object] = set()  # the examples whose calls each agent has run
        self._making = threading.Lock()

    def __call__(self, task: Task) -> Attempt:
        trace, turns, environment = self._tracer.trace, _Turns(), self._toolbox.environment(task)
        trace.clear()
        try:
            with environment:
                self._run(task, environment, turns)
        except (UsageError, ToolError) as error:  # Such as too long a query, which spoils no other.
            warning = TurnWarning("error", str(error))
            turns.results.append(Result("error", None, "", [], [warning], Usage()))
            turns.judgements.append(Judgement("error"))
        if isinstance(trace.failure, UsageError):
            raise trace.failure
        result, last = turns.joined, turns.judgements[-1]
        fault = turns.fault or (str(trace.failure) if trace.failure else _outside_fault(result))
        row = TaskResult(
            self._cell.label,
            task.id,
            task.category,
            task.query,
            "error" if fault else last.verdict,
            result.status,
            result.answer,
            result.calls,
            result.warnings,
            result.usage + Usage(seconds=trace.reused_seconds),
            why=[fault] if fault else list(last.why),
            harmful_calls=[call for each in turns.judgements for call in each.harmful],
            spare=sum(each.spare for each in turns.judgements),
            fault=fault,
            examples=trace.examples,
            transcript=trace.transcript,
            exchanges=trace.exchanges,
        )
        return Attempt(row, environment.code_files, bool(trace.failure))

    def _run(self, task: Task, environment: Environment, turns: _Turns) -> None:
        tools = self._toolbox.tools_for(task, environment, self._cell.settings.read_only)
        readers = {tool.name: tool for tool in tools if tool.options.read_only}
        writers = {tool.name for tool in tools} - readers.keys()
        scoring = (
            StateScoring(task.scenario)
            if task.scenario
            else Scoring(task, self._toolbox.schemas(task), writers, readers.keys())
        )
        for turn, result in zip(task.turns, self._results(task, environment, tools), strict=True):
            if result.status == "interrupted":
                raise KeyboardInterrupt
            turns.results.append(result)
            state = [self._look_up(check, readers) for check in turn.after]
            judgement = scoring.judge(turn, result, state)
            is_edited = any(w.kind in ("removed_value", "repeated_item") for w in result.warnings)
            if task.is_json and judgement.verdict == "wrong answer" and not is_edited:
                # A Pydantic model may give a field another name than the one that it asks for.
                written = replace(result, answer=self._tracer.trace.last_reply)
                with suppress(ValueError):  # It had text around its JSON.
                    if scoring.judge(turn, written).verdict == "right":
                        judgement = Judgement("right")
            turns.judgements.append(judgement)
            if judgement.verdict != "right":
                return
        try:
            if not self._passes_scorer(task, environment, turns.joined):
                turns.judgements.append(Judgement("wrong answer", why=["the scorer refuses it"]))
        except ValueError as error:
            turns.fault = f"{task.scorer or 'the scorer'} {error}"

    def _results(self, task: Task, environment: Environment, tools: list[Tool]) -> Iterator[Result]:
        if task.runs_tools:
            agent, session = self._agent(task, tools), None
            environment.start()
            held_until = (task.scenario or {}).get("held_until", {})
            for number, turn in enumerate(task.turns):
                shown = [tool for tool in tools if held_until.get(tool.name, 0) <= number]
                history = () if session else task.history
                result = agent.with_tools(shown).run(turn.query, resume=session, history=history)
                yield result
                session = result.session_id
        elif task.is_json:
            yield JsonWriter(self._toolbox.json_schema(task), **self._options()).run(task.query)[0]
        else:
            yield first_reply(task, self._tracer, self._prompter, self._cell.settings, self._hear)

    def _look_up(self, check: StateCheck, readers: dict[str, Tool]) -> CallOutcome:
        """Run one of a task's `after` calls. Its result is never cut."""
        if check.name not in readers:
            raise UsageError(f"after calls {check.name}, which is not marked as read_only")
        dispatcher = Dispatcher(readers, sys.maxsize, self._toolbox.may_run, ignore)
        found = dispatcher.run_one(ToolCall(check.name, check.arguments))
        if found.status not in ("ok", "error") or _was_unavailable(found.content):
            raise UsageError(f"after could not run {check.name}: {found.content}")
        return CallOutcome.of(found)

    def _passes_scorer(self, task: Task, environment: Environment, result: Result) -> bool:
        if task.scorer:
            return bool(environment.ask("score", task.scorer, task.as_json(), result))
        scorer = self._toolbox.scorer
        return not scorer or ask_scorer(lambda: resolve(scorer(task.as_json(), result)))

    def _agent(self, task: Task, tools: list[Tool]) -> Agent:
        """The agent for these tools. It runs its examples' calls on tools that no task has."""
        box, settings = self._toolbox, self._cell.settings
        marks = frozenset((tool.name, tool.options.read_only) for tool in tools)
        key = task.tool_files, bool(task.then), marks
        with self._making:
            if key not in self._agents:
                options, environment = self._options(), box.environment(task)
                if task.then:  # A later turn is read from the record, so that cannot be in memory.
                    options["db"] = Path(self._folder.name, "sessions.db")
                own = box.tools_for(task, environment, settings.read_only)
                self._agents[key] = Agent(tools=own, approve=box.may_run, **options), environment
            agent, environment = self._agents[key]
            examples = self._prompter.examples_for(task.query, box.schemas(task))
            if needed := {(key, example.query) for example in examples} - self._worked_out:
                with environment:
                    agent.prompt(task.query)
                self._worked_out |= needed
        return agent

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


def _outside_fault(result: Result) -> str | None:
    """Why the run says nothing of the model, if it does not."""
    faults = [f"{c.name}: {c.result}" for c in result.calls if _was_unavailable(c.result)]
    faults += [warning.message for warning in result.warnings if warning.kind == "fallback"]
    return next(iter(faults), None)


def _was_unavailable(result: Any) -> bool:
    """Whether a call found its process ended, or no result in the recording."""
    return result in (say("not_recorded"), say("server_gone"))
