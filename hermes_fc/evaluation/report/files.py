"""The files of an experiment's folder: its rows, its report, and what it takes to repeat it."""

import csv
import json
from collections.abc import Sequence
from itertools import count
from pathlib import Path

from hermes_core.events import Notice
from hermes_core.messages import JsonObject, to_json
from hermes_core.terminal.console import printable
from hermes_fc.evaluation.journal import FORMAT, read_lines, writing
from hermes_fc.evaluation.manifest import Manifest, portable
from hermes_fc.evaluation.report import plots
from hermes_fc.evaluation.report.page import ExperimentReport
from hermes_fc.evaluation.results import TaskResult
from hermes_fc.evaluation.runner import CellResults, Runner
from hermes_fc.evaluation.scoring.verdicts import RULES
from hermes_fc.evaluation.tasks import Task
from hermes_fc.evaluation.toolbox import Toolbox

_REPORTS = ("report.md", "report.html", "table.tex")
_FILES = ("results.jsonl", "results.csv", "experiment.json", *_REPORTS, *plots.FILES)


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
            flat = list(map(_spreadsheet_line, rows))
            writer = csv.DictWriter(file, list({name: None for row in flat for name in row}))
            writer.writeheader()
            writer.writerows(flat)
        cells = [{"label": r.cell.label, "varied": r.cell.varied, **r.setup} for r in results]
        manifest = Manifest(cells, list(tasks)).to_json(folder)
        (folder / "experiment.json").write_text(json.dumps(manifest, indent=1), encoding="utf-8")

        report = ExperimentReport(tasks, results, runner.toolbox)
        for name in plots.FILES:
            (folder / name).unlink(missing_ok=True)
        for plot in report.plots:
            (folder / f"{plot.name}.png").write_bytes(plot.png)
            (folder / f"{plot.name}.pdf").write_bytes(plot.pdf)
        command = _command(portable(folder), results, runner.toolbox)
        for name in _REPORTS:
            text = report.render(name, rules=RULES, versions=manifest["versions"], command=command)
            (folder / name).write_text(text, "utf-8", errors="replace")
    return report


def _command(folder: Path, results: Sequence[CellResults], toolbox: Toolbox) -> list[str] | None:
    """The command that repeats the run, unless it was given objects that no file holds."""
    if toolbox.has_objects or any(each.cell.examples for each in results):
        return None
    words = ["hermes-fc", "eval", str(folder / "experiment.json"), "--out", f"{folder}-again"]
    commits = {each.commit for each in results}
    if len(commits) == 1 and (commit := commits.pop()):  # The hub's model may be updated.
        words += ["--revision", commit]
    words += [word for name in toolbox.allowed for word in ("--allow", name)]
    words += ["--in_place"] if toolbox.isolation.in_place else []
    return (
        [*words, "--replay", str(portable(toolbox.recording.path))] if toolbox.recording else words
    )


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


def _spreadsheet_line(row: TaskResult) -> JsonObject:
    columns = row.to_columns()
    if columns["harmful"] is None:
        columns["harmful"] = "not judged"
    return {str(_for_csv(name)): _for_csv(value) for name, value in columns.items()}


def _for_csv(value: object) -> object:
    """A number, or text that a spreadsheet will not run as a formula."""
    if isinstance(value, int | float | None):
        return value
    text = printable(str(value))
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text
