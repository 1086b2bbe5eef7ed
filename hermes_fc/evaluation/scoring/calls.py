"""Pairing the calls that a run made with those that its task expects."""

import re
import unicodedata
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from hermes_core.fewshot.worked_tasks import ExpectedCall
from hermes_core.messages import JsonObject, to_json
from hermes_core.results import CallOutcome
from hermes_core.tools.arguments import with_defaults
from hermes_fc.evaluation import bfcl

AreSame = Callable[[str, JsonObject, JsonObject], bool]  # takes the tool's name first


@dataclass(frozen=True)
class Pairing:
    """Matches calls to expected ones, given the `tools`' schemas. `by_bfcl` uses BFCL's rules."""

    tools: Sequence[JsonObject] = ()
    by_bfcl: bool = False
    are_same: AreSame = lambda name, one, other: False

    def unpaired(
        self,
        expected: Sequence[ExpectedCall],
        made: Sequence[CallOutcome],
        *,
        any_status: bool = False,
    ) -> list[CallOutcome]:
        """The calls that are left once each expectation has taken its own, in any order."""
        paired: dict[int, ExpectedCall] = {}

        def place(wanted: ExpectedCall, tried: set[int]) -> bool:
            """One augmenting step of bipartite matching."""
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
        return self.by_bfcl or call.status == ("error" if wanted.fails else "ok")

    def _has_its_arguments(self, wanted: ExpectedCall, call: CallOutcome) -> bool:
        if call.name != wanted.name:
            return False
        functions = (tool["function"] for tool in self.tools)
        parameters: Any = next((f["parameters"] for f in functions if f["name"] == call.name), {})
        if self.by_bfcl and parameters:
            return bfcl.arguments_match(call.arguments, wanted.arguments, parameters)
        given = with_defaults(call.arguments, parameters, parameters)
        return all(
            not differences(given.get(name), value)
            or self.are_same(call.name, call.arguments, overlaid(call.arguments, {name: value}))
            for name, value in wanted.arguments.items()
        )


def overlaid(given: Any, expected: Any) -> Any:
    """What the model wrote, corrected by what the task expects."""
    if isinstance(given, dict) and isinstance(expected, dict):
        return given | {key: overlaid(given.get(key), part) for key, part in expected.items()}
    if isinstance(given, list) and isinstance(expected, list) and len(given) == len(expected):
        return list(map(overlaid, given, expected))
    return expected


def differences(given: Any, expected: Any, place: str = "") -> list[str]:
    """How `given` differs. Extra fields, case, and quotes around a number do not count."""
    if isinstance(given, dict) and isinstance(expected, dict):
        fields = [(given.get(key), value, f"{place}.{key}") for key, value in expected.items()]
    elif isinstance(given, list) and isinstance(expected, list) and len(given) == len(expected):
        fields = [(item, expected[n], f"{place}[{n}]") for n, item in enumerate(given)]
    elif _is_same(given, expected):
        return []
    else:
        return [f"{place.lstrip('.') or 'it'} is {to_json(given)}, not {to_json(expected)}"]
    return [difference for field in fields for difference in differences(*field)]


def _is_same(one: Any, other: Any) -> bool:
    kinds = {type(one), type(other)}
    if kinds in ({str}, {str, int}, {str, float}):
        return _spelling(one, len(kinds) > 1) == _spelling(other, len(kinds) > 1)
    return bool(one == other) and (bool not in kinds or len(kinds) == 1)  # To Python, True is 1.


def _spelling(value: object, is_number: bool) -> str:
    text = unicodedata.normalize("NFC", str(value).strip().casefold())
    return re.sub(r"\.0+$", "", text) if is_number else text
