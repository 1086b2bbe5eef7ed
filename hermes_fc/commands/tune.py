"""Find opening calls and examples for your tools or tasks, and write them as a config."""

import argparse
from pathlib import Path
from typing import Any

from hermes_core.errors import UsageError, require_extra
from hermes_core.files.reading import read_text
from hermes_core.terminal.console import print_answer
from hermes_core.terminal.flags import add_settings, given_settings, positive_number
from hermes_fc.commands.launching import add_task_flags, open_runner
from hermes_fc.evaluation.experiment import Experiment


def add_flags(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    number: dict[str, Any] = {"type": positive_number, "metavar": "N"}
    add("--out", type=Path, default=Path("best.yml"), help="the config (default: %(default)s)")
    add("--minutes", default=30, help="the most time to take (default: %(default)s)", **number)
    add("--budget", help="stop sooner, after this many task runs", **number)
    about = "with no --data, a real request, which opening calls should bear on; may be repeated"
    add("--query", action="append", default=[], metavar="TEXT", help=about)
    add("--requests", type=Path, metavar="FILE", help="more of those, one to a line")
    about = "URL or MODEL@URL of a model that explores instead"
    add("--teacher", metavar="URL", help=about)
    add_task_flags(parser)
    add_settings(parser, leave_out=["db", "config", "fewshot_file"])


def run(flags: argparse.Namespace) -> int:
    require_extra("eval", "scipy")
    from hermes_fc.tuning.saving import check_out
    from hermes_fc.tuning.trials import Allowance, Trials
    from hermes_fc.tuning.tune import tune_on_tasks, tune_on_tools

    allowance = Allowance(flags.minutes, flags.budget)
    if not (flags.data or flags.tools):
        raise UsageError("name your tools with --tools or --mcp, or your tasks with --data")
    if flags.data and (flags.query or flags.requests):
        raise UsageError("--query and --requests are for tuning with no --data")
    check_out(flags.out, flags.data or [])
    requests = [*flags.query, *(_read_requests(flags.requests) if flags.requests else [])]
    tasks = Experiment().overridden(vars(flags), {}).all_tasks() if flags.data else []
    with open_runner(flags, flags.out.with_suffix(".journal.jsonl"), flags.budget) as runner:
        trials = Trials(runner, given_settings(flags), allowance, flags.teacher)
        if tasks:
            tuned = tune_on_tasks(trials, tasks, flags.out)
        else:
            tuned = tune_on_tools(trials, flags.tools, flags.sandbox, requests, flags.out)
    print_answer("\n".join([*tuned.summary, f"Wrote {flags.out}: {tuned.description}."]))
    return 0


def _read_requests(path: Path) -> list[str]:
    if path.suffix.lower() not in (".txt", ""):
        raise UsageError(f"--requests {path} must be a .txt file; tasks go in --data")
    lines = [line.strip() for line in read_text(path).splitlines()]
    if not (requests := [line for line in lines if line and not line.startswith("# ")]):
        raise UsageError(f"{path} has no requests; write one on each line")
    return requests
