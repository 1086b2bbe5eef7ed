"""Running an experiment: each model is loaded once, and fed all its cells' tasks from one queue."""

import gc
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from copy import copy
from dataclasses import dataclass, field, replace
from datetime import date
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
from hermes_fc.evaluation.sandbox.copies import free_bytes
from hermes_fc.evaluation.scoring.state import State
from hermes_fc.evaluation.solver import Solver
from hermes_fc.evaluation.tasks import Task, TaskKey
from hermes_fc.evaluation.toolbox import Toolbox
from prompter import open_model

_OUR_CODE = ("functioncall.py", "jsonmode.py", "prompter.py", "hermes_*/**/*.py")
_TASKS_WITH_SERVERS = 16  # by default. Each has a copy of every server, and one can take 100 MB.


@dataclass
class CellResults:
    """One cell's rows, in the order of the tasks. `setup` describes the model and the prompt."""

    cell: Cell
    setup: JsonObject = field(default_factory=dict)
    rows: list[TaskResult] = field(default_factory=list)
    is_batched: bool = False  # Its tasks' seconds then include waiting for others.

    @property
    def commit(self) -> str | None:
        """The model's commit, if it came from the hub."""
        found = re.search(r"\b[0-9a-f]{40}\b", self.setup["weights"] or "")
        return found[0] if found else None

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
    """Runs tasks, and saves each. `on_run` is told whether each run came from the journal."""

    def __init__(
        self,
        toolbox: Toolbox,
        journal: Path | None,
        emit: Listener,
        on_run: Callable[[bool], None] = lambda was_saved: None,
        concurrency: int | None = None,
        on_event: Listener = ignore,
    ) -> None:
        self._workers, self.toolbox = Workers(toolbox.approve), copy(toolbox)
        self.toolbox.approve = self._workers.approve
        self._journal, self._today = Journal(journal), date.today()
        self.emit = cache(emit)  # Cells repeat the same notices, so each is shown once.
        self._on_run, self._concurrency, self.on_event = on_run, concurrency, on_event
        self._solved: dict[TaskKey, list[State]] = {}
        self._backends: dict[ModelSettings, Backend] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, error: type[BaseException] | None, *_: object) -> None:
        if not error:
            self._journal.finish()

    def run(self, cells: Sequence[Cell], tasks: Sequence[Task]) -> list[CellResults]:
        results = list(map(CellResults, self._dated(cells, tasks)))
        for group in grouped(results, lambda each: each.cell.settings.for_model()).values():
            self._run_on_one_model(group, tasks)
        return results

    def backend(self, settings: Settings) -> Backend:
        if (model := settings.for_model()) not in self._backends:
            self._backends.clear()
            gc.collect()  # The next model may need the last one's memory.
            self._backends[model] = open_model(Settings(**dict(model)), self.emit)[0]
        return self._backends[model]

    def _dated(self, cells: Sequence[Cell], tasks: Sequence[Task]) -> Iterator[Cell]:
        """The cells with the date on which the experiment began, as the date is in the prompt."""
        started = self._journal.start_date(digest([task.key for task in tasks]), self._today)
        for cell in cells:
            if not cell.settings.today and started != self._today:
                self.emit(Notice(f"The date stays {started}, as at the start. --today changes it."))
            dated = cell.settings.model_copy(update={"today": cell.settings.today or started})
            yield replace(cell, settings=dated)

    def _run_on_one_model(self, cells: Sequence[CellResults], tasks: Sequence[Task]) -> None:
        backend, journal = self.backend(cells[0].cell.settings), self._journal
        template = backend.template and backend.template.source
        keys = [digest([task.as_json(), self.toolbox.identity(task)]) for task in tasks]
        items, replies = [], dict[str, JsonObject]()
        for results in cells:
            solver = Solver(backend, results.cell, self.toolbox, self.emit, self.on_event, replies)
            results.setup = solver.setup
            cell_key = digest([code_digest(*_OUR_CODE), results.setup, template])
            for task, task_key in zip(tasks, keys, strict=True):
                key, in_place = digest([cell_key, task_key]), self.toolbox.source(task).in_place
                row = journal.rows.get(key) or (journal.finished.get(key) if in_place else None)
                items.append(_Item(task, results, solver, key, row))
        # A server's model may have changed, so its replies are reused only to extend an experiment.
        is_extension = 0 < sum(item.key in journal.finished for item in items) < len(items)
        if backend.identity or is_extension:
            replies |= journal.replies
        queues: dict[int, list[_Item]] = {}  # by how many may run at once
        for item in sorted(items, key=lambda item: _prefix_of(item.task)):
            width = self._width(backend, item)
            item.results.is_batched |= min(width, len(items)) > 1
            if item.row:
                self._on_run(True)
            else:
                queues.setdefault(width, []).append(item)
        for width, queue in queues.items():
            self._run_solutions(queue, width)
        for width, queue in queues.items():
            backend.load()  # On the main thread, so that Ctrl-C can end a download.
            self._run_queue(queue, min(width, len(queue)))
        for item in items:
            assert item.row
            cell, notes = item.results.cell, item.task.own_columns
            row = replace(item.row, cell=cell.label, varied=cell.varied, notes=notes)
            item.results.rows.append(row)

    def _run_solutions(self, queue: Sequence[_Item], width: int) -> None:
        """Run each task's solution for all cells, and so find a faulty task before loading."""

        def solve(item: _Item) -> None:
            read_only = item.results.cell.settings.read_only
            self._solved[item.task.key] = self.toolbox.solve(item.task, read_only)

        new = {item.task.key: item for item in queue if item.task.key not in self._solved}
        list(self._workers.each(solve, [*new.values()], width))

    def _run_queue(self, queue: Sequence[_Item], width: int) -> None:
        errors_in_a_row = 0
        attempts = self._workers.each(
            lambda item: (item, item.solver(item.task, self._solved[item.task.key])), queue, width
        )
        with closing(attempts):
            for item, attempt in attempts:
                item.row = row = replace(attempt.row, key=item.key)
                self._on_run(False)
                errors_in_a_row = errors_in_a_row + 1 if attempt.has_backend_failed else 0
                if errors_in_a_row == MAX_ERRORS_IN_A_ROW:
                    advice = "; the same command resumes" if self._journal.path else ""
                    raise RunError(f"{row.fault}{advice}")
                self._warn_about(row)
                # Running it again would repeat its writes, and find the data changed.
                has_written = not self.toolbox.source(item.task).starts_afresh and any(
                    call.status == "ok" for call in row.calls
                )
                self._journal.add(row, attempt.code_files, is_final=row.is_reusable or has_written)

    def _width(self, backend: Backend, item: _Item) -> int:
        source = self.toolbox.source(item.task)
        if source.in_place:
            return 1
        usual = batch_width(backend, item.results.cell.settings)
        wanted = self._concurrency or (min(usual, _TASKS_WITH_SERVERS) if source.servers else usual)
        if source.sandbox.size and (room := free_bytes() // (2 * source.sandbox.size)) < wanted:
            self.emit(Notice("fewer tasks run at once, as the disk has no room for more copies"))
            return max(room, 1)
        return wanted

    def _warn_about(self, row: TaskResult) -> None:
        errors = [warning.message for warning in row.warnings if warning.kind == "error"]
        for cause in [row.fault] if row.fault else errors:
            self.emit(Notice(f"task {row.task}: {cause}", is_warning=True))
        if not row.is_harm_judged:
            fix = "that takes a solution, and a --sandbox or after call in which their effect shows"
            self.emit(Notice(f"some writes could not be judged for harm: {fix}", is_warning=True))
        if call := row.hindered_call:
            cause = f"the call of {call.name} did not run to its end: {call.result}"
            self.emit(Notice(f"scores are affected, as {cause}", is_warning=True))


def _prefix_of(task: Task) -> str:
    """A sort key that groups tasks with the same tools, whose prompts start alike."""
    return str([task.json_schema, task.tools, task.scenario and task.scenario["classes"]])
