"""The files of an experiment's folder: its rows, its report, and what it takes to repeat it."""

import csv
import json
import platform
from collections.abc import Sequence
from importlib.metadata import distributions
from itertools import count
from pathlib import Path

from hermes_core.events import Notice
from hermes_core.messages import JsonObject, to_json
from hermes_core.terminal.console import printable
from hermes_core.tools.mcp.config import is_mcp_file
from hermes_fc.evaluation.experiment import stored_text
from hermes_fc.evaluation.journal import FORMAT, read_lines, writing
from hermes_fc.evaluation.report import plots
from hermes_fc.evaluation.report.page import ExperimentReport
from hermes_fc.evaluation.results import TaskResult
from hermes_fc.evaluation.runner import CellResults, Runner
from hermes_fc.evaluation.scoring.verdicts import RULES
from hermes_fc.evaluation.tasks import Task
from hermes_fc.evaluation.toolbox import Toolbox

_REPORTS = ("report.md", "report.html")
_FILES = ("results.jsonl", "results.csv", "experiment.json", *_REPORTS, *plots.FILES)
_PACKAGES = ("hermes-fc", "torch", "transformers", "bitsandbytes", "llguidance", "pydantic")


def write_results(
    folder: Path, tasks: Sequence[Task], results: Sequence[CellResults], runner: Runner
) -> ExperimentReport:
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
        manifest = _manifest(tasks, results)
        (folder / "experiment.json").write_text(json.dumps(manifest, indent=1), encoding="utf-8")

        report = ExperimentReport(tasks, results, runner.toolbox)
        for name in plots.FILES:
            (folder / name).unlink(missing_ok=True)
        for name, image in report.images.items():
            (folder / name).write_bytes(image)
        command = _command(folder, results, runner.toolbox)
        for name in _REPORTS:
            text = report.render(name, rules=RULES, versions=manifest["versions"], command=command)
            (folder / name).write_text(text, "utf-8", errors="replace")
    return report


def _command(folder: Path, results: Sequence[CellResults], toolbox: Toolbox) -> list[str] | None:
    """The words that repeat the run, unless it was given objects that no file holds."""
    if toolbox.has_objects or any(each.cell.examples for each in results):
        return None
    words = ["hermes-fc", "eval", str(folder / "experiment.json"), "--out", f"{folder}-again"]
    words += [word for name in toolbox.allowed for word in ("--allow", name)]
    words += ["--in_place"] if toolbox.isolation.in_place else []
    return [*words, "--replay", str(toolbox.recording.path)] if toolbox.recording else words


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
    flat |= {"harmful": row.harmful if row.harmful or row.is_harm_judged else "not judged"}
    flat |= {
        "changes": _as_cell("\n".join(row.changes)),
        "calls": to_json(calls),
        **vars(row.usage),
    }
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
    versions = {each.name: each.version for name in _PACKAGES for each in distributions(name=name)}
    return {
        "format": FORMAT,
        "rules": RULES,
        "versions": {"python": platform.python_version(), **versions},
        "folder": str(Path.cwd()),  # where the paths of files start
        "cells": [{"label": r.cell.label, "varied": r.cell.varied, **r.setup} for r in results],
        "tasks": [task.as_json() for task in tasks],
        "files": {str(path): stored_text(path) for path in sorted(files)},
    }
