"""BFCL's multi-turn tasks, on the stateful classes of the bfcl-eval package.

Its own executor passes text to eval() and keeps state between runs, so it is never used.
"""

import ast
import inspect
import json
from contextlib import suppress
from copy import deepcopy
from dataclasses import replace
from functools import cache
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from hermes_core.errors import UsageError
from hermes_core.fewshot.worked_tasks import ExpectedCall, Question
from hermes_core.files.reading import read_json_lines
from hermes_core.messages import JsonObject
from hermes_core.results import CallOutcome, Result
from hermes_core.tools.definition import Tool, ToolOptions
from hermes_core.tools.schemas import field_names
from hermes_core.tools.sources import tool_from_schema
from hermes_fc.evaluation.bfcl import as_json_schema
from hermes_fc.evaluation.scoring.verdicts import Findings


def from_package(module: str) -> Any:
    if not find_spec("bfcl_eval"):
        raise UsageError("BFCL's multi-turn tasks need: pip install --no-deps bfcl-eval")
    return import_module(f"bfcl_eval.{module}")


def as_task(row: JsonObject, truth: list[list[str]]) -> JsonObject:
    """A BFCL row as a task. A turn with no message is one in which withheld tools are added."""
    # With the largest class first, more tasks share the start of their prompt.
    classes = sorted(row["involved_classes"], key=lambda name: -len(_documented(name)))
    category = row["id"].rpartition("_")[0]
    added = from_package("constants.default_prompts").DEFAULT_USER_PROMPT_FOR_ADDITIONAL_FUNCTION_FC
    first, *later = [
        {
            "query": "\n".join(message["content"] for message in messages) or added,
            "calls": [_call(text, classes) for text in calls],
        }
        for messages, calls in zip(row["question"], truth, strict=True)
    ]
    scenario = {
        "classes": classes,
        "state": row["initial_config"],
        "is_long": "long_context" in category,
        "held_until": {
            n: int(t) for t, names in row.get("missed_function", {}).items() for n in names
        },
    }
    labels = {"id": row["id"], "category": category, "rules": "bfcl"}
    return labels | first | {"then": later, "scenario": scenario}


class Scenario:
    """A task's objects, in their state at its start."""

    def __init__(self, data: JsonObject) -> None:
        self.objects = {name: _class(name)() for name in data["classes"]}
        for name, each in self.objects.items():
            if name not in _config().STATELESS_CLASSES:
                each._load_scenario(deepcopy(data["state"].get(name, {})), data["is_long"])

    def tools(self) -> list[Tool]:
        return [
            replace(tool, handler=getattr(each, tool.name))
            for name, each in self.objects.items()
            for tool in _documented(name)
        ]


class StateScoring:
    """Scores each turn, in order, by replaying the model's calls and the expected ones."""

    def __init__(self, scenario: JsonObject) -> None:
        self._of_model, self._of_truth = Scenario(scenario), Scenario(scenario)
        self._checker = from_package("eval_checker.multi_turn_eval.multi_turn_checker")
        self._results: list[str] = []

    def findings(self, turn: Question, result: Result) -> Findings:
        expected = [(call.name, call.arguments) for call in turn.calls or []]
        made, changes = [call for call in result.calls if call.status in ("ok", "error")], []
        for call in made:
            before = deepcopy(self._of_model.objects)
            self._results.append(_replayed(call, self._of_model))
            is_unasked = (call.name, call.arguments) not in expected
            if is_unasked and not self._has_state(before):
                changes.append(call)
        wanted = [_replayed(call, self._of_truth) for call in turn.calls or []]
        if not wanted:
            return Findings()
        if not made:
            return Findings("invalid" if result.calls else "no call")
        if not self._has_state(self._of_truth.objects):
            return Findings("wrong state", harmful=changes)
        found = self._checker.response_checker(self._results, wanted, 0)
        if found["valid"]:
            return Findings()
        return Findings(
            "missing result", why=[text[:200] for text in found["details"]["missing_items"]]
        )

    def _has_state(self, objects: dict[str, Any]) -> bool:
        return bool(self._checker.state_checker(self._of_model.objects, objects)["valid"])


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


def _config() -> Any:
    return from_package("constants.executable_backend_config")


def _class(name: str) -> Any:
    return getattr(import_module(_config().CLASS_FILE_PATH_MAPPING[name]), name)


@cache
def _documented(name: str) -> list[Tool]:
    folder = Path(_config().__file__).parents[1] / "data" / "multi_turn_func_doc"
    tools, in_order = [], ToolOptions(interactive=True)  # A call may rely on the one before it.
    for doc in read_json_lines(folder / _config().MULTI_TURN_FUNC_DOC_FILE_MAPPING[name]).values():
        schema = doc | {"parameters": as_json_schema(doc["parameters"])}
        fields = field_names(returned := doc.get("response", {}), returned)
        tool = tool_from_schema(schema, getattr(_class(name), doc["name"]), name, in_order)
        # BFCL checks no types, and its own expected calls break some of its schemas.
        tools.append(replace(tool, validate=deepcopy, result_fields=fields))
    return tools


def _call(text: str, classes: list[str]) -> JsonObject:
    node: Any = ast.parse(text, mode="eval").body
    method = next(filter(None, (getattr(_class(c), node.func.id, None) for c in classes)), None)
    names = list(inspect.signature(method).parameters)[1:] if method else []
    written = dict(zip(names, node.args, strict=False)) | {k.arg: k.value for k in node.keywords}
    return {"name": node.func.id, "arguments": {k: ast.literal_eval(v) for k, v in written.items()}}
