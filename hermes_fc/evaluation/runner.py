"""Running every task in every cell: each model loaded once, each item saved as it ends."""

import gc
import hashlib
import json
from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import dataclass, field, replace
from functools import cache, partial
from pathlib import Path

from hermes_core.backends.local import LocalBackend
from hermes_core.errors import RunError
from hermes_core.events import Listener
from hermes_core.files.reading import read_text, split_model_name
from hermes_core.messages import JsonObject
from hermes_core.protocol import Backend
from hermes_core.settings import ModelSettings
from hermes_fc.evaluation.attempts import Attempts, Toolbox
from hermes_fc.evaluation.experiment import Cell
from hermes_fc.evaluation.journal import FORMAT, Journal
from hermes_fc.evaluation.scoring import score
from hermes_fc.evaluation.tasks import Task
from hermes_fc.evaluation.workers import Workers
from prompter import open_model

MAX_ERRORS_IN_A_ROW = 3


@dataclass
class CellResults:
    """`setup` is all that decides the cell's results, apart from the tasks."""

    cell: Cell
    setup: JsonObject
    rows: list[JsonObject] = field(default_factory=list)


@dataclass(frozen=True)
class Runner:
    tasks: Sequence[Task]
    toolbox: Toolbox
    journal: Journal | None
    emit: Listener
    on_item: Callable[[bool], None]  # told whether the item was already in the journal
    concurrency: int | None = None

    def run(self, cells: Sequence[Cell]) -> list[CellResults]:
        saved = {row["key"]: row for row in self.journal.read()} if self.journal else {}
        by_model: defaultdict[ModelSettings, list[Cell]] = defaultdict(list)
        for cell in cells:
            by_model[cell.settings.for_model()].append(cell)
        results: dict[str, CellResults] = {}
        for group in by_model.values():
            results |= self._run_model(group, saved)
            gc.collect()  # The next model may need this one's memory.
        return [results[cell.label] for cell in cells]

    def _run_model(self, cells: list[Cell], saved: dict[str, JsonObject]) -> dict[str, CellResults]:
        emit_once = cache(self.emit)  # Most cells have the same to say of their format.
        backend, _ = open_model(cells[0].settings, emit_once)
        workers = Workers(self.toolbox.approve)
        toolbox = replace(self.toolbox, approve=workers.approve)
        attempts = [Attempts(backend, cell.settings, toolbox, emit_once) for cell in cells]
        return {
            cell.label: self._run_cell(cell, backend, attempt, workers, saved)
            for cell, attempt in zip(cells, attempts, strict=True)
        }

    def _run_cell(
        self,
        cell: Cell,
        backend: Backend,
        attempt: Attempts,
        workers: Workers,
        saved: dict[str, JsonObject],
    ) -> CellResults:
        setup = {
            "model": backend.description,
            "settings": cell.settings.for_record(),
            "prompt": attempt.prompter.sources(),
        }
        cell_key, file_key = _digest(setup), cache(lambda path: _digest(read_text(path)))
        keys = {
            task.id: _digest(
                [cell_key, task.model_dump(mode="json"), *map(file_key, files_of(task))]
            )
            for task in self.tasks
        }
        rows = {task.id: saved[keys[task.id]] for task in self.tasks if keys[task.id] in saved}
        for _ in rows:
            self.on_item(True)
        # Tasks with the same tools share the start of their prompt, so they run together.
        waiting = [task for task in self.tasks if task.id not in rows]
        waiting.sort(key=lambda task: str([task.json_schema, task.tools]))
        errors_in_a_row = 0
        if waiting:
            backend.load()  # Here, Ctrl-C can end a download.
        run, width = partial(_run_item, attempt), self._width(cell, backend)
        with closing(workers.each(run, waiting, width)) as finished:
            for row in finished:
                rows[row["task"]] = row = {"format": FORMAT, "key": keys[row["task"]], **row}
                self.on_item(False)
                causes = [w["message"] for w in row["warnings"] if w["kind"] == "error"]
                errors_in_a_row = errors_in_a_row + 1 if causes else 0
                if errors_in_a_row == MAX_ERRORS_IN_A_ROW:
                    raise RunError(causes[0] + "; the same command resumes" * bool(self.journal))
                if self.journal and not causes:  # A server that was down says nothing of the model.
                    self.journal.append(row)
        return CellResults(cell, setup, [rows[task.id] for task in self.tasks])

    def _width(self, cell: Cell, backend: Backend) -> int:
        # In a batch a task's clock would also count the others' work.
        if isinstance(backend, LocalBackend) and not cell.settings.timeout:
            return self.concurrency or backend.engine.width
        return self.concurrency or 1


def files_of(task: Task) -> list[Path]:
    """The files that a task's outcome depends on."""
    if isinstance(schema := task.json_schema, str):
        return [split_model_name(schema)[0]]
    return [task.tools] if isinstance(task.tools, Path) and schema is None else []


def _run_item(attempt: Attempts, task: Task) -> JsonObject:
    result, transcript = attempt(task)
    outcome = result.to_dict()
    del outcome["session_id"]
    verdict = score(task, result)
    return {"task": task.id, "verdict": verdict, **outcome, "transcript": transcript}


def _digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:24]
