"""What `eval` and `tune` share: the flags for tasks and tools, and a runner with a progress bar."""

import argparse
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from hermes_core.events import Notice
from hermes_core.guard.consent import Approve
from hermes_core.messages import ToolCall
from hermes_core.terminal.console import Console, progress_bar
from hermes_core.terminal.flags import add_allow_flag, add_flag, add_tool_flags, positive_number
from hermes_fc.evaluation.journal import writing
from hermes_fc.evaluation.recording import Recording
from hermes_fc.evaluation.runner import Runner
from hermes_fc.evaluation.sandbox.environment import Isolation
from hermes_fc.evaluation.tasks import SHIPPED
from hermes_fc.evaluation.toolbox import Toolbox


def add_task_flags(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--data", nargs="+", metavar="FILE", help=f"task or BFCL files, or {', '.join(SHIPPED)}")
    add_tool_flags(parser)
    add("--schema", metavar="FILE", help="for tasks that expect JSON and name no schema")
    add("--scorer", metavar="FILE.py", help="its score(task, result) must also pass")
    add("--rows", choices=["all", "even", "odd"], help="which rows of each file, counting from 0")
    add("--limit", type=positive_number, metavar="N", help="of each file, spread evenly")
    about = "a file or folder of which each task gets its own copy; may be repeated"
    add("--sandbox", action="append", default=[], type=Path, metavar="PATH", help=about)
    about = "let tasks change real things; they then run one at a time"
    add_flag(parser, "in_place", action="store_true", help=about)
    add_allow_flag(parser)
    add(
        "--concurrency",
        type=positive_number,
        metavar="N",
        help="tasks at once (default: a full batch, or 1 with --base_url or --timeout)",
    )
    recording = parser.add_mutually_exclusive_group().add_argument
    recording("--record", type=Path, metavar="FILE", help="keep tool results here, and reuse them")
    recording("--replay", type=Path, metavar="FILE", help="take every tool result from here")


def open_toolbox(flags: argparse.Namespace, approve: Approve) -> Toolbox:
    recorded = flags.record or flags.replay
    recording = Recording(recorded, may_run=not flags.replay) if recorded else None
    return Toolbox(flags.allow, approve, recording, isolation=Isolation(flags.in_place, flags.out))


@contextmanager
def open_runner(flags: argparse.Namespace, journal: Path, total: int | None) -> Iterator[Runner]:
    console = Console()
    progress = progress_bar()
    bar = progress.add_task("Running", total=total, visible=bool(total))  # `tune` may run no task.
    reused = 0

    def approve(call: ToolCall) -> object:
        if (flags.concurrency or 1) > 1:
            return False
        progress.stop()
        try:
            return console.approve(call)
        finally:
            progress.start()

    def on_run(was_saved: bool) -> None:
        nonlocal reused
        reused += was_saved
        progress.update(bar, visible=True)
        if was_saved:  # These took no time, and would spoil the estimate of what is left.
            progress.reset(bar, completed=int(progress.tasks[0].completed) + 1)
        else:
            progress.advance(bar)

    with writing():
        toolbox = open_toolbox(flags, approve)
        with progress, Runner(toolbox, journal, console, on_run, flags.concurrency) as runner:
            yield runner
    if reused:
        console(Notice(f"Resumed {reused} run(s) from {journal}; remove it to run them anew."))
