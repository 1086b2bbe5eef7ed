"""Pair two finished experiments on the tasks that they share."""

import argparse
from pathlib import Path

from hermes_core.errors import UsageError, require_extra
from hermes_core.terminal.console import print_answer, print_table
from hermes_fc.evaluation.journal import read_lines
from hermes_fc.evaluation.results import TaskResult

_NAMED_TASKS = 10


def add_flags(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("a", type=Path, metavar="A", help="the --out folder of one")
    parser.add_argument("b", type=Path, metavar="B", help="and of the other")


def run(flags: argparse.Namespace) -> int:
    require_extra("eval", "scipy")
    from hermes_fc.evaluation.report import summary

    def settings_in(folder: Path) -> dict[str, summary.SettingRuns]:
        path = folder if folder.is_file() else folder / "results.jsonl"
        try:
            rows = list(map(TaskResult.from_json, read_lines(path)))
        except (KeyError, TypeError):
            rows = []
        if not rows:
            raise UsageError(f"{folder} holds no finished experiment: it needs a results.jsonl")
        return {setting.label: setting for setting in summary.pooled(rows)}

    a, b = settings_in(flags.a), settings_in(flags.b)
    # Each setting of B is paired with A's of the same label, or else with A's first.
    pairs = [(a.get(label, next(iter(a.values()))), setting) for label, setting in b.items()]
    lines, remarks = [], []
    for before, after in pairs:
        if not (shared := summary.same_tasks(before, after)):
            raise UsageError("the two experiments share no task with the same query")
        if left_out := len(before.runs) + len(after.runs) - 2 * len(shared):
            remarks.append(f"Left out: {left_out} task(s) that only one of them has.")
        old_rules, new_rules = before.rows[0].rules, after.rows[0].rules
        if old_rules != new_rules:
            remarks.append(
                f"A was scored under rules {old_rules} and B under rules {new_rules}, "
                "so the same reply may score differently. Run the older one again to compare."
            )
        before, after = before.on(shared), after.on(shared.values())
        lines.append(
            {
                "A": before.label,
                "B": after.label,
                "right in A": before.right,
                "right in B": after.right,
                "harmful in A": before.harm if old_rules > 1 else "not counted",
                "harmful in B": after.harm if new_rules > 1 else "not counted",
                "rules": old_rules if old_rules == new_rules else f"{old_rules}/{new_rules}",
                "points gained [95%]": summary.gain(before, after, len(pairs)),
            }
        )
        for word, sign in (("gains", 1), ("loses", -1)):
            if names := [name for name, _ in summary.moved_tasks(before, after, sign)]:
                others = len(names) - _NAMED_TASKS
                more = f" and {others} more" if others > 0 else ""
                remarks.append(f"B ({after.label}) {word} {', '.join(names[:_NAMED_TASKS])}{more}.")
    print_table(lines)
    print_answer("\n".join(dict.fromkeys(remarks)) or "Every task has the same score.")
    return 0
