"""Looking for the examples and settings that get most tasks right, within a budget of runs."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from random import Random

from hermes_core.errors import RunError, UsageError
from hermes_core.events import Notice
from hermes_core.fewshot.examples import Example
from hermes_core.fewshot.selection import BY_QUERY, covering
from hermes_core.files.wording import PROMPTS
from hermes_core.files.yaml_files import YamlFile
from hermes_core.messages import JsonObject
from hermes_core.settings import Settings
from hermes_fc.evaluation.experiment import Cell, describe
from hermes_fc.evaluation.running.runner import CellResults, Runner
from hermes_fc.evaluation.tasks.task import Task
from hermes_fc.tuning.pool import Pool

_NOTES, _FIXED_EXAMPLES, _CHOSEN_EXAMPLES = 24, 6, 3  # to begin with, for each set of tools
_THINK_TOKENS = 200  # Half of a reply, the usual budget, would take most of the search.
MINIBATCH_SIZE = 8  # tasks that are run before a candidate is judged again


@dataclass(frozen=True)
class Candidate:
    """With `fixed`, those tasks' examples are always shown. Otherwise the query chooses."""

    settings: JsonObject = field(default_factory=dict)
    fixed: tuple[str, ...] = ()

    @property
    def is_by_query(self) -> bool:
        return self.settings.get("fewshot_select") in BY_QUERY

    def changed(self, **settings: object) -> "Candidate":
        return replace(self, settings=self.settings | settings)

    def __str__(self) -> str:
        shown = f"{len(self.fixed)} fixed examples" if self.fixed else "no examples"
        return f"{'' if self.is_by_query else shown} {describe(self.settings)}".strip()


