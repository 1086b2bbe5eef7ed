"""Running tasks in cells: each model loaded once, each item saved as it ends."""

import gc
from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import closing
from copy import copy
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Self

from hermes_core.backends.local import batch_width
from hermes_core.errors import RunError
from hermes_core.events import Listener, Notice, ignore
from hermes_core.limits import MAX_ERRORS_IN_A_ROW
from hermes_core.loop.workers import Workers
from hermes_core.messages import JsonObject
from hermes_core.protocol import Backend
from hermes_core.settings import ModelSettings, Settings
from hermes_fc.evaluation.experiment import Cell
from hermes_fc.evaluation.running.attempts import Attempts, hindered_call, is_settled
from hermes_fc.evaluation.running.freshness import Keys
from hermes_fc.evaluation.running.journal import FORMAT
from hermes_fc.evaluation.running.saved_runs import SavedRuns
from hermes_fc.evaluation.running.toolbox import Toolbox
from hermes_fc.evaluation.tasks.task import Task
from prompter import open_model


@dataclass
class CellResults:
    """`setup` describes the model and the prompt."""

    cell: Cell
    setup: JsonObject
    rows: list[JsonObject] = field(default_factory=list)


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
        self._saved, self._keys = SavedRuns(journal), Keys(toolbox)
        self.emit = cache(emit)  # Most cells have the same to say of their format.
        self._on_item, self._concurrency, self.watch = on_item, concurrency, watch
        self._backends: dict[ModelSettings, Backend] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, error: type[BaseException] | None, *_: object) -> None:
        self.toolbox.close()
        if not error:
            self._saved.finish()

    def run(self, cells: Sequence[Cell], tasks: Sequence[Task]) -> list[CellResults]:
        by_model: defaultdict[ModelSettings, list[int]] = defaultdict(list)
        for number, cell in enumerate(cells):
            by_model[cell.settings.for_model()].append(number)
        results = {n: self.run_cell(cells[n], tasks) for group in by_model.values() for n in group}
        return [results[number] for number in range(len(cells))]

    def backend(self, settings: Settings) -> Backend:
        if (model := settings.for_model()) not in self._backends:
            self._backends.clear()
            gc.collect()  # The next model may need the last one's memory.
            self._backends[model] = open_model(Settings(**dict(model)), self.emit)[0]
        return self._backends[model]

    def run_cell(self, cell: Cell, tasks: Sequence[Task]) -> CellResults:
        backend = self.backend(cell.settings)
        attempt = Attempts(backend, cell, self.toolbox, self.emit, self.watch, self._saved.replies)
        setup = {
            "model": backend.description,
            "settings": cell.settings.for_record(),
            "prompt": attempt.prompter.sources(),
        }
        for task in (task for task in tasks if task.tool_files):
            for warning in self.toolbox.environments(task).first.warnings:
                self.emit(Notice(warning, is_warning=True))
        cell_key = self._keys.of_cell(backend, setup)
        return CellResults(cell, setup, self.rows(cell.settings, cell_key, attempt, tasks))

    def rows(
        self, settings: Settings, key: str, run: Callable[[Task], JsonObject], tasks: Sequence[Task]
    ) -> list[JsonObject]:
        """A row for each task, from the journal if `run`, which `key` stands for, made one."""
        keys = {task.id: self._keys.of_item(key, task) for task in tasks}
        rows = {name: row for name in keys if (row := self._saved.rows.get(keys[name]))}
        for _ in rows:
            self._on_item(True)
        # Tasks with the same tools share the start of their prompt, so they run together.
        waiting = [task for task in tasks if task.id not in rows]
        waiting.sort(
            key=lambda task: str(
                [task.json_schema, task.tools, task.scenario and task.scenario["classes"]]
            )
        )
        errors_in_a_row = 0
        if waiting:
            self.backend(settings).load()  # Here, Ctrl-C can end a download.
        with closing(self._workers.each(run, waiting, self._width(settings, waiting))) as finished:
            for row in finished:
                errors_in_a_row = errors_in_a_row + 1 if row.pop("backend_failed") else 0
                rows[row["task"]] = row = {"format": FORMAT, "key": keys[row["task"]], **row}
                self._on_item(False)
                if errors_in_a_row == MAX_ERRORS_IN_A_ROW:
                    raise RunError(
                        row["fault"] + "; the same command resumes" * bool(self._saved.path)
                    )
                self._warn_about(row)
                self._saved.add(row, is_settled=is_settled(row))
        return [rows[task.id] for task in tasks]

    def _warn_about(self, row: JsonObject) -> None:
        errors = [warning["message"] for warning in row["warnings"] if warning["kind"] == "error"]
        for cause in [row["fault"]] if row["fault"] else errors:
            self.emit(Notice(f"task {row['task']}: {cause}", is_warning=True))
        if call := hindered_call(row):
            cause = f"the call of {call['name']} did not run to its end: {call['result']}"
            self.emit(Notice(f"scores are affected, as {cause}", is_warning=True))

    def _width(self, settings: Settings, tasks: Sequence[Task]) -> int:
        limits = [
            self.toolbox.environments(task).most
            for task in tasks
            if task.runs_tools and not task.scenario
        ]
        wanted = self._concurrency or batch_width(self.backend(settings), settings)
        return min(filter(None, [len(tasks), wanted, *limits]))
