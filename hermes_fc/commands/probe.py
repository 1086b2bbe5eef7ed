"""Find out whether a model really calls tools, in five harmless tasks."""

import argparse

from hermes_core.settings import Settings
from hermes_core.terminal.console import Console, print_table
from hermes_core.terminal.flags import add_settings, given_settings
from hermes_fc.evaluation.experiment import Cell
from hermes_fc.evaluation.results import TaskResult
from hermes_fc.evaluation.runner import Runner
from hermes_fc.evaluation.tasks import SUITE, load_tasks
from hermes_fc.evaluation.toolbox import Toolbox


def add_flags(parser: argparse.ArgumentParser) -> None:
    add_settings(parser, leave_out=["config"])


def run(flags: argparse.Namespace) -> int:
    cell = Cell(Settings.of({"max_new_tokens": 400} | given_settings(flags)), {})
    tasks = load_tasks([str(SUITE / "probe.yml")], "all", None)
    for task in tasks:
        task.tools = SUITE / "probe.py"
    result = Runner(Toolbox(), None, Console()).run([cell], tasks)[0]
    counts = [_counts(row) for row in result.rows]
    print_table(
        [
            {"task": row.task, **count, "verdict": row.verdict}
            for row, count in zip(result.rows, counts, strict=True)
        ]
    )
    totals = {name: sum(count[name] for count in counts) for name in counts[0]}
    right = sum(row.right for row in result.rows)
    is_clean = not (totals["narrated"] or totals["rejected"] or totals["looped"])
    conclusion = "calls tools" if is_clean and right >= len(tasks) - 1 else "calls tools unreliably"
    print(
        f"This model {conclusion if totals['executed'] else 'does not call tools'}: "
        f"{', '.join(f'{count} {name}' for name, count in totals.items())}; "
        f"{right} of {len(tasks)} tasks right."
    )
    return 0 if totals["executed"] else 3


def _counts(row: TaskResult) -> dict[str, int]:
    kinds = [warning.kind for warning in row.warnings]
    refused = sum(call.status in ("invalid", "denied") for call in row.calls)
    return {
        "executed": len(row.calls) - refused,
        "narrated": kinds.count("narrated_call"),
        "rejected": refused,
        "looped": int(row.status == "loop"),
    }
