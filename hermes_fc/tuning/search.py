"""Looking for a candidate that beats showing all the examples as notes."""

from collections.abc import Iterator, Sequence

from hermes_core.events import Notice
from hermes_core.messages import JsonObject, to_json
from hermes_fc.evaluation.tasks.task import Task
from hermes_fc.tuning.candidates import ALL_AS_NOTES, Candidate, mends, varied
from hermes_fc.tuning.trials import Trials, harm, right

MINIBATCH_SIZE, _LEAST_MINIBATCHES = 12, 3
_HOPELESS = 3  # tasks behind its parent
_OUT_OF_TIME = "too little is left to search on; run again, or raise --minutes or --budget"
Rows = dict[str, JsonObject]  # by the task's id


class Search:
    """It keeps every candidate that gets some task right which the best gets wrong, and mends it.

    `tasks` come sorted by kind, so that each minibatch gets its share. It sees no
    example of the `unseen` tasks, and leaves enough of the allowance to run them. The gepa package
    is no substitute: it drops a candidate that loses as much as it gains before that is mended.
    """

    def __init__(self, trials: Trials, tasks: Sequence[Task], unseen: Sequence[Task]) -> None:
        self._trials, self._tasks, self._reserve = trials, tasks, len(unseen)
        self._hidden = [task.id for task in unseen]
        count = max(_LEAST_MINIBATCHES, -(-len(tasks) // MINIBATCH_SIZE))
        self._minibatches = list(filter(None, (tasks[start::count] for start in range(count))))
        self._margin = 1 + (len(tasks) >= MINIBATCH_SIZE)  # Among many, any change flips a task.
        self._scored: dict[Candidate, Rows] = {}
        self._tried: set[str] = set()
        self.best = ALL_AS_NOTES

    def improvements(self, variations: Iterator[JsonObject]) -> Iterator[Candidate]:
        """Each new best, until nothing is left to try or to try it with."""
        waiting: list[tuple[Candidate, Candidate]] = [(self.best, self.best)]  # with its parent
        while not self._scored or self._failures(self.best):
            if not waiting and (change := next(variations, None)):
                waiting.append((varied(self.best, change), self.best))
            if not waiting:
                return
            candidate, parent = waiting.pop()
            if not self._trials.allowance.covers(len(self._tasks) + self._reserve):
                self._tell(candidate, _OUT_OF_TIME)
                return
            if not (self._is_new(candidate) and self._race(candidate, parent)):
                continue
            is_best = candidate == self.best or self._rank(candidate) > self._rank(self.best)
            # One mend of a candidate that is behind may still win. A mend of that is unlikely to.
            if is_best or (parent == self.best and self._has_a_gain(candidate)):
                pool = {
                    n: e for n, e in self._trials.pool.examples.items() if n not in self._hidden
                }
                mended = mends(candidate, self._failures(candidate), pool)
                waiting += [(each, candidate) for each in mended][::-1]
            if is_best and candidate != self.best:
                self.best = candidate
                yield candidate

    def _is_new(self, candidate: Candidate) -> bool:
        """The user's own settings can make two candidates the same."""
        shown = [example.query for example in self._trials.examples(candidate)]
        settings = self._trials.settings(candidate) | ({} if shown else {"fewshot_style": None})
        is_new = (key := to_json([settings, shown])) not in self._tried
        self._tried.add(key)
        return is_new

    def _race(self, candidate: Candidate, parent: Candidate) -> bool:
        """Whether it ran all the tasks. Its parent's failures come first, to drop it early."""
        rows, old = Rows(), self._scored.get(parent, {})
        order = sorted(
            self._minibatches, key=lambda b: right([old[t.id] for t in b if old]) - len(b)
        )
        for minibatch in order:
            if rows and old and _is_hopeless(rows, old):
                self._tell(candidate, f"dropped after {len(rows)} runs")
                return False
            if not self._trials.allowance.covers(len(minibatch) + self._reserve):
                return False
            rows |= {
                row["task"]: row for row in self._trials.run(candidate, minibatch, self._hidden)
            }
        self._scored[candidate] = rows
        self._trials.pool.learn(self._tasks, [rows[task.id] for task in self._tasks])
        harmful = f", {harm(rows.values())} harmful" * bool(harm(rows.values()))
        self._tell(candidate, f"{right(rows.values())} of {len(rows)} right{harmful}")
        return True

    def _rank(self, candidate: Candidate) -> tuple[int, float]:
        """The plain start is given up only on evidence."""
        rows = self._scored[candidate].values()
        return -harm(rows), right(rows) + (self._margin - 0.5) * (candidate == ALL_AS_NOTES)

    def _has_a_gain(self, candidate: Candidate) -> bool:
        return (
            right([self._scored[candidate][task.id] for task, _ in self._failures(self.best)]) > 0
        )

    def _failures(self, candidate: Candidate) -> list[tuple[Task, JsonObject]]:
        rows = self._scored[candidate]
        return [(task, rows[task.id]) for task in self._tasks if not right([rows[task.id]])]

    def _tell(self, candidate: Candidate, outcome: str) -> None:
        self._trials.runner.emit(Notice(f"{candidate}: {outcome}"))


def _is_hopeless(rows: Rows, parents: Rows) -> bool:
    old = [parents[name] for name in rows]
    gains = right([row for name, row in rows.items() if not right([parents[name]])])
    is_behind = not gains or right(old) - right(rows.values()) >= _HOPELESS
    return is_behind and harm(rows.values()) >= harm(old)
