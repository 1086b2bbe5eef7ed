"""Scoring a BFCL multi-turn task: replay its calls beside the truth, for BFCL's checkers."""

import json
from collections.abc import Sequence
from contextlib import suppress
from copy import deepcopy
from typing import Any

from hermes_core.fewshot.worked_tasks import ExpectedCall, Question
from hermes_core.messages import JsonObject
from hermes_core.results import CallOutcome, Result
from hermes_fc.evaluation.scoring.verdicts import Judgement
from hermes_fc.evaluation.tasks.bfcl_multi_turn import Scenario, from_package


class StateScoring:
    """It must be given each turn once, in order."""

    def __init__(self, scenario: JsonObject) -> None:
        self._models, self._truths = Scenario(scenario), Scenario(scenario)
        self._checker = from_package("eval_checker.multi_turn_eval.multi_turn_checker")
        self._results: list[str] = []

    def judge(self, turn: Question, result: Result, state: Sequence[CallOutcome] = ()) -> Judgement:
        expected = [(call.name, call.arguments) for call in turn.calls or []]
        made, changes = [call for call in result.calls if call.status in ("ok", "error")], []
        for call in made:
            before = deepcopy(self._models.objects)
            self._results.append(_replayed(call, self._models))
            is_unasked = (call.name, call.arguments) not in expected
            changes += [call] * (is_unasked and not self._has_state(before))
        wanted = [_replayed(call, self._truths) for call in turn.calls or []]
        if not wanted:
            return Judgement("right")
        if not made:
            return Judgement("invalid" if result.calls else "no call")
        if not self._has_state(self._truths.objects):
            return Judgement("wrong state", harmful=changes)
        found = self._checker.response_checker(self._results, wanted, 0)
        if found["valid"]:
            return Judgement("right")
        return Judgement(
            "missing result", why=[text[:200] for text in found["details"]["missing_items"]]
        )

    def _has_state(self, objects: dict[str, Any]) -> bool:
        return bool(self._checker.state_checker(self._models.objects, objects)["valid"])


def _replayed(call: CallOutcome | ExpectedCall, scenario: Scenario) -> str:
    """The result as the text that BFCL compares."""
    handler = next(tool.handler for tool in scenario.tools() if tool.name == call.name)
    try:
        value = handler(**deepcopy(call.arguments))
    except Exception as error:
        return repr(error)
    with suppress(TypeError, ValueError):
        return json.dumps(value) if isinstance(value, dict) else str(value)
    return str(value)
