"""Make examples from your tasks, find how best to show them, and write that as a config."""

import argparse
from pathlib import Path

from hermes_core.errors import UsageError, require_extra
from hermes_core.terminal.console import print_answer
from hermes_core.terminal.flags import add_settings, given_settings, positive_number
from hermes_fc.commands.launching import add_task_flags, open_runner
from hermes_fc.evaluation.experiment import Experiment


def add_flags(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--out", type=Path, default=Path("best.yml"), help="the config (default: %(default)s)")
    about = "task runs to spend (default: 5 for each task)"
    add("--budget", type=positive_number, metavar="N", help=about)
    add_task_flags(parser)
    add_settings(parser, leave_out=["db", "config", "fewshot_file"])


def run(flags: argparse.Namespace) -> int:
    require_extra("eval", "scipy")
    from hermes_fc.tuning.tune import check_out, checked_budget, search_config

    if not flags.data:
        raise UsageError("name your tasks with --data; the shipped ones are --data train")
    check_out(flags.out, flags.data)
    given, tasks = given_settings(flags), Experiment().overridden(vars(flags), {}).all_tasks()
    budget = checked_budget(flags.budget, tasks, given)
    with open_runner(flags, tasks, flags.out.with_suffix(".journal.jsonl"), budget) as runner:
        tuned = search_config(runner, tasks, given, budget)
        tuned.save(flags.out)
    print_answer("\n".join([*tuned.summary, f"Wrote {flags.out}: {tuned.description}."]))
    return 0
