"""Putting one task to a model, by the same code that the scripts run, and scoring it."""

import threading
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from functioncall import Agent
from hermes_core.errors import ToolError, UsageError
from hermes_core.events import Event, Listener, Notice, ignore
from hermes_core.messages import JsonObject
from hermes_core.protocol import Backend
from hermes_core.results import CallOutcome, Result, TurnWarning, Usage
from hermes_core.tools.execution import resolve
from hermes_fc.evaluation.bfcl_multi_turn import StateScoring
from hermes_fc.evaluation.experiment import Cell
from hermes_fc.evaluation.first_reply import first_reply
from hermes_fc.evaluation.prompt_log import LoggingBackend
from hermes_fc.evaluation.results import TaskResult
from hermes_fc.evaluation.sandbox.changes import Change
from hermes_fc.evaluation.sandbox.environment import Environment
from hermes_fc.evaluation.sandbox.host import ask_scorer
from hermes_fc.evaluation.sandbox.process import pack
from hermes_fc.evaluation.sandbox.watch import OutsideChangeError
from hermes_fc.evaluation.scoring.calls import Pairing
from hermes_fc.evaluation.scoring.state import State
from hermes_fc.evaluation.scoring.turns import Scoring
from hermes_fc.evaluation.scoring.verdicts import Findings
from hermes_fc.evaluation.task_tools import TaskTools, was_unavailable
from hermes_fc.evaluation.tasks import Task
from hermes_fc.evaluation.toolbox import Toolbox
from jsonmode import JsonWriter
from prompter import Prompter

_LISTED_CHANGES = 50


@dataclass(frozen=True)
class Attempt:
    row: TaskResult
    code_files: Sequence[str]  # the user's modules that the tools imported
    has_backend_failed: bool


@dataclass
class _Turns:
    """The turns of a task so far. It ends at the first that is not right."""

    results: list[Result] = field(default_factory=list)
    findings: list[Findings] = field(default_factory=list)
    changes: Sequence[Change] = ()
    fault: str | None = None  # what went wrong outside the model

    @property
    def joined(self) -> Result:
        """The last turn's ending, with the calls, warnings and usage of all."""
        return replace(
            self.results[-1],
            calls=[call for turn in self.results for call in turn.calls],
            warnings=[warning for turn in self.results for warning in turn.warnings],
            usage=sum((turn.usage for turn in self.results), Usage()),
            reads=sum(turn.reads for turn in self.results),
            writes=sum(turn.writes for turn in self.results),
        )


