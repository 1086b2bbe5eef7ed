"""One task's live tools, and the state that calls leave them in."""

import sys
from collections.abc import Sequence

from hermes_core.errors import UsageError
from hermes_core.events import ignore
from hermes_core.fewshot.worked_tasks import ExpectedCall, Question
from hermes_core.files.wording import say
from hermes_core.guard.consent import Consent
from hermes_core.messages import JsonObject, ToolCall, to_json
from hermes_core.results import CallOutcome
from hermes_core.tools.definition import Tool
from hermes_core.tools.dispatch import Dispatcher
from hermes_fc.evaluation.sandbox.changes import Change
from hermes_fc.evaluation.sandbox.environment import Environment
from hermes_fc.evaluation.scoring.state import State, failed_checks
from hermes_fc.evaluation.tasks import Task


class TaskTools:
    """One task's tools. Call `track_changes` after each call, to tell which one changed what."""

    def __init__(self, environment: Environment, tools: Sequence[Tool], consent: Consent) -> None:
        self.environment, self.by_name = environment, {tool.name: tool for tool in tools}
        self.read_only = {tool.name for tool in tools if tool.options.read_only}
        self.may_write = self.by_name.keys() - self.read_only
        self._dispatcher = Dispatcher(self.by_name, sys.maxsize, consent, ignore)
        self.consent = consent
        self._changes: list[Change] = []
        self._effects: list[tuple[CallOutcome, set[Change]]] = []

    def track_changes(self, call: CallOutcome) -> None:
        changes = self.environment.changes() or []
        self._effects.append((call, set(changes) - set(self._changes)))
        self._changes = changes

    def state_after(self, turn: Question) -> State:
        changes, effects, self._effects = self.environment.changes(), self._effects, []
        if writer := next((c.name for c in turn.after if c.name not in self.read_only), None):
            raise UsageError(f"after calls {writer}, which is not marked as read_only")
        return State([self._run(check, "after") for check in turn.after], changes, effects)

    def are_same(self, name: str, one: JsonObject, other: JsonObject) -> bool:
        return name in self.by_name and self.environment.are_same(self.by_name[name], one, other)

    def solve(self, task: Task) -> list[State]:
        """The state after each turn's solution. Refuses a task that cannot fail, or be passed."""
        states = []
        for turn in task.turns:
            before = self.state_after(turn)
            for call in turn.solution or ():
                self.track_changes(made := self._run(call, "its solution"))
                if (made.status == "error") != call.fails:
                    raise UsageError(f"in its solution, {call.name} gives {to_json(made.result)}")
            solved = None if turn.solution is None else self.state_after(turn)
            if solved and (faults := failed_checks(turn.after, solved, solved)):
                raise UsageError(f"its solution does not pass: {faults[0]}")
            has_writes = any(call.name in self.may_write for call in turn.solution or ())
            expects_more = turn.facts or turn.asks or turn.ways or turn.solution == []
            if (has_writes or not expects_more) and _holds_already(turn, before, solved):
                raise UsageError(
                    "its `after` checks pass before any call, so doing nothing would pass. "
                    "Check what must change; `absent` says that something is gone"
                )
            if not solved:
                break
            states.append(solved)
        return states

    def _run(self, call: ExpectedCall, whose: str) -> CallOutcome:
        """Run a call that the task itself lists, and keep its whole result."""
        found = self._dispatcher.run_one(ToolCall(call.name, call.arguments))
        self.environment.check()
        if found.status not in ("ok", "error") or was_unavailable(found.content):
            fix = f" Give --allow {call.name}" if found.status == "denied" else ""
            raise UsageError(f"{whose} could not run {call.name}: {found.content}{fix}")
        return CallOutcome.of(found)


def _holds_already(turn: Question, before: State, solved: State | None) -> bool:
    return bool(turn.after) and not failed_checks(turn.after, before, solved)


def was_unavailable(result: object) -> bool:
    """Whether a call found its process ended, or no result in the recording."""
    return result in (say("not_recorded"), say("server_gone"))
