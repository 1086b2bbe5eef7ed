"""Run tasks over a grid of settings, and compare the cells."""

import argparse
from collections.abc import Sequence
from functools import cache
from pathlib import Path

import rich.console
import rich.progress

from functioncall import DEFAULT_TOOLS
from hermes_core.errors import RunError, UsageError, require_extra
from hermes_core.messages import ToolCall
from hermes_core.terminal.console import Console
from hermes_core.terminal.flags import add_flag, add_settings, given_settings, positive_number
from hermes_core.tools.loading import Functions, functions_in_file
from hermes_fc.evaluation.attempts import Toolbox
from hermes_fc.evaluation.experiment import Cell, Experiment
from hermes_fc.evaluation.journal import Journal
from hermes_fc.evaluation.replay import Recording
from hermes_fc.evaluation.runner import CellResults, Runner
from hermes_fc.evaluation.tasks import Task, load_tasks
from hermes_fc.tables import print_table
from jsonmode import read_schema
from prompter import Prompter


def add_flags(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("experiment", nargs="?", type=Path, help="a YAML file of the same choices; flags win")
    add("--data", nargs="+", metavar="FILE", help="task or BFCL files, tuning, reporting")
    add("--tools", type=Path, metavar="FILE.py", help="for tasks that name no tools")
    add("--rows", choices=["all", "even", "odd"], help="which rows of each file, counting from 0")
    add("--limit", type=positive_number, metavar="N", help="of each file, spread evenly")
    add("--out", type=Path, default=Path("eval-results"), help="folder (default: %(default)s)")
    add("--allow", action="append", default=[], metavar="TOOL", help="run this tool unasked")
    add_flag(
        parser,
        "concurrency",
        type=positive_number,
        metavar="N",
        help="tasks at once (default: a full batch, or 1 with --base_url or --timeout)",
    )
    recording = parser.add_mutually_exclusive_group().add_argument
    recording("--record", type=Path, metavar="FILE", help="keep tool results here, and reuse them")
    recording("--replay", type=Path, metavar="FILE", help="take every tool result from here")
    add_settings(parser, leave_out=["db"], several=True)


def run(flags: argparse.Namespace) -> int:
    require_extra("eval", "scipy", "matplotlib")
    from hermes_fc.evaluation.outputs import summary_table, write_data
    from hermes_fc.evaluation.report import write_report

    experiment = _experiment(flags)
    cells = experiment.all_cells()
    tasks = load_tasks(experiment.data, experiment.rows, experiment.limit)
    for task in tasks:
        task.tools = (experiment.tools or DEFAULT_TOOLS) if task.tools is None else task.tools
    try:
        results = run_cells(cells, tasks, flags)
        write_data(flags.out, tasks, results)
        write_report(flags.out, tasks, results)
    except OSError as error:
        raise RunError(f"cannot write {error.filename or flags.out}: {error.strerror}") from error
    print_table(summary_table(results))
    print(f"Report: {flags.out / 'report.html'}")
    return int(any(row["status"] == "error" for result in results for row in result.rows))


def run_cells(
    cells: Sequence[Cell], tasks: Sequence[Task], flags: argparse.Namespace
) -> list[CellResults]:
    console = Console()
    progress = rich.progress.Progress(
        *rich.progress.Progress.get_default_columns(),
        rich.progress.MofNCompleteColumn(),
        console=rich.console.Console(stderr=True),
        speed_estimate_period=3600,
    )
    bar = progress.add_task("Running", total=len(cells) * len(tasks))
    recorded = flags.record or flags.replay
    recording = Recording(recorded, may_run=not flags.replay) if recorded else None

    @cache
    def functions(path: Path) -> Functions:
        found = functions_in_file(path)
        return list(map(recording.wrap, found)) if recording else found

    def approve(call: ToolCall) -> bool:
        if call.name in flags.allow or (flags.concurrency or 1) > 1:
            return call.name in flags.allow
        progress.stop()
        try:
            return console.approve(call)
        finally:
            progress.start()

    def on_item(was_saved: bool) -> None:
        if was_saved:  # These took no time, and would spoil the estimate of what is left.
            progress.reset(bar, completed=int(progress.tasks[0].completed) + 1)
        else:
            progress.advance(bar)

    toolbox = Toolbox(functions, approve)
    _check_files(cells, tasks, toolbox)
    flags.out.mkdir(parents=True, exist_ok=True)
    journal = Journal(flags.out / "journal.jsonl")
    with progress:
        return Runner(tasks, toolbox, journal, console, on_item, flags.concurrency).run(cells)


def _experiment(flags: argparse.Namespace) -> Experiment:
    experiment = Experiment.read(flags.experiment) if flags.experiment else Experiment()
    given = {name: getattr(flags, name) for name in ("data", "tools", "rows", "limit")}
    # A switch that is typed bare, with no values, means true.
    grid = {name: True if v == [] else v for name, v in given_settings(flags).items()}
    changes = {name: value for name, value in given.items() if value}
    return experiment.model_copy(update=changes | {"grid": experiment.grid | grid})


def _check_files(cells: Sequence[Cell], tasks: Sequence[Task], toolbox: Toolbox) -> None:
    """Meet a bad file now, not hours into the run."""
    for cell in cells:
        Prompter(cell.settings)
    for schema in {task.json_schema for task in tasks if isinstance(task.json_schema, str)}:
        read_schema(schema)
    for task in tasks:
        if isinstance(task.tools, Path):
            names = [function.__name__ for function in toolbox.functions(task.tools)]
        else:
            names = [tool["function"]["name"] for tool in task.tools or []]
        if unknown := [call.name for call in task.calls or [] if call.name not in names]:
            raise UsageError(f"task {task.id} expects {unknown[0]}, which is not among its tools")