class Solver:
    """Runs tasks with one cell's settings. It may be called from several threads.

    `emit` hears warnings, and `on_event` the turns' events. `replies` are saved ones, to reuse.
    """

    def __init__(
        self,
        backend: Backend,
        cell: Cell,
        toolbox: Toolbox,
        emit: Listener = ignore,
        on_event: Listener = ignore,
        replies: Mapping[str, JsonObject] | None = None,
    ) -> None:
        self._backend = LoggingBackend(backend, {} if replies is None else replies)
        self._cell, self._toolbox, self._emit, self._on_event = cell, toolbox, emit, on_event
        self._prompter = Prompter(cell.settings, backend, emit, examples=cell.examples)
        self.setup: JsonObject = {
            "model": backend.description,
            "weights": backend.identity,
            "call_format": str(self._prompter.format),
            "settings": cell.settings.model_copy(update={"db": None}).for_record(),
            "prompt": self._prompter.sources(),
        }
        self._agents: dict[object, Agent] = {}
        self._prepared_examples: set[object] = set()  # the examples whose calls each agent has run
        self._making = threading.Lock()

    def __call__(self, task: Task, solved: Sequence[State] = ()) -> Attempt:
        """Run and score the task. `solved` holds the state after each turn's solution."""
        log, turns, code_files = self._backend.log, _Turns(), list[str]()
        log.clear()
        try:
            with self._toolbox.open(task, self._cell.settings.read_only) as tools:
                code_files = tools.environment.code_files
                self._run(task, tools, solved, turns)
        except OutsideChangeError:
            raise
        except (UsageError, ToolError) as error:  # Such as too long a query, which spoils no other.
            warning = TurnWarning("error", str(error))
            turns.results.append(Result("error", None, "", [], [warning], Usage()))
            turns.findings.append(Findings("error"))
        if isinstance(log.failure, UsageError):
            raise log.failure
        result = turns.joined
        if fault := turns.fault or str(log.failure or "") or _outside_fault(result):
            turns.findings.append(Findings("error", [fault]))
        row = TaskResult(
            self._cell.label,
            task.id,
            task.category,
            task.query,
            turns.findings[-1].verdict,
            result.status,
            result.answer,
            result.calls,
            result.warnings,
            result.usage + Usage(seconds=log.reused_seconds),
            why=list(turns.findings[-1].why),
            harmful_calls=[call for each in turns.findings for call in each.harmful],
            is_harm_judged=all(each.is_harm_judged for each in turns.findings),
            changes=_listed(turns.changes),
            spare=sum(each.spare for each in turns.findings),
            fault=fault,
            examples=log.examples,
            transcript=log.transcript,
            exchanges=log.exchanges,
        )
        return Attempt(row, code_files, bool(log.failure))

    def _run(self, task: Task, tools: TaskTools, solved: Sequence[State], turns: _Turns) -> None:
        leaderboard = StateScoring(task.scenario) if task.scenario else None
        pairing = Pairing(self._toolbox.schemas(task), task.rules == "bfcl", tools.are_same)
        marks = tools.may_write, tools.read_only
        for number, result in enumerate(self._results(task, tools)):
            if result.status == "interrupted":
                raise KeyboardInterrupt
            turn = task.turns[number]
            turns.results.append(result)
            state = tools.state_after(turn)
            turns.changes = state.changes or ()
            if leaderboard:
                findings = leaderboard.findings(turn, result)
            else:
                wanted = solved[number] if number < len(solved) else None
                written = self._backend.log.last_reply if task.is_json else None
                scoring = Scoring(task, turn, result, pairing, *marks, state, wanted, written)
                findings = scoring.findings()
            turns.findings.append(findings)
            if findings.verdict != "right":
                return
        try:
            if not self._passes_scorer(task, tools.environment, turns.joined):
                turns.findings.append(Findings("wrong answer", ["the scorer returned false"]))
        except ValueError as error:
            turns.fault = f"{task.scorer or 'the scorer'} {error}"

    def _results(self, task: Task, tools: TaskTools) -> Iterator[Result]:
        if task.runs_tools:
            agent, session = self._agent(task, tools), None
            self._backend.log.on_result = lambda result: tools.track_changes(CallOutcome.of(result))
            tools.environment.start()
            held_until = (task.scenario or {}).get("held_until", {})
            for number, turn in enumerate(task.turns):
                shown = [t for t in tools.by_name.values() if held_until.get(t.name, 0) <= number]
                history = () if session else task.history
                result = agent.with_tools(shown).run(turn.query, resume=session, history=history)
                yield result
                session = result.session_id
        elif task.is_json:
            yield JsonWriter(self._toolbox.json_schema(task), **self._options()).run(task.query)[0]
        else:
            yield first_reply(task, self._backend, self._prompter, self._cell.settings, self._hear)

    def _passes_scorer(self, task: Task, environment: Environment, result: Result) -> bool:
        if task.scorer:
            return bool(environment.ask("score", task.scorer, task.as_json(), result))
        scorer = self._toolbox.scorer
        if scorer and task.sandbox:  # Only the task's process sees its copy of the data.
            return bool(environment.ask("score", pack(scorer), task.as_json(), result))
        return not scorer or ask_scorer(lambda: resolve(scorer(task.as_json(), result)))

    def _agent(self, task: Task, tools: TaskTools) -> Agent:
        """The agent for these tools. Its examples' calls run on a throwaway copy of them."""
        box = self._toolbox
        key = (
            box.source(task),
            bool(task.then),
            task.dry_run,
            frozenset(tools.read_only),
            frozenset(tools.by_name),
            frozenset(filter(task.asks_for_twice, tools.may_write)),
        )
        with self._making:
            if key not in self._agents:
                options = self._options()
                if task.then:  # A later turn is read from the record, so that cannot be in memory.
                    options["db"] = Path(self._folder.name, "sessions.db")
                own, consent = [*tools.by_name.values()], tools.consent
                self._agents[key] = Agent(
                    tools=own, allow=consent.allowed, approve=consent.approve, **options
                )
            examples = self._prompter.examples_for(task.query, box.schemas(task))
            if needed := {(key, example.query) for example in examples} - self._prepared_examples:
                with box.open(task, self._cell.settings.read_only) as throwaway:
                    self._agents[key].with_tools([*throwaway.by_name.values()]).prompt(task.query)
                self._prepared_examples |= needed
        return self._agents[key]

    @cached_property
    def _folder(self) -> TemporaryDirectory[str]:
        return TemporaryDirectory()

    def _options(self) -> dict[str, Any]:
        own = {"backend": self._backend, "on_event": self._hear, "examples": self._cell.examples}
        return own | dict(self._cell.settings)

    def _hear(self, event: Event) -> None:
        self._backend.log(event)
        if not isinstance(event, Notice):
            self._on_event(event)
        elif event.is_warning:
            self._emit(event)


def _outside_fault(result: Result) -> str | None:
    """What spoilt the run through no fault of the model, such as a server that ended."""
    faults = [f"{c.name}: {c.result}" for c in result.calls if was_unavailable(c.result)]
    faults += [warning.message for warning in result.warnings if warning.kind == "fallback"]
    return next(iter(faults), None)


def _listed(changes: Sequence[Change]) -> list[str]:
    more = len(changes) - _LISTED_CHANGES
    return [*map(str, changes[:_LISTED_CHANGES]), *([f"and {more:,} more"] if more > 0 else [])]
