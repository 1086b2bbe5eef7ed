"""Judging the state that a turn left, by its `after` calls and against its solution's."""

from collections import Counter
from collections.abc import Iterator, Sequence, Set
from dataclasses import dataclass, replace

from hermes_core.fewshot.worked_tasks import StateCheck
from hermes_core.messages import leaves, to_json
from hermes_core.results import CallOutcome
from hermes_fc.evaluation.facts import lacking, mentions
from hermes_fc.evaluation.sandbox.changes import Change

_SHOWN_CHARS = 300


@dataclass(frozen=True)
class State:
    """How things stand after a turn. With no sandbox, `changes` is None."""

    checks: Sequence[CallOutcome] = ()  # what came of the turn's `after` calls
    changes: Sequence[Change] | None = None  # since the task began
    effects: Sequence[tuple[CallOutcome, set[Change]]] = ()  # what each call of the turn changed
    # Of a solution: the file, table and column of each value that differs from run to run.
    varying: Set[tuple[str, str, str]] = frozenset()

    def with_varying(self, again: "State") -> "State":
        """Compare a second run of the same calls, to find stored times and drawn ids."""
        pairs = zip(self.changes or (), again.changes or (), strict=False)
        varying = {
            (one.file, one.table, column)
            for one, other in pairs
            if one.table and one.place[:2] == other.place[:2]
            for column, _ in set(one.fields) - set(other.fields)
        }
        return replace(self, varying=varying)


def failed_checks(checks: Sequence[StateCheck], state: State, solved: State | None) -> list[str]:
    wanted = solved.checks if solved else state.checks
    each = zip(checks, state.checks, wanted, strict=True)
    return [fault for check, found, right in each for fault in _faults(check, found, right)]


def _faults(check: StateCheck, found: CallOutcome, right: CallOutcome) -> Iterator[str]:
    call = f"afterwards, {check.name} {to_json(check.arguments)}"
    result = to_json(found.result)[:_SHOWN_CHARS]
    if (found.status == "error") != check.fails:
        yield f"{call} {'does not fail' if check.fails else 'fails'}: {result}"
        return
    if check.is_bare and found.result != right.result:
        yield f"{call} gives {result}, not {to_json(right.result)[:_SHOWN_CHARS]}"
    # In JSON, a line break would run into the word after it.
    texts = [to_json(found.result), *(t for _, t in leaves(found.result) if isinstance(t, str))]
    yield from (f"{call} lacks {fact}: {result}" for fact in lacking(check.facts, texts))
    for fact in check.absent:
        if any(mentions(text, fact) for text in texts):
            yield f"{call} still has {fact}: {result}"


def without(changes: Sequence[Change], others: Sequence[Change], solved: State) -> list[Change]:
    """The changes that none of the others matches, leaving aside what the solution leaves open."""
    keyed = {change.place[:2] for change in solved.changes or () if change.has_chosen_key}

    def outcome(change: Change) -> object:
        table = change.place[:2]
        row = change.row if change.kind != "added" or table in keyed else None
        fields = tuple(each for each in change.fields if (*table, each[0]) not in solved.varying)
        return table, row, change.kind == "removed", fields

    unused, left = Counter(map(outcome, others)), []
    for change in changes:
        unused[outcome(change)] -= 1
        if unused[outcome(change)] < 0:
            left.append(change)
    return left


def beyond(changes: Sequence[Change], solved: State) -> list[Change]:
    """The changes to files and rows that the solution leaves alone.

    A new row's key is often arbitrary, so a table may gain as many rows as the solution adds.
    """

    def place(change: Change) -> tuple[str, ...]:
        return change.place[:2] if change.table and change.kind == "added" else change.place

    solution = solved.changes or ()
    free, left = Counter(map(place, without(solution, changes, solved))), []
    for change in without(changes, solution, solved):
        free[place(change)] -= 1
        if free[place(change)] < 0:
            left.append(change)
    return left
