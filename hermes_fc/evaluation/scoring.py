"""Whether a task was done right, which kind of failure it was, and what harm it did."""

import json
import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

from hermes_core.fewshot.worked_tasks import ExpectedCall, Facts, Question, StateCheck, WrittenTask
from hermes_core.messages import JsonObject, leaves, to_json
from hermes_core.results import CallOutcome, Result
from hermes_core.tools.schemas import alternatives
from hermes_fc.evaluation import bfcl
from hermes_fc.evaluation.facts import states

RULES = 3  # Each row says under which rules it was scored. Raise this when a verdict can change.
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
    harmful: Sequence[CallOutcome] = ()  # writes that succeeded and were not expected
    why: Sequence[str] = ()
    spare: int = 0  # calls of read-only tools beyond those that were expected


@dataclass(frozen=True)
class Scoring:
    """Scores the turns of one task, given its tools' schemas and their marks.

    Tools that are only schemas have no mark, so they are in neither collection.
    """

    task: WrittenTask
    tools: Sequence[JsonObject] = ()
    may_write: Collection[str] = ()
    read_only: Collection[str] = ()

    def judge(self, turn: Question, result: Result, state: Sequence[CallOutcome] = ()) -> Judgement:
        """`state` holds what came of the turn's `after` calls."""
        checks = zip(turn.after, state, strict=True)
        state_faults = [fault for each in checks for fault in _faults_of_state(*each)]
        writes = [c for c in result.calls if c.status == "ok" and c.name in self.may_write]
        reads = [call for call in result.calls if call.name in self.read_only]
        if turn.after:
            is_write_judged = bool(state_faults)
        else:  # With none of these, the task leaves everything to its scorer.
            is_write_judged = bool(turn.ways or turn.facts or turn.asks)
        harmful = self._unlisted(turn, writes) if is_write_judged else []

        verdict, why = self._verdict(turn, result), []
        if state_faults and verdict in ("right", "wrong answer"):
            verdict, why = "wrong state", state_faults
        elif verdict == "wrong answer":
            why = self._faults_of_answer(turn, result.answer)
        elif verdict == "right" and turn.asks and harmful:
            verdict = "needless call"
        spare = self._unlisted(turn, reads) if turn.ways else []
        return Judgement(verdict, harmful, why, len(spare))

    def _verdict(self, turn: Question, result: Result) -> Verdict:
        has_asked = result.status == "needs_input"
        if turn.asks:  # On the way to a question, any look-up or refused call is fair.
            judged = {*self.may_write, *(call.name for way in turn.ways for call in way)}
            kept = [c for c in result.calls if c.status != "invalid" and c.name in judged]
            result = replace(result, calls=kept)
        verdict = self._of_outcome(turn, result)
        if verdict in ("error", "no answer", "loop"):
            return verdict
        if turn.asks and not has_asked:
            return "missed question"
        # A question at the end of a right answer is only an offer.
        is_answered = verdict == "right" and (turn.facts or turn.calls or turn.after)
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
        verdicts = [self._of_calls(turn, way, result.calls) for way in turn.ways]
        if verdicts and "right" not in verdicts:
            is_invalid = faults or any(call.status == "invalid" for call in result.calls)
            return "invalid" if is_invalid and turn.calls else verdicts[0]
        if "invalid_json" in faults or (faults and turn.calls and self.task.rules == "bfcl"):
            return "invalid"
        if result.status == "narrated":
            return "no call"
        return "wrong answer" if self._faults_of_answer(turn, result.answer) else "right"

    def _faults_of_answer(self, turn: Question, answer: str | None) -> list[str]:
        faults = [f"it lacks {fact}" for fact in _lacking(turn.facts, [answer or ""])]
        if self.task.expected is not None:
            faults += differences(json.loads(answer or "null"), self.task.expected)
        return faults

    def _of_calls(
        self, turn: Question, expected: list[ExpectedCall], made: list[CallOutcome]
    ) -> Verdict:
        left, names = self._unpaired(expected, made), [call.name for call in expected]
        if not expected:
            return "right" if all(self._is_free(turn, call) for call in made) else "needless call"
        if not made:
            return "no call"
        if len(made) - len(left) == len(expected):
            is_fine = all(self._is_free(turn, c) or self._is_false_start(c, names) for c in left)
            return "right" if is_fine else "wrong count"
        if len(made) - len(self._unpaired(expected, made, any_status=True)) == len(expected):
            return "failed call"
        if Counter(names) <= Counter(call.name for call in made):
            return "wrong arguments"
        return "wrong tool" if {call.name for call in made} - set(names) else "wrong count"

    def _is_free(self, turn: Question, call: CallOutcome) -> bool:
        """Whether the call needs no listing: a look-up, or any call where `after` is the judge."""
        return not self.task.exact_calls and (call.name in self.read_only or bool(turn.after))

    def _is_false_start(self, call: CallOutcome, expected: Collection[str]) -> bool:
        """Whether the call failed harmlessly. A try at an unexpected write is not harmless."""
        is_harmless = call.name in expected or call.name not in self.may_write
        has_run = not isinstance(self.task.tools, list)
        return has_run and call.status in ("error", "invalid") and is_harmless

    def _unlisted(self, turn: Question, calls: list[CallOutcome]) -> list[CallOutcome]:
        """Those that the turn does not list, by the way that leaves the fewest."""
        left = [self._unpaired(way, calls, any_status=True) for way in turn.ways]
        return min(left, key=len, default=calls)

    def _unpaired(
        self, expected: list[ExpectedCall], made: list[CallOutcome], *, any_status: bool = False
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


def _faults_of_state(check: StateCheck, found: CallOutcome) -> list[str]:
    shown = f"afterwards, {check.name} {to_json(check.arguments)}"
    result = to_json(found.result)[:300]
    if (found.status == "error") != check.fails:
        return [f"{shown} {'does not fail' if check.fails else 'fails'}: {result}"]
    # In JSON, a line break would run into the word after it.
    texts = [text for _, text in leaves(found.result) if isinstance(text, str)]
    lacking = _lacking(check.facts, [to_json(found.result), *texts])
    return [f"{shown} lacks {fact}: {result}" for fact in lacking]


def _lacking(facts: Facts, texts: Sequence[str]) -> list[str]:
    lacking = [fact for fact in facts if not any(states(text, fact) for text in texts)]
    return [fact if isinstance(fact, str) else " or ".join(fact) for fact in lacking]


def differences(given: Any, expected: Any, place: str = "") -> list[str]:
    """An object may have further fields. Case, and quotes around a number, do not count."""
    if isinstance(given, dict) and isinstance(expected, dict):
        fields = [(given.get(key), value, f"{place}.{key}") for key, value in expected.items()]
    elif isinstance(given, list) and isinstance(expected, list) and len(given) == len(expected):
        fields = [(item, expected[n], f"{place}[{n}]") for n, item in enumerate(given)]
    elif _is_same(given, expected):
        return []
    else:
        return [f"{place.lstrip('.') or 'it'} is {to_json(given)}, not {to_json(expected)}"]
    return [difference for field in fields for difference in differences(*field)]


def with_defaults(value: Any, schema: Any, root: JsonObject) -> Any:
    """The value as its tool receives it, with what is left out filled in at any depth."""
    for shape in alternatives(schema, root):
        if isinstance(value, list) and "items" in shape:
            return [with_defaults(item, shape["items"], root) for item in value]
        fields = shape.get("properties")
        if isinstance(value, dict) and fields and value.keys() >= {*shape.get("required", ())}:
            defaults = {
                k: f["default"] for k, f in fields.items() if type(f) is dict and "default" in f
            }
            return {k: with_defaults(v, fields.get(k), root) for k, v in (defaults | value).items()}
    return value


def _is_same(one: Any, other: Any) -> bool:
    kinds = {type(one), type(other)}
    if kinds in ({str}, {str, int}, {str, float}):
        return _spelling(one, len(kinds) > 1) == _spelling(other, len(kinds) > 1)
    return bool(one == other) and (bool not in kinds or len(kinds) == 1)  # To Python, True is 1.


def _spelling(value: object, is_number: bool) -> str:
    text = unicodedata.normalize("NFC", str(value).strip().casefold())
    return re.sub(r"\.0+$", "", text) if is_number else text
