"""The files of an experiment's folder: its rows, its report, and what it takes to repeat it."""

import csv
import json
from collections.abc import Sequence
from itertools import count
from pathlib import Path

from hermes_core.events import Notice
from hermes_core.messages import JsonObject, to_json
from hermes_core.terminal.console import printable
from hermes_core.tools.mcp.config import is_mcp_file
from hermes_fc.evaluation.experiment import stored_text
from hermes_fc.evaluation.journal import FORMAT, read_lines, writing
from hermes_fc.evaluation.report.methods import versions
from hermes_fc.evaluation.report.page import Report, how_to_repeat
from hermes_fc.evaluation.results import TaskResult
from hermes_fc.evaluation.runner import CellResults, Runner
from hermes_fc.evaluation.scoring import RULES
from hermes_fc.evaluation.tasks import Task

_PLOTS = ("accuracy.png", "time.png")
_FILES = ("results.jsonl", "results.csv", "experiment.json", "report.html", "report.md", *_PLOTS)


def write_results(
    folder: Path, tasks: Sequence[Task], results: Sequence[CellResults], runner: Runner
) -> Report:
    rows = [row for result in results for row in result.rows]
    with writing():
        if earlier := _keep_earlier_results(folder, rows):
            runner.emit(Notice(f"The last run had other results. They are now in {earlier}."))
        with (folder / "results.jsonl").open("w", encoding="utf-8") as file:
            file.writelines(json.dumps({"format": FORMAT} | row.to_json()) + "\n" for row in rows)
        # The byte-order mark is how Excel knows UTF-8.
        with (folder / "results.csv").open("w", encoding="utf-8-sig", newline="") as file:
            flat = list(map(_flat, rows))
            writer = csv.DictWriter(file, list({name: None for row in flat for name in row}))
            writer.writeheader()
            writer.writerows(flat)
        manifest = json.dumps(_manifest(tasks, results), indent=1)
        (folder / "experiment.json").write_text(manifest, encoding="utf-8")

        report = Report.of(tasks, results, how_to_repeat(folder, results, runner.toolbox))
        for name in _PLOTS:
            (folder / name).unlink(missing_ok=True)
        for name, image in report.images.items():
            (folder / name).write_bytes(image)
        (folder / "report.md").write_text(report.as_markdown(), "utf-8", errors="replace")
        (folder / "report.html").write_text(report.as_html(), "utf-8", errors="replace")
    return report


def _keep_earlier_results(folder: Path, rows: Sequence[TaskResult]) -> Path | None:
    """If the folder's results have runs that these rows lack, move them, and say where to."""

    def outcome(line: JsonObject) -> str:
        return to_json([line.get(name) for name in ("key", "verdict", "answer", "calls")])

    outcomes = {outcome(row.to_json()) for row in rows}
    if all(outcome(line) in outcomes for line in read_lines(folder / "results.jsonl")):
        return None
    earlier = next(path for n in count(1) if not (path := folder / f"earlier-{n}").exists())
    earlier.mkdir()
    for name in (name for name in _FILES if (folder / name).exists()):
        (folder / name).rename(earlier / name)
    return earlier


def _flat(row: TaskResult) -> JsonObject:
    names = ("cell", "task", "category", "verdict", "status", "query", "answer")
    calls = [{"name": c.name, "arguments": c.arguments, "status": c.status} for c in row.calls]
    flat: JsonObject = {name: _as_cell(getattr(row, name) or "") for name in names}
    flat |= {"harmful": row.harmful, "calls": to_json(calls), **vars(row.usage)}
    flat |= {"spare": row.spare, **row.treatment}
    for heading, value in row.notes.items():
        name = f"{heading} (task)" if str(heading).lower() in flat else str(heading)
        flat[_as_cell(name)] = _as_cell(str(value))
    return flat


def _as_cell(text: str) -> str:
    """Text that a spreadsheet will not run as a formula."""
    text = printable(text)
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text


def _manifest(tasks: Sequence[Task], results: Sequence[CellResults]) -> JsonObject:
    servers = filter(is_mcp_file, {path for task in tasks for path in task.tool_files})
    files = {path for task in tasks for path in task.files} - set(servers)  # These hold secrets.
    for settings in (result.cell.settings for result in results):
        files |= set(filter(None, [settings.prompt, settings.fewshot_file]))
    return {
        "format": FORMAT,
        "rules": RULES,
        "versions": versions(),
        "folder": str(Path.cwd()),  # where the paths of files start
        "cells": [{"label": r.cell.label, "varied": r.cell.varied, **r.setup} for r in results],
        "tasks": [task.as_json() for task in tasks],
        "files": {str(path): stored_text(path) for path in sorted(files)},
    }
