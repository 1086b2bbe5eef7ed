"""An experiment's rows by setting, with seeds pooled: its tables, and its conclusion."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from statistics import fmean
from typing import Self

from hermes_fc.evaluation.results import TaskResult
from hermes_fc.evaluation.statistics import ALPHA, accuracy, compare, p_value, tasks_needed

TaskKey = tuple[str, str]  # Two experiments may give one id to different queries.
Table = list[dict[str, str]]


@dataclass(frozen=True)
class SettingRuns:
    """The rows of the cells that differ only in their seed."""

    label: str
    runs: dict[TaskKey, list[TaskResult]]  # a row for each seed

    @cached_property
    def rows(self) -> list[TaskResult]:
        return [row for rows in self.runs.values() for row in rows]

    @cached_property
    def scores(self) -> list[float]:
        return [fmean(row.right for row in rows) for rows in self.runs.values()]

    @cached_property
    def treatment(self) -> Counter[str]:
        return sum((Counter(row.treatment) for row in self.rows), Counter())

    @property
    def accuracy(self) -> float:
        return fmean(self.scores)

    @property
    def right(self) -> str:
        return f"{round(sum(self.scores), 1):g}/{len(self.runs)}"

    @property
    def harmful(self) -> int:
        return sum(row.harmful for row in self.rows)

    @property
    def rules(self) -> int:
        return self.rows[0].rules

    def mean(self, field: str) -> float:
        return fmean(getattr(row, field) for row in self.rows)

    def on(self, tasks: Collection[TaskKey]) -> Self:
        return type(self)(self.label, {task: self.runs[task] for task in tasks})


def pooled(rows: Sequence[TaskResult]) -> list[SettingRuns]:
    runs: defaultdict[str, dict[TaskKey, list[TaskResult]]] = defaultdict(dict)
    for row in rows:
        label = re.sub(r"(^| )seed=\w+", "", row.cell).strip() or "defaults"
        runs[label].setdefault((row.task, row.query), []).append(row)
    return [SettingRuns(label, by_task) for label, by_task in runs.items()]


def score_table(settings: Sequence[SettingRuns]) -> Table:
    table, first = [], settings[0]
    for setting in settings:
        seeds = len(setting.rows) // len(setting.runs)
        line = {
            "setting": f"{setting.label} ({seeds} seeds)" if seeds > 1 else setting.label,
            "right": setting.right,
            "accuracy [95%]": accuracy(setting.scores).percent(),
            "harmful": str(setting.harmful),
            "spare": str(sum(row.spare for row in setting.rows)),
        }
        if len(settings) > 1:
            against_first = "" if setting is first else gain(first, setting, len(settings) - 1)
            line["points against first [95%]"] = against_first
        table.append(line)
    return table


def failure_table(settings: Sequence[SettingRuns]) -> Table:
    def counted(kinds: Iterable[str]) -> str:
        return ", ".join(f"{n} {kind}" for kind, n in Counter(filter(None, kinds)).most_common())

    def rules_fired(row: TaskResult) -> list[str]:
        return [*row.runner_messages, *(call.rule for call in row.calls)]

    return [
        {
            "setting": setting.label,
            "failures": counted(row.verdict for row in setting.rows if not row.right),
            "rules that fired": counted(rule for row in setting.rows for rule in rules_fired(row)),
        }
        for setting in settings
    ]


def treatment_table(settings: Sequence[SettingRuns], *, with_seconds: bool) -> Table:
    """What took place in each setting. Examples, tokens and seconds are means over the tasks."""
    table = []
    for setting in settings:
        counts = setting.treatment
        tokens = (f"{setting.mean(f'{kind}_tokens'):.0f}" for kind in ("prompt", "completion"))
        line = {
            "setting": setting.label,
            "examples shown": f"{fmean(len(row.examples) for row in setting.rows):.3g}",
            "replies that reasoned": f"{counts['reasoned']}/{counts['replies']}",
            "runner spoke": str(counts["runner_spoke"]),
            "calls held back": str(counts["held_back"]),
            "tokens in/out": "/".join(tokens),
        }
        table.append(line | {"seconds": f"{setting.mean('seconds'):.1f}"} if with_seconds else line)
    return table


def conclusion(settings: Sequence[SettingRuns]) -> str:
    """The best setting against the first, or against the runner-up if it is the first."""
    best, *others = sorted(settings, key=lambda each: (-round(each.accuracy, 9), each.harmful))
    score = f"{best.right} right ({accuracy(best.scores).percent()})"
    harm = f" It made {best.harmful} harmful call(s)." if best.harmful else ""
    if not others:
        return f"The model got {score}.{harm}"
    rival, comparisons = (others[0] if best is settings[0] else settings[0]), len(others)
    difference, p = compare(rival.scores, best.scores, comparisons)
    if abs(difference.value) < 1e-9:
        return (
            f"No setting is ahead: {best.label} and {rival.label} both got {score}, "
            "so these tasks cannot tell them apart."
        )
    tied = [each for each in others if abs(each.accuracy - best.accuracy) < 1e-9]
    rank = f"ties with {len(tied)} more for best" if tied else "is best"
    lead = (
        f"{best.label} {rank}, with {score}: {100 * difference.value:.0f} points "
        f"ahead of {rival.label}"
    )
    if p >= ALPHA:
        needed = tasks_needed(rival.scores, best.scores, comparisons)
        return (
            f"{lead}, but these {len(best.runs)} tasks cannot tell that from chance (p={p:.2g}). "
            f"If the gap is real, about {needed:,} such tasks would show it.{harm}"
        )
    close = sum(p_value(each.scores, best.scores, comparisons) >= ALPHA for each in others)
    rest = f" They cannot tell it from {close} of the other settings." if close else ""
    return f"{lead}, which these tasks can tell from chance (p={p:.2g}).{rest}{harm}"


def gain(first: SettingRuns, second: SettingRuns, comparisons: int = 1) -> str:
    difference, p = compare(first.scores, second.on(first.runs).scores, comparisons)
    return f"{difference.percent('+')} p={p:.2g}"


def same_tasks(first: SettingRuns, second: SettingRuns) -> dict[TaskKey, TaskKey]:
    """The second's key for each task of the first. Ids move when a row is added."""
    pairs = {key: key for key in first.runs if key in second.runs}
    spare = defaultdict[str, list[TaskKey]](list)
    for key in (key for key in second.runs if key not in pairs):
        spare[key[1]].append(key)
    pairs |= {key: spare[key[1]].pop(0) for key in first.runs if key not in pairs and spare[key[1]]}
    return pairs
