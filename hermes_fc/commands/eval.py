"""Run tasks over a grid of settings, and compare the cells."""

import argparse
import re
from collections.abc import Sequence
from pathlib import Path

from hermes_core.errors import UsageError, require_extra
from hermes_core.events import Notice
from hermes_core.messages import to_json
from hermes_core.terminal.console import Console, print_answer, print_table
from hermes_core.terminal.flags import add_flag, add_settings, given_settings, positive_number
from hermes_fc.api import JOURNAL, run_experiment
from hermes_fc.commands.launching import add_task_flags, open_runner, open_toolbox
from hermes_fc.evaluation.experiment import Cell, Experiment
from hermes_fc.evaluation.results import TaskResult
from hermes_fc.evaluation.runner import Runner
from hermes_fc.evaluation.tasks import Task


def add_flags(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("experiment", nargs="?", type=Path, help="a YAML file of the same choices; flags win")
    add("--out", type=Path, default=Path("eval-results"), help="folder (default: %(default)s)")
    add("--only", metavar="ID", help="watch one task run again, and save nothing")
    about = "exit with 3 if any setting's accuracy is below this, such as 0.8"
    add_flag(parser, "fail_under", type=_share, default=0.0, metavar="SHARE", help=about)
    about = "run each setting N times, with other examples and, when sampling, other seeds"
    add("--repeats", type=positive_number, metavar="N", help=about)
    add_task_flags(parser)
    add_settings(parser, leave_out=["db"], several=True)
    parser.usage = "%(prog)s [experiment] [options]"


def run(flags: argparse.Namespace) -> int:
    require_extra("eval", "scipy", "matplotlib")
    experiment = Experiment.read(flags.experiment, Console()) if flags.experiment else Experiment()
    # A switch that is typed bare, with no values, means true.
    grid = {name: True if v == [] else v for name, v in given_settings(flags).items()}
    experiment = experiment.overridden(vars(flags), grid)
    flags.in_place = experiment.in_place
    cells, tasks = experiment.all_cells(), experiment.all_tasks()
    if flags.only:
        return _run_one_task(flags, cells, tasks)
    with open_runner(flags, flags.out / JOURNAL, len(cells) * len(tasks)) as runner:
        evaluation, report = run_experiment(runner, cells, tasks, flags.out)
    assert report
    for table in (report.treatments, report.failures, report.scores):
        print_table(table)
        print()
    print_answer("\n".join([report.conclusion, *report.caveats]))
    print(f"Report: {flags.out / 'report.html'}")
    below = [each.label for each in report.settings if each.accuracy < flags.fail_under]
    for label in below:
        Console()(Notice(f"{label} is below --fail_under {flags.fail_under:g}", is_warning=True))
    return 1 if _has_errors(evaluation.rows) else 3 if below else 0


def _has_errors(rows: Sequence[TaskResult]) -> bool:
    return any(row.fault or row.verdict == row.status == "error" for row in rows)


def _share(text: str) -> float:
    if not re.fullmatch(r"0?\.\d+|0|1(\.0+)?", text):
        raise argparse.ArgumentTypeError(f"{text!r} is not a share from 0 to 1, such as 0.8")
    return float(text)


def _run_one_task(flags: argparse.Namespace, cells: Sequence[Cell], tasks: Sequence[Task]) -> int:
    if not (chosen := [task for task in tasks if task.id == flags.only]):
        raise UsageError(f"no task has the id {flags.only}; the first is {tasks[0].id}")
    console, task, rows = Console(), chosen[0], []
    with Runner(open_toolbox(flags, console.approve), None, console, on_event=console) as runner:
        for cell in cells:
            console(Notice(f"{cell.label}: {task.query}"))
            rows += run_experiment(runner, [cell], chosen, None)[0].rows
            print_answer("; ".join([f"{cell.label}: {rows[-1].verdict}", *rows[-1].why]))
            for change in rows[-1].changes:
                print_answer(f"  {change}")
    wanted = {"calls", "other_calls", "facts", "after", "solution", "expected", "then"}
    print_answer(f"expected: {to_json(task.model_dump(include=wanted, exclude_defaults=True))}")
    return int(_has_errors(rows))