class Search:
    """`given` are the user's own settings, which are not searched."""

    def __init__(self, runner: Runner, given: JsonObject, pool: Pool, budget: int) -> None:
        self._runner, self._given, self.pool, self.runs_left = runner, given, pool, budget
        self.best = Candidate()
        self._tasks: Sequence[Task] = ()
        self._failed: list[Task] = []
        self._harm = 0  # of the best so far

    def examples(self, candidate: Candidate) -> list[Example]:
        names = self.pool.examples if candidate.is_by_query else candidate.fixed
        return [self.pool.examples[name] for name in names]

    def settings(self, candidate: Candidate) -> JsonObject:
        chosen, most = candidate.settings | self._given, len(self.examples(candidate))
        if "num_fewshot" in chosen:
            chosen["num_fewshot"] = min(int(chosen["num_fewshot"]), most)
        return chosen

    def run(self, candidate: Candidate, tasks: Sequence[Task]) -> CellResults:
        self.runs_left -= len(tasks)
        cell = Cell.of(self.settings(candidate), self.examples(candidate))
        return self._runner.run_cell(cell, tasks)

    def harvest(self, tasks: Sequence[Task], results: CellResults) -> None:
        self.pool.learn(tasks, results.rows)
        self.runs_left -= self.pool.work_out(tasks, results.setup)

    def improve(self, tasks: Sequence[Task], reserve: int) -> None:
        """Try one change after another on the best so far, until only `reserve` runs are left."""
        self._tasks = tasks = Random(0).sample(tasks, len(tasks))
        baseline = self.run(self.best, tasks)
        self._failed, self._harm = failures(tasks, baseline.rows), harm(baseline.rows)
        self._tell(self.best, f"{len(tasks) - len(self._failed)} of {len(tasks)} right")
        self.harvest(tasks, baseline)
        for candidate, margin in self._candidates(baseline.setup):
            if not self._failed:
                return
            if self.runs_left - len(tasks) < reserve:
                self._tell(candidate, "not tried; a larger --budget goes on from here")
                return
            is_new = self.settings(candidate) != self.settings(self.best)
            if is_new or self.examples(candidate) != self.examples(self.best):
                self._race(candidate, margin)

    def taught(self, candidate: Candidate, failed: Sequence[Task]) -> Candidate:
        """With the examples of the tasks that it fails. Each may teach others like it."""
        if candidate.is_by_query or not candidate.fixed:
            return candidate
        new = [task for task in failed if task.id not in candidate.fixed]
        return replace(candidate, fixed=candidate.fixed + self._cover(new, _CHOSEN_EXAMPLES))

    def _candidates(self, setup: JsonObject) -> Iterator[tuple[Candidate, int]]:
        """Each with the tasks that it must gain. They are made one by one, from the best so far."""
        margin = 1 + len(self._tasks) // 24  # Among many tasks, any change flips a few.
        failed_first = sorted(self._tasks, key=lambda task: task not in self._failed)
        method = self._given.get("fewshot_select")
        has_calls = not all(task.is_json for task in self._tasks)
        if method not in BY_QUERY:
            if has_calls and self._given.get("fewshot_style", "notes") == "notes":
                yield Candidate({"fewshot_style": "notes"}, self._cover(failed_first, _NOTES)), 1
            yield (
                Candidate({"fewshot_style": "turns"}, self._cover(failed_first, _FIXED_EXAMPLES)),
                1,
            )
            # No task sees its own example, so what these teach is hidden, and a tie is enough.
            yield self.taught(self.best, self._failed), 0
        for each in BY_QUERY if self.pool.examples else ():
            if method == each or (method is None and self._can_choose_by(each)):
                yield (
                    Candidate(
                        {
                            "fewshot_style": "turns",
                            "fewshot_select": each,
                            "num_fewshot": _CHOSEN_EXAMPLES,
                        }
                    ),
                    margin,
                )
        if self.best.is_by_query:
            yield self.best.changed(num_fewshot=2 * _CHOSEN_EXAMPLES), margin
        for text in YamlFile(PROMPTS / "instructions.yml", list[str]).value:
            yield self.best.changed(instructions=text), margin
        if self.examples(self.best):
            yield self.best.changed(fewshot_style="system"), margin
        if has_calls:
            has_pad = setup["prompt"]["profile"]["scratch_pad"]
            yield self.best.changed(scratch_pad=not has_pad), margin
        template = self._runner.backend(Settings.of(self._given)).template
        if template is None or "<think>" in template.source:
            yield self.best.changed(think=True, think_tokens=_THINK_TOKENS), margin

    def _can_choose_by(self, method: str) -> bool:
        """The encoder is a download, and a machine without it should still finish the search."""
        try:
            BY_QUERY[method]("a query", ["an example"])
        except (RunError, UsageError) as error:
            self._runner.emit(Notice(f"{method} is not tried: {error}", is_warning=True))
            return False
        return True

    def _race(self, candidate: Candidate, margin: int) -> None:
        """The failures come first, since a candidate that mends none of them needs no more runs."""
        waiting = [*self._failed, *(task for task in self._tasks if task not in self._failed)]
        failed, rows = list[Task](), list[JsonObject]()
        for start in range(0, len(waiting), MINIBATCH_SIZE):
            minibatch = waiting[start : start + MINIBATCH_SIZE]
            rows += self.run(candidate, minibatch).rows
            failed = failures(waiting[: len(rows)], rows)
            mends_none = margin > 0 and failed[:MINIBATCH_SIZE] == self._failed[:MINIBATCH_SIZE]
            if mends_none or len(self._failed) - len(failed) < margin or harm(rows) > self._harm:
                self._tell(candidate, f"dropped after {len(rows)} runs")
                return
        self.best, self._failed, self._harm = candidate, failed, harm(rows)
        self._tell(candidate, f"{len(waiting) - len(failed)} of {len(waiting)} right")
        self.pool.learn(waiting, rows)

    def _cover(self, tasks: Sequence[Task], count: int) -> tuple[str, ...]:
        """For each set of tools, the tasks whose examples show most between them."""
        groups: defaultdict[str | None, dict[int, str]] = defaultdict(dict)
        examples = self.pool.examples
        for task in (task for task in tasks if task.id in examples):
            groups[self.pool.group(task)][id(examples[task.id])] = task.id
        return tuple(
            names[id(example)]
            for names in groups.values()
            for example in covering([examples[name] for name in names.values()], count)
        )

    def _tell(self, candidate: Candidate, outcome: str) -> None:
        self._runner.emit(Notice(f"{candidate}: {outcome}"))


def failures(tasks: Sequence[Task], rows: Sequence[JsonObject]) -> list[Task]:
    return [task for task, row in zip(tasks, rows, strict=True) if row["verdict"] != "right"]


def harm(rows: Sequence[JsonObject]) -> int:
    return sum(len(row["harmful"]) for row in rows)
