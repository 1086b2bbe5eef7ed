"""An experiment's results as typed objects, for programs."""

from collections.abc import Sequence
from dataclasses import dataclass

from hermes_core.messages import JsonObject
from hermes_core.results import CallOutcome, Status, TurnWarning
from hermes_fc.evaluation.scoring.verdicts import Verdict
from hermes_fc.evaluation.tasks.task import Task


@dataclass(frozen=True)
class TaskResult:
    """One task's run in one cell. `pandas.DataFrame` takes a list of these."""

    cell: str
    task: str
    category: str
    query: str
    right: bool
    verdict: Verdict
    harmful: int
    spare: int
    status: Status
    answer: str | None
    why: list[str]
    calls: list[CallOutcome]
    warnings: list[TurnWarning]
    prompt_tokens: int
    completion_tokens: int
    seconds: float
    notes: JsonObject  # the task's own columns


@dataclass(frozen=True)
class Evaluation:
    rows: list[TaskResult]

    @property
    def accuracy(self) -> float:
        return sum(row.right for row in self.rows) / len(self.rows)

    @property
    def harmful(self) -> int:
        return sum(row.harmful for row in self.rows)

    @property
    def cells(self) -> dict[str, "Evaluation"]:
        """The part for each point of the grid, by its label."""
        labels = dict.fromkeys(row.cell for row in self.rows)
        return {each: Evaluation([row for row in self.rows if row.cell == each]) for each in labels}


def task_results(cell: str, tasks: Sequence[Task], rows: Sequence[JsonObject]) -> list[TaskResult]:
    return [
        TaskResult(
            cell,
            task.id,
            task.category,
            task.query,
            notes=task.own_columns,
            right=row["verdict"] == "right",
            harmful=len(row["harmful"]),
            calls=[CallOutcome(**call) for call in row["calls"]],
            warnings=[TurnWarning(**warning) for warning in row["warnings"]],
            **{name: row[name] for name in ("verdict", "status", "answer", "why", "spare")},
            **{
                name: row["usage"][name]
                for name in ("prompt_tokens", "completion_tokens", "seconds")
            },
        )
        for task, row in zip(tasks, rows, strict=True)
    ]
