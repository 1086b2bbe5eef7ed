"""Whether a task was done right, and if not, which kind of failure it was."""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from hermes_core.errors import UsageError
from hermes_core.fewshot.worked_tasks import ExpectedCall, Question
from hermes_core.files.reading import import_file, split_model_name
from hermes_core.messages import JsonObject
from hermes_core.results import CallOutcome, Result
from hermes_fc.evaluation.scoring.facts import differences, states
from hermes_fc.evaluation.tasks import bfcl
from hermes_fc.evaluation.tasks.task import Task

Verdict = Literal[
    "right",
    "no call",
    "needless call",
    "wrong tool",
    "wrong arguments",
    "wrong count",
    "invalid",
    "loop",
    "wrong answer",
    "error",
]
Scorer = Callable[[JsonObject, Result], object]


def score(
    task: Task, result: Result, tools: Sequence[JsonObject] = (), turn: Question | None = None
) -> Verdict:
    """`tools` are the schemas that the model saw. `turn` is one that follows the task's first."""
    turn = turn or task
    if result.status in ("error", "timeout") and not result.answer:  # A cut answer is scored.
        return "error"
    if result.status == "loop":
        return "loop"
    faults = {warning.kind for warning in result.warnings} & {"malformed_call", "invalid_json"}
    if task.rules == "bfcl" and turn.calls is None:  # Its relevance rows take any call.
        return "right" if result.calls and not faults else "no call"
    calls = _Calls(task, result.calls, task.tools if isinstance(task.tools, list) else tools)
    verdicts = [calls.score(way) for way in (turn.calls, *turn.other_calls) if way is not None]
    if verdicts and "right" not in verdicts:
        is_invalid = faults or any(call.status == "invalid" for call in result.calls)
        return "invalid" if is_invalid and turn.calls else verdicts[0]
    if "invalid_json" in faults or (faults and turn.calls and task.rules == "bfcl"):
        return "invalid"
    if result.status == "narrated":
        return "no call"
    return "wrong answer" if faults_of_answer(task, turn, result.answer) else "right"


def faults_of_answer(task: Task, turn: Question, answer: str | None) -> list[str]:
    lacking = [fact for fact in turn.facts if not states(answer or "", fact)]
    faults = [
        f"it lacks {fact if isinstance(fact, str) else ' or '.join(fact)}" for fact in lacking
    ]
    if task.expected is not None:
        faults += differences(json.loads(answer or "null"), task.expected)
    return faults


def read_scorer(source: str) -> Scorer:
    """FILE.py:function, or a file whose function is called score."""
    file, name = split_model_name(source)
    scorer: Scorer | None = getattr(import_file(Path(file)), name or "score", None)
    if not callable(scorer):
        raise UsageError(f"{file} has no function {name or 'score'}(task, result)")
    return scorer


@dataclass(frozen=True)
class _Calls:
    task: Task
    made: Sequence[CallOutcome]
    tools: Sequence[JsonObject]

    def score(self, expected: list[ExpectedCall]) -> Verdict:
        made = self.made
        if not expected:
            return "needless call" if made else "right"
        if not made:
            return "no call"
        paired = self._pair_up(expected)
        spare = [call for index, call in enumerate(made) if index not in paired]
        if len(paired) == len(expected) and not isinstance(self.task.tools, list):
            spare = [call for call in spare if call.status == "ok"]  # It recovered from the others.
        if len(paired) == len(expected):
            return "wrong count" if spare else "right"
        if {call.name for call in spare} - {call.name for call in expected}:
            return "wrong tool"
        if len(made) != len(expected):
            return "wrong count"
        same_tools = sorted(c.name for c in made) == sorted(c.name for c in expected)
        return "wrong arguments" if same_tools else "wrong tool"

    def _pair_up(self, expected: list[ExpectedCall]) -> set[int]:
        """The calls that meet an expectation, each its own, in any order."""
        sound_first = sorted(range(len(self.made)), key=lambda n: self.made[n].status != "ok")
        paired: dict[int, ExpectedCall] = {}

        def place(wanted: ExpectedCall, tried: set[int]) -> bool:
            """It may take another's call, if that one can move to a third."""
            for n in sound_first:
                if n not in tried and self._meets(wanted, self.made[n]):
                    tried.add(n)
                    if n not in paired or place(paired[n], tried):
                        paired[n] = wanted
                        return True
            return False

        for wanted in expected:
            place(wanted, set())
        return set(paired)

    def _meets(self, wanted: ExpectedCall, call: CallOutcome) -> bool:
        if call.name != wanted.name:
            return False
        functions = (tool["function"] for tool in self.tools)
        parameters: Any = next((f["parameters"] for f in functions if f["name"] == call.name), {})
        if self.task.rules == "bfcl" and parameters:
            return bfcl.arguments_match(call.arguments, wanted.arguments, parameters)
        described = parameters.get("properties", {}).items()
        defaults = {name: each.get("default") for name, each in described if isinstance(each, dict)}
        given = defaults | call.arguments
        return call.status != "invalid" and not differences(given, wanted.arguments)
