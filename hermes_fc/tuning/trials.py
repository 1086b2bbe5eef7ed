"""Running a candidate on tasks, within the time and the runs that a search may take."""

import time
from collections.abc import Collection, Sequence
from math import inf

from hermes_core.fewshot.examples import Example
from hermes_core.messages import JsonObject
from hermes_fc.evaluation.experiment import Cell
from hermes_fc.evaluation.running.runner import Runner
from hermes_fc.evaluation.tasks.task import Task
from hermes_fc.tuning.candidates import Candidate
from hermes_fc.tuning.pool import Pool


class Allowance:
    """The clock starts when this is made."""

    def __init__(self, minutes: float, runs: int | None = None) -> None:
        self._deadline, self._most_runs = time.monotonic() + 60 * minutes, runs or inf
        self.runs, self._seconds, self._slowest = 0, 0.0, 0.0

    def covers(self, runs: int) -> bool:
        """At a pace between the mean and the slowest so far."""
        pace = (self._seconds / max(self.runs, 1) + self._slowest) / 2
        is_in_time = time.monotonic() + runs * pace < self._deadline
        return is_in_time and self.runs + runs <= self._most_runs

    def spend(self, runs: int, seconds: float) -> None:
        self.runs, self._seconds = self.runs + runs, self._seconds + seconds
        self._slowest = max(self._slowest, seconds / runs)


class Trials:
    """`given` are the user's own settings, which are not searched."""

    def __init__(self, runner: Runner, given: JsonObject, pool: Pool, allowance: Allowance) -> None:
        self.runner, self.given, self.pool, self.allowance = runner, given, pool, allowance

    def examples(self, candidate: Candidate, hidden: Collection[str] = ()) -> list[Example]:
        names = dict.fromkeys([*self.pool.covering(candidate.count, hidden), *candidate.taught])
        return [self.pool.examples[name] for name in names if name not in hidden]

    def settings(self, candidate: Candidate, hidden: Collection[str] = ()) -> JsonObject:
        chosen = dict(candidate.settings) | self.given
        if lines := list(filter(None, [self.given.get("instructions"), *candidate.lines])):
            chosen["instructions"] = "\n".join(lines)
        if "num_fewshot" in chosen:
            most = len(self.examples(candidate, hidden))
            chosen["num_fewshot"] = min(int(chosen["num_fewshot"]), most)
        return chosen

    def run(
        self, candidate: Candidate, tasks: Sequence[Task], hidden: Collection[str] = ()
    ) -> list[JsonObject]:
        """The examples of all these tasks are hidden, so that they share one prompt."""
        hidden = [*hidden, *(task.id for task in tasks)]
        cell = Cell.of(self.settings(candidate, hidden), self.examples(candidate, hidden))
        self.runner.backend(cell.settings).load()
        started = time.monotonic()
        rows = self.runner.run_cell(cell, tasks).rows
        self.allowance.spend(len(tasks), time.monotonic() - started)
        return rows


def right(rows: Collection[JsonObject]) -> int:
    return sum(row["verdict"] == "right" for row in rows)


def harm(rows: Collection[JsonObject]) -> int:
    return sum(len(row["harmful"]) for row in rows)


def added_harm(rows: Sequence[JsonObject], baseline: Sequence[JsonObject]) -> int:
    """A baseline that ran the same write with wrong values was no safer: the tool refused them."""
    shared = 0
    for row, base in zip(rows, baseline, strict=True):
        failed = {call["name"] for call in base["calls"] if call["status"] == "error"}
        if not (right([base]) or base["harmful"]):
            shared += len(failed & {call["name"] for call in row["harmful"]})
    return harm(rows) - shared - harm(baseline)
