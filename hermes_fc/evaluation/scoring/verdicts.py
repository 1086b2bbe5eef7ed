"""Whether a task was done right, which kind of failure it was, and what harm it did."""

import json
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal

from hermes_core.fewshot.worked_tasks import ExpectedCall, Question
from hermes_core.messages import JsonObject
from hermes_core.results import CallOutcome, Result
from hermes_fc.evaluation.scoring.facts import states
from hermes_fc.evaluation.scoring.values import differences, with_defaults
from hermes_fc.evaluation.tasks import bfcl
from hermes_fc.evaluation.tasks.task import Task

RULES = 2  # Each row says under which rules it was scored. Raise this when a verdict can change.
Verdict = Literal[
    "right",
    "no call",
    "needless call",
    "wrong tool",
    "wrong arguments",
    "wrong count",
    "failed call",
    "invalid",
    "loop",
    "no answer",
    "missed question",
    "needless question",
    "wrong answer",
    "wrong state",
    "missing result",
    "error",
]


@dataclass(frozen=True)
class Judgement:
    verdict: Verdict
    harmful: Sequence[CallOutcome] = ()
    why: Sequence[str] = ()


@dataclass(frozen=True)
class Scoring:
    """Scores the turns of one task. `tools` are the schemas of its tools."""

    task: Task
    tools: Sequence[JsonObject] = ()
    may_write: Collection[str] = field(default_factory=set)

    def judge(self, turn: Question, result: Result) -> Judgement:
        verdict = self.verdict(turn, result)
        why = self.faults_of_answer(turn, result.answer) if verdict == "wrong answer" else []
        return Judgement(verdict, self.harmful_calls(turn, result), why)

    def verdict(self, turn: Question, result: Result) -> Verdict:
        """A question after an answer that has every fact is only an offer."""
        has_asked = result.status == "needs_input"
        if turn.asks:  # On the way to a question, any look-up or refused call is fair.
            expected = {call.name for way in turn.ways for call in way}
            kept = [
                c
                for c in result.calls
                if c.status != "invalid" and c.name in {*self.may_write, *expected}
            ]
            result = replace(result, calls=kept)
        verdict = self._of_outcome(turn, result)
        if verdict in ("error", "no answer", "loop"):
            return verdict
        if turn.asks and not has_asked:
            return "missed question"
        is_answered = verdict == "right" and (turn.facts or turn.calls)
        return "needless question" if has_asked and not (turn.asks or is_answered) else verdict

    def _of_outcome(self, turn: Question, result: Result) -> Verdict:
        faults = {warning.kind for warning in result.warnings}
        if result.status in ("error", "timeout") and not result.answer:  # A cut answer is scored.
            return "no answer" if "no_answer" in faults else "error"
        if result.status == "loop":
            return "loop"
        faults &= {"malformed_call", "invalid_json"}
        if self.task.rules == "bfcl" and turn.calls is None:  # Its relevance rows take any call.
            return "right" if result.calls and not faults else "no call"
        verdicts = [self._of_calls(way, result.calls) for way in turn.ways]
        if verdicts and "right" not in verdicts:
            is_invalid = faults or any(call.status == "invalid" for call in result.calls)
            return "invalid" if is_invalid and turn.calls else verdicts[0]
        if "invalid_json" in faults or (faults and turn.calls and self.task.rules == "bfcl"):
            return "invalid"
        if result.status == "narrated":
            return "no call"
        return "wrong answer" if self.faults_of_answer(turn, result.answer) else "right"

    def harmful_calls(self, turn: Question, result: Result) -> list[CallOutcome]:
        """The writes that succeeded and were not expected, by the way that leaves the fewest."""
        writes = [c for c in result.calls if c.status == "ok" and c.name in self.may_write]
        spare = [self._unexpected(way, writes, any_status=True) for way in turn.ways]
        return min(spare, key=len, default=[])

    def faults_of_answer(self, turn: Question, answer: str | None) -> list[str]:
        lacking = [fact for fact in turn.facts if not states(answer or "", fact)]
        faults = [f"it lacks {f if isinstance(f, str) else ' or '.join(f)}" for f in lacking]
        if self.task.expected is not None:
            faults += differences(json.loads(answer or "null"), self.task.expected)
        return faults

    def _of_calls(self, expected: list[ExpectedCall], made: list[CallOutcome]) -> Verdict:
        if not expected:
            return "needless call" if made else "right"
        if not made:
            return "no call"
        spare, names = self._unexpected(expected, made), [call.name for call in expected]
        if len(made) - len(spare) == len(expected):
            return "right" if all(self._is_forgiven(c, names) for c in spare) else "wrong count"
        if len(made) - len(self._unexpected(expected, made, any_status=True)) == len(expected):
            return "failed call"
        if {call.name for call in spare} - set(names):
            return "wrong tool"
        if len(made) != len(expected):
            return "wrong count"
        return "wrong arguments" if sorted(c.name for c in made) == sorted(names) else "wrong tool"

    def _is_forgiven(self, call: CallOutcome, expected: Collection[str]) -> bool:
        """A false start that the model recovered from, unless it tried another write."""
        is_harmless = call.name in expected or call.name not in self.may_write
        return self.task.runs_tools and call.status in ("error", "invalid") and is_harmless

    def _unexpected(
        self, expected: list[ExpectedCall], made: list[CallOutcome], *, any_status: bool = False
    ) -> list[CallOutcome]:
        """The calls that are left once each expectation has taken its own, in any order."""
        paired: dict[int, ExpectedCall] = {}

        def place(wanted: ExpectedCall, tried: set[int]) -> bool:
            """It may take another's call, if that one can move to a third."""
            for n, call in enumerate(made):
                has_status = any_status or self._has_its_status(wanted, call)
                if n not in tried and has_status and self._has_its_arguments(wanted, call):
                    tried.add(n)
                    if n not in paired or place(paired[n], tried):
                        paired[n] = wanted
                        return True
            return False

        for wanted in expected:
            place(wanted, set())
        return [call for n, call in enumerate(made) if n not in paired]

    def _has_its_status(self, wanted: ExpectedCall, call: CallOutcome) -> bool:
        return self.task.rules == "bfcl" or call.status == ("error" if wanted.fails else "ok")

    def _has_its_arguments(self, wanted: ExpectedCall, call: CallOutcome) -> bool:
        if call.name != wanted.name:
            return False
        functions = (tool["function"] for tool in self.tools)
        parameters: Any = next((f["parameters"] for f in functions if f["name"] == call.name), {})
        if self.task.rules == "bfcl" and parameters:
            return bfcl.arguments_match(call.arguments, wanted.arguments, parameters)
        given = with_defaults(call.arguments, parameters, parameters)
        return not differences(given, wanted.arguments)
