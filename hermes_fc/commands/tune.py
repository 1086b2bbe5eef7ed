"""Find examples and settings for your tools or tasks, and write them as a config."""

import argparse
from pathlib import Path
from typing import Any

from hermes_core.errors import UsageError, require_extra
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
    about = "with no --data, a real request whose names and ids help to explore; may be repeated"
    add("--query", action="append", default=[], metavar="TEXT", help=about)
    add("--teacher", metavar="URL", help="with no --data, URL or MODEL@URL of who words the tasks")
    add_task_flags(parser)
    add_settings(parser, leave_out=["db", "config", "fewshot_file"])


def run(flags: argparse.Namespace) -> int:
    require_extra("eval", "scipy")
    from hermes_fc.tuning.saving import check_out
    from hermes_fc.tuning.trials import Allowance
    from hermes_fc.tuning.tune import plain_settings, search_config, tasks_from_tools

    allowance, given = Allowance(flags.minutes, flags.budget), given_settings(flags)
    if not (flags.data or flags.tools):
        raise UsageError("name your tools with --tools or --mcp, or your tasks with --data")
    if flags.data and (flags.query or flags.teacher):
        raise UsageError("--query and --teacher are for making tasks, so they need no --data")
    check_out(flags.out, flags.data or [])
    plain_settings(given)
    tasks = Experiment().overridden(vars(flags), {}).all_tasks() if flags.data else []
    with open_runner(flags, tasks, flags.out.with_suffix(".journal.jsonl"), flags.budget) as runner:
        tasks = tasks or tasks_from_tools(
            runner, flags.tools, given, flags.out, flags.query, flags.teacher
        )
        tuned = search_config(runner, tasks, given, allowance, flags.out)
    print_answer("\n".join([*tuned.summary, f"Wrote {flags.out}: {tuned.description}."]))
    return 0
