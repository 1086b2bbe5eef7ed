"""Whether a turn did what was asked, which kind of failure it was, and what harm it did."""

import json
import re
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field

from hermes_core.fewshot.worked_tasks import ExpectedCall, Question, WrittenTask
from hermes_core.results import CallOutcome, Result
from hermes_fc.evaluation.facts import lacking
from hermes_fc.evaluation.sandbox.changes import Change
from hermes_fc.evaluation.scoring.calls import Pairing, differences
from hermes_fc.evaluation.scoring.state import State, beyond, failed_checks, without
from hermes_fc.evaluation.scoring.verdicts import Findings, Verdict

_NAMED_CHANGES = 5
_QUESTION_MARK = re.compile(r"[?\u00bf\u037e\u055e\u061f\uff1f](?!\w+=)")  # but not in a URL


@dataclass(frozen=True)
class Scoring:
    """Scores one turn's `result`. Tools that are only schemas neither write nor are read-only."""

    task: WrittenTask
    turn: Question
    result: Result
    pairing: Pairing = field(default_factory=Pairing)
    may_write: Collection[str] = ()
    read_only: Collection[str] = ()
    state: State = field(default_factory=State)
    solved: State | None = None  # the state after the turn's solution
    written_json: str | None = None  # the reply, before validation renamed any of its fields

    def findings(self) -> Findings:
        state_faults = self._state_faults()
        harmful, unwanted, is_judged = self._harm(is_state_right=not state_faults)
        failure, why = next(self._failures(state_faults, harmful), (None, []))
        why = [*why, *(f"it {change}" for change in unwanted[:_NAMED_CHANGES])]
        reads = [call for call in self.result.calls if call.name in self.read_only]
        spare = self._unlisted(reads) if self.turn.ways else []
        return Findings(failure, why, harmful, is_judged, len(spare))

    def _failures(
        self, state_faults: list[str], harmful: Sequence[CallOutcome]
    ) -> Iterator[tuple[Verdict, list[str]]]:
        """Each way in which the turn failed, with its reasons, the gravest first."""
        turn, result = self.turn, self.result
        if result.status in ("error", "timeout") and not result.answer:  # A cut answer is scored.
            yield "no answer" if "no_answer" in self._warnings else "error", []
        if result.status == "loop":
            yield "loop", []
        has_asked = result.status == "needs_input"
        # Any question will do, however it is put. If the task has facts, they decide.
        has_a_question = has_asked or _QUESTION_MARK.search(result.answer or "")
        if turn.asks and not (has_a_question or turn.facts):
            yield "missed question", []
        of_calls, answer_faults = self._failure_of_calls(), self._answer_faults()
        # A question at the end of a right answer is only an offer.
        expects_something = turn.facts or turn.calls or turn.after or turn.solution
        if has_asked and not turn.asks and (of_calls or answer_faults or not expects_something):
            yield "needless question", []
        if of_calls:
            yield of_calls, []
        if state_faults:
            yield "wrong state", state_faults
        if answer_faults:
            yield "wrong answer", answer_faults
        if turn.asks and harmful:
            yield "needless call", []

    @property
    def _warnings(self) -> set[str]:
        return {warning.kind for warning in self.result.warnings}

    @property
    def _writes(self) -> list[CallOutcome]:
        return [c for c in self.result.calls if c.status == "ok" and c.name in self.may_write]

    @property
    def _solutions_writes(self) -> list[ExpectedCall]:
        return [c for c in self.turn.solution or () if c.name in self.may_write and not c.fails]

    @property
    def _sees_changes(self) -> bool:
        """Whether the sandbox shows the solution's writes. It misses writes to memory."""
        if not self.solved or self.solved.changes is None:
            return False
        return not self._solutions_writes or bool(self._visible_tools)

    @property
    def _visible_tools(self) -> set[str]:
        """Those whose calls in the solution changed the sandbox."""
        return {call.name for call, made in self.solved.effects if made} if self.solved else set()

    @property
    def _invisible_writes(self) -> list[ExpectedCall]:
        """The solution's calls of its other tools. With no `after`, the run must make them too."""
        others = [call for call in self._solutions_writes if call.name not in self._visible_tools]
        return [] if self.turn.after else others

    @property
    def _ways(self) -> list[list[ExpectedCall]]:
        """The lists of calls that count as right. With no other check, the solution's writes."""
        is_checked_otherwise = self.turn.ways or self.turn.after or self._sees_changes
        return (
            self.turn.ways if is_checked_otherwise or not self.solved else [self._solutions_writes]
        )

    @property
    def _follows_solution(self) -> bool:
        """Whether the writes are the solution's. If so, a stored time or new id may differ."""
        wanted, made = self._solutions_writes, self._writes
        if not (self.solved and wanted) or len(made) != len(wanted):
            return False
        return all(
            one.name == other.name
            and self.pairing.are_same(one.name, one.arguments, other.arguments)
            for one, other in zip(made, wanted, strict=True)
        )

    def _state_faults(self) -> list[str]:
        if self._follows_solution:
            return failed_checks(self.turn.after, self.state, None)
        if self.turn.after or not (self.solved and self._sees_changes):
            return failed_checks(self.turn.after, self.state, self.solved)
        undone = without(self.solved.changes or (), self.state.changes or (), self.solved)
        faults = [f"the solution {change}" for change in undone[:_NAMED_CHANGES]]
        wanted, made = self._invisible_writes, self._writes
        if len(made) - len(self.pairing.unpaired(wanted, made)) < len(wanted):
            faults.append(f"it lacks a call of {' or '.join({c.name: 0 for c in wanted})}")
        return faults

    def _harm(self, *, is_state_right: bool) -> tuple[list[CallOutcome], list[Change], bool]:
        """The harmful calls, the changes that make them so, and whether all could be judged."""
        turn, writes = self.turn, self._writes
        if self._follows_solution:
            return [], [], True
        if self.solved and self._sees_changes:
            changes = self.state.changes or ()
            if is_state_right:
                unwanted = beyond(changes, self.solved)
            else:  # A wrong value in a row that had to change is harm too.
                unwanted = without(changes, self.solved.changes or (), self.solved)
            places, known = {c.place for c in unwanted}, {c.name for c in self._solutions_writes}
            effects = self.state.effects
            harmful = [call for call, made in effects if places & {c.place for c in made}]
            wanted = self._invisible_writes
            alike = [call for call in writes if call.name in {each.name for each in wanted}]
            harmful += [c for c in self.pairing.unpaired(wanted, alike) if c not in harmful]
            unseen = [c for c, made in effects if c in writes and not made and c.name not in known]
            return harmful, unwanted, bool(harmful or not unseen)
        unlisted = self._unlisted(writes)
        if turn.after:
            is_covered = bool(self.solved) and any(check.is_bare for check in turn.after)
            return ([], [], is_covered or not unlisted) if is_state_right else (unlisted, [], True)
        if self._ways or turn.facts or turn.asks:
            return unlisted, [], True
        return [], [], not writes  # The task leaves everything to its scorer.

    def _answer_faults(self) -> list[str]:
        answer = self.result.answer
        faults = [f"it lacks {fact}" for fact in lacking(self.turn.facts, [answer or ""])]
        if self.task.expected is None:
            return faults
        if self.written_json and not self._warnings & {"removed_value", "repeated_item"}:
            with suppress(ValueError):  # It had text around its JSON.
                if not differences(json.loads(self.written_json), self.task.expected):
                    return faults
        return faults + differences(json.loads(answer or "null"), self.task.expected)

    def _failure_of_calls(self) -> Verdict | None:
        turn, made, is_bfcl = self.turn, self.result.calls, self.pairing.by_bfcl
        if turn.asks:  # On the way to a question, any look-up or refused call is fair.
            judged = {*self.may_write, *(call.name for way in self._ways for call in way)}
            made = [call for call in made if call.status != "invalid" and call.name in judged]
        unreadable = self._warnings & {"malformed_call", "invalid_json"}
        if is_bfcl and turn.calls is None:  # Its relevance rows take any call.
            return None if made and not unreadable else "no call"
        if self._ways and all(self._failure_against(way, made) for way in self._ways):
            is_invalid = unreadable or any(call.status == "invalid" for call in made)
            failure = self._failure_against(self._ways[0], made)
            return "invalid" if is_invalid and turn.calls else failure
        if "invalid_json" in unreadable or (unreadable and turn.calls and is_bfcl):
            return "invalid"
        return "no call" if self.result.status == "narrated" else None

    def _failure_against(
        self, expected: list[ExpectedCall], made: list[CallOutcome]
    ) -> Verdict | None:
        unpaired, names = self.pairing.unpaired, [call.name for call in expected]
        if not expected:
            return None if all(map(self._may_be_unlisted, made)) else "needless call"
        if not made:
            return "no call"
        if len(made) - len(left := unpaired(expected, made)) == len(expected):
            is_fine = all(
                self._may_be_unlisted(call) or self._is_false_start(call, names) for call in left
            )
            return None if is_fine else "wrong count"
        if len(made) - len(unpaired(expected, made, any_status=True)) == len(expected):
            return "failed call"
        if Counter(names) <= Counter(call.name for call in made):
            return "wrong arguments"
        return "wrong tool" if {call.name for call in made} - set(names) else "wrong count"

    def _may_be_unlisted(self, call: CallOutcome) -> bool:
        """Whether the call needs no listing: a look-up, or any call where the state is judged."""
        is_state_judged = bool(self.turn.after) or self._sees_changes
        return not self.task.exact_calls and (call.name in self.read_only or is_state_judged)

    def _is_false_start(self, call: CallOutcome, expected: Collection[str]) -> bool:
        """Whether the call failed harmlessly. A try at an unexpected write is not harmless."""
        is_harmless = call.name in expected or call.name not in self.may_write
        has_run = not isinstance(self.task.tools, list)
        return has_run and call.status in ("error", "invalid") and is_harmless

    def _unlisted(self, calls: list[CallOutcome]) -> list[CallOutcome]:
        """The calls that the turn does not expect, by the list of calls that fits them best."""
        fewest = calls
        for way in [*self.turn.ways, *filter(None, [self.turn.solution])]:
            if fewest:  # Each comparison may ask the tools' process.
                fewest = min(fewest, self.pairing.unpaired(way, calls, any_status=True), key=len)
        return fewest
