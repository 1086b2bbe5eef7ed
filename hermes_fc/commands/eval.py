"""Run tasks over a grid of settings, and compare the cells."""

import argparse
import re
from collections.abc import Sequence
from pathlib import Path

from hermes_core.errors import UsageError, require_extra
from hermes_core.events import Notice
from hermes_core.messages import JsonObject, to_json
from hermes_core.terminal.console import Console, print_answer, print_table
from hermes_core.terminal.flags import add_flag, add_settings, given_settings
from hermes_fc.commands.launching import add_task_flags, open_runner, open_toolbox
from hermes_fc.evaluation.experiment import Cell, Experiment
from hermes_fc.evaluation.running.runner import Runner
from hermes_fc.evaluation.tasks.task import Task
from prompter import Prompter


def add_flags(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("experiment", nargs="?", type=Path, help="a YAML file of the same choices; flags win")
    add("--out", type=Path, default=Path("eval-results"), help="folder (default: %(default)s)")
    add("--only", metavar="ID", help="watch one task run again, and save nothing")
    about = "exit with 3 if any setting's accuracy is below this, such as 0.8"
    add_flag(parser, "fail_under", type=_share, default=0.0, metavar="SHARE", help=about)
    add_task_flags(parser)
    add_settings(parser, leave_out=["db"], several=True)
    parser.usage = "%(prog)s [experiment] [options]"


def run(flags: argparse.Namespace) -> int:
    require_extra("eval", "scipy", "matplotlib")
    from hermes_fc.evaluation.report.outputs import result_rows
    from hermes_fc.evaluation.report.page import write_results
    from hermes_fc.evaluation.report.summary import pooled, summary_table

    experiment = Experiment.read(flags.experiment, Console()) if flags.experiment else Experiment()
    # A switch that is typed bare, with no values, means true.
    grid = {name: True if v == [] else v for name, v in given_settings(flags).items()}
    experiment = experiment.overridden(vars(flags), grid)
    cells, tasks = experiment.all_cells(), experiment.all_tasks()
    for cell in cells:
        Prompter(cell.settings)  # Meet a bad file now, not hours into the run.
    if flags.only:
        return _watch(flags, cells, tasks)
    total = len(cells) * len(tasks)
    with open_runner(flags, tasks, flags.out / "journal.jsonl", total) as runner:
        results = runner.run(cells, tasks)
    rows = result_rows(tasks, results)
    write_results(flags.out, tasks, results, Console())
    print_table(summary_table(settings := pooled(rows)))
    print(f"Report: {flags.out / 'report.html'}")
    below = [each for each in settings if each.accuracy < flags.fail_under]
    for each in below:
        Console()(
            Notice(f"{each.label} is below --fail_under {flags.fail_under:g}", is_warning=True)
        )
    return 1 if _has_errors(rows) else 3 if below else 0


def _has_errors(rows: Sequence[JsonObject]) -> bool:
    return any(row["fault"] or row["verdict"] == row["status"] == "error" for row in rows)


def _share(text: str) -> float:
    if not re.fullmatch(r"0?\.\d+|0|1(\.0+)?", text):
        raise argparse.ArgumentTypeError(f"{text!r} is not a share from 0 to 1, such as 0.8")
    return float(text)


def _watch(flags: argparse.Namespace, cells: Sequence[Cell], tasks: Sequence[Task]) -> int:
    if not (chosen := [task for task in tasks if task.id == flags.only]):
        raise UsageError(f"no task has the id {flags.only}; the first is {tasks[0].id}")
    console, task, rows = Console(), chosen[0], []
    with Runner(open_toolbox(flags, chosen, console), None, console, watch=console) as runner:
        for cell in cells:
            console(Notice(f"{cell.label}: {task.query}"))
            rows += runner.run_cell(cell, chosen).rows
            print_answer("; ".join([f"{cell.label}: {rows[-1]['verdict']}", *rows[-1]["why"]]))
    wanted = {"calls", "other_calls", "facts", "after", "expected", "then"}
    print_answer(f"expected: {to_json(task.model_dump(include=wanted, exclude_defaults=True))}")
    return int(_has_errors(rows))
