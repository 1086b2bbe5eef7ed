"""Whether a task was done right, and if not, which kind of failure it was."""

import re
from collections.abc import Sequence
from typing import Any, Literal

from hermes_core.results import CallOutcome, Result
from hermes_fc.evaluation import bfcl
from hermes_fc.evaluation.tasks import ExpectedCall, Task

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


def score(task: Task, result: Result) -> Verdict:
    if result.status in ("error", "timeout"):
        return "error"
    if result.status == "loop":
        return "loop"
    faults = {warning.kind for warning in result.warnings} & {"malformed_call", "invalid_json"}
    if task.calls is not None and (verdict := _score_calls(task, result.calls)) != "right":
        is_invalid = faults or any(call.status == "invalid" for call in result.calls)
        return "invalid" if is_invalid and task.calls else verdict
    if "invalid_json" in faults or (faults and task.calls and task.rules == "bfcl"):
        return "invalid"
    if result.status == "narrated":
        return "no call"
    has_facts = all(states(result.answer or "", fact) for fact in task.facts)
    return "right" if has_facts else "wrong answer"


def states(answer: str, fact: str | list[str]) -> bool:
    """Whether the answer holds the fact as whole words, or one of a list of wordings."""
    wordings = [fact] if isinstance(fact, str) else fact
    patterns = []
    for wording in map(_normal, wordings):
        # A figure may touch its unit, as in 23C, but is not found inside 123 or 23.5.
        before = r"(?<![\d.])" if wording[:1].isdigit() else r"(?<!\w)"
        after = r"(?!\.?\d)" if wording[-1:].isdigit() else r"(?!\w)"
        patterns.append(before + re.escape(wording) + after)
    return bool(re.search("|".join(patterns), _normal(answer)))


def _normal(text: str) -> str:
    text = " ".join(text.casefold().replace("\u2019", "'").split())
    text = re.sub(r"(?<=\d),(?=\d{3}\b)", "", text)
    return re.sub(r"(?<=\d)\.\d+", lambda decimals: decimals[0].rstrip("0").rstrip("."), text)


def _score_calls(task: Task, made: Sequence[CallOutcome]) -> Verdict:
    expected = task.calls or []
    if not expected:
        return "needless call" if made else "right"
    if not made:
        return "no call"
    paired = _pair_up(task, expected, made)
    spare = [call for index, call in enumerate(made) if index not in paired]
    if len(paired) == len(expected) and not isinstance(task.tools, list):
        spare = [call for call in spare if call.status == "ok"]  # It recovered from the others.
    if len(paired) == len(expected):
        return "wrong count" if spare else "right"
    if {call.name for call in spare} - {call.name for call in expected}:
        return "wrong tool"
    if len(made) != len(expected):
        return "wrong count"
    same_tools = sorted(c.name for c in made) == sorted(c.name for c in expected)
    return "wrong arguments" if same_tools else "wrong tool"


def _pair_up(task: Task, expected: list[ExpectedCall], made: Sequence[CallOutcome]) -> set[int]:
    """The calls that meet an expectation, each its own, in any order."""
    paired: set[int] = set()
    # The most exacting choose first, so that a loose expectation cannot take their call.
    for wanted in sorted(expected, key=lambda call: -len(call.arguments)):
        free = (index for index in range(len(made)) if index not in paired)
        if (found := next((i for i in free if _meets(task, wanted, made[i])), None)) is not None:
            paired.add(found)
    return paired


def _meets(task: Task, wanted: ExpectedCall, call: CallOutcome) -> bool:
    if call.name != wanted.name:
        return False
    if task.rules == "bfcl" and isinstance(task.tools, list):
        function = next(t["function"] for t in task.tools if t["function"]["name"] == call.name)
        return bfcl.arguments_match(call.arguments, wanted.arguments, function["parameters"])
    return call.status != "invalid" and all(
        name in call.arguments and _folded(call.arguments[name]) == _folded(value)
        for name, value in wanted.arguments.items()
    )


def _folded(value: Any) -> Any:
    if isinstance(value, list):
        return [_folded(item) for item in value]
    if isinstance(value, dict):
        return {key: _folded(item) for key, item in value.items()}
    if isinstance(value, bool):  # In Python, True equals 1.
        return (value,)
    return value.strip().casefold() if isinstance(value, str) else value
