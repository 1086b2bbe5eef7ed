"""An experiment's results as JSONL, CSV and what it takes to repeat it."""

import csv
import json
import platform
from collections.abc import Sequence
from importlib.metadata import distributions
from itertools import count
from pathlib import Path

from hermes_core.files.reading import read_text
from hermes_core.files.sheets import WORKBOOKS, workbook_sheets
from hermes_core.messages import JsonObject, to_json
from hermes_core.terminal.console import printable
from hermes_core.tools.mcp.config import is_mcp_file
from hermes_fc.evaluation.running.journal import FORMAT, Journal
from hermes_fc.evaluation.running.runner import CellResults
from hermes_fc.evaluation.scoring.verdicts import RULES
from hermes_fc.evaluation.tasks.task import Task

_FILES = ("results.jsonl", "results.csv", "experiment.json", "report.html")
_PACKAGES = ("hermes-fc", "torch", "transformers", "bitsandbytes", "llguidance", "pydantic")


def result_rows(tasks: Sequence[Task], results: Sequence[CellResults]) -> list[JsonObject]:
    return [
        {"cell": result.cell.label, "category": task.category, "query": task.query, **row}
        | ({"notes": task.own_columns} if task.own_columns else {})
        for result in results
        for task, row in zip(tasks, result.rows, strict=True)
    ]


def keep_earlier_results(folder: Path, rows: Sequence[JsonObject]) -> Path | None:
    """If the folder's results have runs that these rows lack, move them, and say where to."""
    outcomes = set(map(_outcome, rows))
    if all(_outcome(row) in outcomes for row in Journal(folder / "results.jsonl").read()):
        return None
    earlier = next(path for n in count(1) if not (path := folder / f"earlier-{n}").exists())
    earlier.mkdir()
    for name in (name for name in _FILES if (folder / name).exists()):
        (folder / name).rename(earlier / name)
    return earlier


def _outcome(row: JsonObject) -> str:
    return to_json([row.get(name) for name in ("key", "verdict", "answer", "calls")])


def write_data(folder: Path, tasks: Sequence[Task], results: Sequence[CellResults]) -> None:
    rows = result_rows(tasks, results)
    with (folder / "results.jsonl").open("w", encoding="utf-8") as file:
        file.writelines(json.dumps(row) + "\n" for row in rows)
    # The byte-order mark is how Excel knows UTF-8.
    with (folder / "results.csv").open("w", encoding="utf-8-sig", newline="") as file:
        flat = list(map(_flat, rows))
        writer = csv.DictWriter(file, list({name: None for row in flat for name in row}))
        writer.writeheader()
        writer.writerows(flat)
    manifest = json.dumps(_manifest(tasks, results), indent=1)
    (folder / "experiment.json").write_text(manifest, encoding="utf-8")


def _flat(row: JsonObject) -> JsonObject:
    names = ("cell", "task", "category", "verdict", "status", "query", "answer")
    calls = [{key: call[key] for key in ("name", "arguments", "status")} for call in row["calls"]]
    texts = {name: _not_a_formula(printable(row[name] or "")) for name in names}
    flat = {
        **texts,
        "harmful": len(row["harmful"]),
        "spare": row["spare"],
        "calls": to_json(calls),
        **row["usage"],
    }
    for heading, value in row.get("notes", {}).items():
        name = f"{heading} (task)" if str(heading).lower() in flat else str(heading)
        flat[_not_a_formula(printable(name))] = _not_a_formula(printable(str(value)))
    return flat


def _not_a_formula(text: str) -> str:
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text


def _manifest(tasks: Sequence[Task], results: Sequence[CellResults]) -> JsonObject:
    servers = filter(is_mcp_file, {path for task in tasks for path in task.tool_files})
    files = {path for task in tasks for path in task.files} - set(servers)  # These hold secrets.
    for settings in (result.cell.settings for result in results):
        files |= set(filter(None, [settings.prompt, settings.fewshot_file]))
    versions = {d.name: d.version for name in _PACKAGES for d in distributions(name=name)}
    return {
        "format": FORMAT,
        "rules": RULES,
        "versions": {"python": platform.python_version(), **versions},
        "folder": str(Path.cwd()),  # where the paths of files start
        "cells": [{"label": r.cell.label, "varied": r.cell.varied, **r.setup} for r in results],
        "tasks": [task.model_dump(mode="json", by_alias=True) for task in tasks],
        "files": {str(path): _contents(path) for path in sorted(files)},
    }


def _contents(path: Path) -> str:
    is_workbook = path.suffix.lower() in WORKBOOKS
    return to_json(workbook_sheets(path)) if is_workbook else read_text(path)
