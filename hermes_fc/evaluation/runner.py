"""Running an experiment: each model is loaded once, and fed all its cells' tasks from one queue."""

import gc
from collections.abc import Callable, Sequence
from contextlib import closing
from copy import copy
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path
from typing import Self

from hermes_core.backends.local import batch_width
from hermes_core.errors import RunError
from hermes_core.events import Listener, Notice, ignore
from hermes_core.limits import MAX_ERRORS_IN_A_ROW
from hermes_core.loop.threads import Workers
from hermes_core.messages import JsonObject
from hermes_core.protocol import Backend
from hermes_core.settings import ModelSettings, Settings
from hermes_fc.evaluation.experiment import Cell
from hermes_fc.evaluation.journal import Journal, code_digest, digest
from hermes_fc.evaluation.results import TaskResult, grouped
from hermes_fc.evaluation.solver import Solver
from hermes_fc.evaluation.tasks import Task
from hermes_fc.evaluation.toolbox import Toolbox
from prompter import open_model

_OUR_CODE = ("functioncall.py", "jsonmode.py", "prompter.py", "hermes_*/**/*.py")
_MOST_TASKS_WITH_SERVERS = 16  # Each has a copy of every server, and one can take 100 MB.


@dataclass
class CellResults:
    """One cell's rows, in the order of the tasks. `setup` describes the model and the prompt."""

    cell: Cell
    setup: JsonObject = field(default_factory=dict)
    rows: list[TaskResult] = field(default_factory=list)
    is_batched: bool = False  # Its tasks' seconds then include waiting for others.

    @property
    def chosen(self) -> JsonObject:
        """The settings, with what the model's profile chose for those that were left open."""
        profile = self.setup["prompt"]["profile"]
        return {k: profile.get(k) if v is None else v for k, v in self.setup["settings"].items()}


@dataclass(eq=False)
class _Item:
    """One task in one cell."""

    task: Task
    results: CellResults
    solver: Solver
    key: str
    row: TaskResult | None


class Runner:
    """Runs tasks, and saves each. `on_item` is told whether an item was already in the journal."""

    def __init__(
        self,
        toolbox: Toolbox,
        journal: Path | None,
        emit: Listener,
        on_item: Callable[[bool], None] = lambda was_saved: None,
        concurrency: int | None = None,
        watch: Listener = ignore,
    ) -> None:
        self._workers, self.toolbox = Workers(toolbox.approve), copy(toolbox)
        self.toolbox.approve = self._workers.approve
        self._journal = Journal(journal)
        self.emit = cache(emit)  # Most cells have the same to say of their format.
        self._on_item, self._concurrency, self.watch = on_item, concurrency, watch
        self._backends: dict[ModelSettings, Backend] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, error: type[BaseException] | None, *_: object) -> None:
        if not error:
            self._journal.finish()

    def run(self, cells: Sequence[Cell], tasks: Sequence[Task]) -> list[CellResults]:
        results = list(map(CellResults, cells))
        for group in grouped(results, lambda each: each.cell.settings.for_model()).values():
            self._run_on_one_model(group, tasks)
        return results

    def backend(self, settings: Settings) -> Backend:
        if (model := settings.for_model()) not in self._backends:
            self._backends.clear()
            gc.collect()  # The next model may need the last one's memory.
            self._backends[model] = open_model(Settings(**dict(model)), self.emit)[0]
        return self._backends[model]

    def _run_on_one_model(self, cells: Sequence[CellResults], tasks: Sequence[Task]) -> None:
        backend, replies = self.backend(cells[0].cell.settings), self._journal.replies
        template = backend.template and backend.template.source
        keys = [digest([task.as_json(), self.toolbox.identity(task)]) for task in tasks]
        items = []
        for results in cells:
            solver = Solver(backend, results.cell, self.toolbox, self.emit, self.watch, replies)
            results.setup = solver.setup
            cell_key = digest([code_digest(*_OUR_CODE), results.setup, template])
            for task, task_key in zip(tasks, keys, strict=True):
                key = digest([cell_key, task_key])
                items.append(_Item(task, results, solver, key, self._journal.rows.get(key)))

        queues: dict[int, list[_Item]] = {}  # by how many may run at once
        for item in sorted(items, key=lambda item: _prefix_of(item.task)):
            width = self._width(backend, item)
            item.results.is_batched |= min(width, len(items)) > 1
            if item.row:
                self._on_item(True)
            else:
                queues.setdefault(width, []).append(item)
        for width, queue in queues.items():
            backend.load()  # Here, Ctrl-C can end a download.
            self._drain(queue, min(width, len(queue)))

        for item in items:
            assert item.row
            row = replace(item.row, cell=item.results.cell.label, notes=item.task.own_columns)
            item.results.rows.append(row)

    def _drain(self, queue: Sequence[_Item], width: int) -> None:
        errors_in_a_row = 0
        attempts = self._workers.each(lambda item: (item, item.solver(item.task)), queue, width)
        with closing(attempts):
            for item, attempt in attempts:
                item.row = row = replace(attempt.row, key=item.key)
                self._on_item(False)
                errors_in_a_row = errors_in_a_row + 1 if attempt.has_backend_failed else 0
                if errors_in_a_row == MAX_ERRORS_IN_A_ROW:
                    advice = "; the same command resumes" if self._journal.path else ""
                    raise RunError(f"{row.fault}{advice}")
                self._warn_about(row)
                self._journal.add(row, attempt.code_files)

    def _width(self, backend: Backend, item: _Item) -> int:
        source = self.toolbox.source(item.task)
        if source.uses_outside_state:
            return 1
        wanted = self._concurrency or batch_width(backend, item.results.cell.settings)
        return min(wanted, _MOST_TASKS_WITH_SERVERS) if source.mcp_files else wanted

    def _warn_about(self, row: TaskResult) -> None:
        errors = [warning.message for warning in row.warnings if warning.kind == "error"]
        for cause in [row.fault] if row.fault else errors:
            self.emit(Notice(f"task {row.task}: {cause}", is_warning=True))
        if call := row.hindered_call:
            cause = f"the call of {call.name} did not run to its end: {call.result}"
            self.emit(Notice(f"scores are affected, as {cause}", is_warning=True))


def _prefix_of(task: Task) -> str:
    """Tasks with the same tools share the start of their prompt, so they run side by side."""
    return str([task.json_schema, task.tools, task.scenario and task.scenario["classes"]])
