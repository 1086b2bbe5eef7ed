"""A small fixed grid: with and without opening calls, and no examples, notes or turns."""

from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass
from random import Random

from hermes_core.errors import RunError
from hermes_core.fewshot.examples import Example
from hermes_core.fewshot.notes import as_notes
from hermes_core.loop.opening import as_open_with
from hermes_core.messages import JsonObject, ToolResult, to_json
from hermes_fc.evaluation.experiment import Cell
from hermes_fc.evaluation.results import TaskResult
from hermes_fc.evaluation.tasks import Task
from hermes_fc.tuning.examples import TaskExamples
from hermes_fc.tuning.trials import OutOfTimeError, Trials

_EXAMPLES_AS_TURNS = 6  # for each set of tools
_MOST_TASKS_FOR_TWO_FOLDS = 15
_DROP_WHEN_BEHIND = 3  # A candidate with this many fewer right than the best is not run further.


@dataclass(frozen=True)
class Candidate:
    """One point of the grid. With no `style` it shows no examples."""

    opens: bool = False
    style: str | None = None

    def __str__(self) -> str:
        examples = f"examples as {self.style}" if self.style else "no examples"
        return f"opening calls and {examples}" if self.opens else examples


BASELINE = Candidate()


class Search:
    """Runs the candidates on one fold of the tasks at a time, with the other folds' examples."""

    def __init__(
        self, trials: Trials, tasks: Sequence[Task], opening: Sequence[ToolResult]
    ) -> None:
        self._trials, self.tasks, self._opening = trials, tasks, opening
        self._examples = TaskExamples(trials, tasks)
        self.results: dict[Candidate, list[TaskResult]] = {}  # all on the same tasks

    def run(self) -> None:
        """Go on until every task has been run, or the allowance is spent."""
        folds = _folds(self.tasks)
        with suppress(OutOfTimeError):
            lacking = [task for fold in folds[1:] for task in fold if task not in self._examples]
            if lacking and self._trials.allowance.covers(len(lacking)):
                self._run([Candidate(opens=bool(self._opening))], lacking)  # to learn from
            self._run_first_fold(folds[0])
            for fold in folds[1:]:
                self._run_later_fold(fold)

    @property
    def best(self) -> Candidate:
        """The candidate with the most right and no added harm. The shorter prompt wins a tie."""
        if len(self.results) < 2:
            return next((each for each in self._grid() if each != BASELINE), BASELINE)
        safe = filter(self.is_safe, self.results)
        return max(safe, key=lambda each: (right(self.results[each]), -self._size(each)))

    def is_safe(self, candidate: Candidate) -> bool:
        return _added_harm(self.results[candidate], self.results[BASELINE]) <= 0

    def examples(self, candidate: Candidate, hidden: Collection[str] = ()) -> list[Example]:
        count = {None: 0, "notes": None}.get(candidate.style, _EXAMPLES_AS_TURNS)
        return self._examples.chosen(count, hidden)

    def settings(self, candidate: Candidate, hidden: Collection[str] = ()) -> JsonObject:
        settings = dict(self._trials.given)
        if candidate.opens:
            settings["open_with"] = as_open_with([result.call for result in self._opening])
        if candidate.style:
            settings["fewshot_style"] = candidate.style
        if "num_fewshot" in settings:
            there = len(self.examples(candidate, hidden))
            settings["num_fewshot"] = min(int(settings["num_fewshot"]), there)
        return settings

    def _grid(self) -> list[Candidate]:
        """The candidates: the baseline, and then the likeliest first, in case time runs out."""
        styles = ["notes", "turns"]
        if given := self._trials.given.get("fewshot_style"):
            styles = [given]
        elif all(task.is_json for task in self.tasks):
            styles = ["turns"]  # Notes are about calls.
        if not self._examples.chosen(None):
            styles = []
        openings = [True, False] if self._opening else [False]
        order = [*styles[:1], None, *styles[1:]]
        grid = [Candidate(opens, style) for opens in openings for style in order]
        return [BASELINE, *(each for each in grid if each != BASELINE)]

    def _run_first_fold(self, fold: Sequence[Task]) -> None:
        """Run as many candidates as the allowance covers, two at a time to learn the pace."""
        grid, covers = self._grid(), self._trials.allowance.covers
        for start in range(0, len(grid), 2):
            pair = grid[start : start + 2]
            pair = [each for n, each in enumerate(pair, start=1) if covers(n * len(fold))]
            if not pair:
                return
            self.results |= self._run(pair, fold)
            if all(row.verdict == "error" for row in self.results[BASELINE]):
                raise RunError("every task ended in an error, so there is nothing to compare")

    def _run_later_fold(self, fold: Sequence[Task]) -> None:
        """Run all the candidates that may still win, or none if the allowance is too small."""
        if len(self.results) < 2:
            return
        least = right(self.results[self.best]) - _DROP_WHEN_BEHIND
        hopeful = [c for c, rows in self.results.items() if c == BASELINE or right(rows) > least]
        if self._trials.allowance.covers(len(hopeful) * len(fold)):
            new = self._run(hopeful, fold)
            self.results = {each: [*self.results[each], *new[each]] for each in hopeful}

    def _run(
        self, candidates: Sequence[Candidate], tasks: Sequence[Task]
    ) -> dict[Candidate, list[TaskResult]]:
        """Run the tasks with all their own examples hidden, so that they share one prompt."""
        hidden = [task.id for task in tasks]
        cells = [Cell.of(self.settings(c, hidden), self.examples(c, hidden)) for c in candidates]
        results = dict(zip(candidates, self._trials.run(cells, tasks), strict=True))
        for candidate, rows in results.items():
            self._trials.notify(f"With {candidate}: {right(rows)} of {len(rows)} right.")
            for task, row in zip(tasks, rows, strict=True):
                self._examples.learn(task, row)
        return results

    def _size(self, candidate: Candidate) -> int:
        """About how many characters the candidate adds to the prompt."""
        shown: list[object] = [r.content for r in self._opening] if candidate.opens else []
        for example in self.examples(candidate):
            shown.append(as_notes(example) if candidate.style == "notes" else example.as_data())
        return len(to_json(shown))


def right(rows: Sequence[TaskResult]) -> int:
    return sum(row.right for row in rows)


def harm(rows: Sequence[TaskResult]) -> int:
    return sum(row.harmful for row in rows)


def _added_harm(rows: Sequence[TaskResult], baseline: Sequence[TaskResult]) -> int:
    """Harmful calls beyond the baseline's, except those that it also tried and got wrong."""
    added = harm(rows) - harm(baseline)
    for row, base in zip(rows, baseline, strict=True):
        if not (base.right or base.harmful):
            stopped = {call.name for call in base.calls if call.status in ("error", "invalid")}
            accepted = {call.name for call in row.calls if call.status == "ok"}
            added -= min(row.harmful, len(stopped & accepted))
    return added


def _folds(tasks: Sequence[Task]) -> list[list[Task]]:
    """Split the tasks into two or three parts, each with its share of every kind of task."""
    mixed = Random(0).sample(tasks, len(tasks))
    mixed.sort(key=lambda task: (task.files, [call.name for call in task.calls or []]))
    count = 2 if len(tasks) <= _MOST_TASKS_FOR_TWO_FOLDS else 3
    return [mixed[(start + 1) % count :: count] for start in range(count)]
