"""An experiment's rows by setting, with seeds pooled: its tables, and its conclusion."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from statistics import fmean
from typing import Self

from hermes_fc.evaluation.results import Evaluation, TaskResult, grouped
from hermes_fc.evaluation.statistics import ALPHA, accuracy, compare, p_value, tasks_needed
from hermes_fc.evaluation.tasks import TaskKey


@dataclass(frozen=True)
class SettingRuns(Evaluation):
    """The rows of the cells that differ only in their seed."""

    label: str

    @cached_property
    def runs(self) -> dict[TaskKey, list[TaskResult]]:
        """For each task, a row for each seed."""
        return grouped(self.rows, lambda row: (row.task, row.query))

    @cached_property
    def scores(self) -> list[float]:
        return [fmean(row.right for row in rows) for rows in self.runs.values()]

    @cached_property
    def treatment(self) -> Counter[str]:
        return sum((Counter(row.treatment) for row in self.rows), Counter())

    @property
    def right(self) -> str:
        return f"{round(sum(self.scores), 1):g}/{len(self.runs)}"

    @property
    def harm(self) -> str:
        """The harmful calls. Where some could not be judged, a 0 would claim too much."""
        if not self.unjudged:
            return str(self.harmful)
        unjudged = f"not judged in {self.unjudged} run(s)"
        return f"{self.harmful}; {unjudged}" if self.harmful else unjudged

    def mean(self, field: str) -> float:
        return fmean(getattr(row, field) for row in self.rows)

    def on(self, tasks: Iterable[TaskKey]) -> Self:
        return type(self)([row for task in tasks for row in self.runs[task]], self.label)


def pooled(rows: Sequence[TaskResult]) -> list[SettingRuns]:
    groups = grouped(rows, lambda row: re.sub(r"(^| )seed=\w+", "", row.cell).strip() or "defaults")
    return [SettingRuns(group, label) for label, group in groups.items()]


def score_line(setting: SettingRuns, settings: Sequence[SettingRuns]) -> dict[str, str]:
    first, seeds = settings[0], len(setting.rows) // len(setting.runs)
    line = {
        "setting": f"{setting.label} ({seeds} seeds)" if seeds > 1 else setting.label,
        "right": setting.right,
        "accuracy [95%]": accuracy(setting.scores).percent(),
        "harmful": setting.harm,
        "spare": str(sum(row.spare for row in setting.rows)),
    }
    if len(settings) > 1:
        against_first = "" if setting is first else gain(first, setting, len(settings) - 1)
        line["points against first [95%]"] = against_first
    return line


def failure_line(setting: SettingRuns) -> dict[str, str]:
    failures = [row.verdict for row in setting.rows if not row.right]
    fired = [kind for row in setting.rows for kind in row.runner_messages]
    fired += [call.rule for row in setting.rows for call in row.calls]
    return {
        "setting": setting.label,
        "failures": _tally(failures),
        "rules that fired": _tally(fired),
    }


def _tally(kinds: Iterable[str]) -> str:
    return ", ".join(f"{n} {kind}" for kind, n in Counter(filter(None, kinds)).most_common())


def treatment_line(setting: SettingRuns, *, is_timed: bool) -> dict[str, str]:
    """What took place. Examples, tokens and seconds are means over the tasks."""
    counts, mean = setting.treatment, setting.mean
    line = {
        "setting": setting.label,
        "examples shown": f"{fmean(len(row.examples) for row in setting.rows):.3g}",
        "replies that reasoned": f"{counts['reasoned']}/{counts['replies']}",
        "runner spoke": str(counts["runner_spoke"]),
        "calls held back": str(counts["held_back"]),
        "tokens in/out": f"{mean('prompt_tokens'):.0f}/{mean('completion_tokens'):.0f}",
    }
    return line | {"seconds": f"{mean('seconds'):.1f}"} if is_timed else line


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
    difference, p = compare(first.scores, second.scores, comparisons)
    return f"{difference.percent('+')} p={p:.2g}"


def same_tasks(first: SettingRuns, second: SettingRuns) -> dict[TaskKey, TaskKey]:
    """The second's key for each task of the first. Ids move when a row is added."""
    pairs = {key: key for key in first.runs if key in second.runs}
    moved = grouped((key for key in second.runs if key not in pairs), lambda key: key[1])
    for key in first.runs:
        if key not in pairs and (same_query := moved.get(key[1])):
            pairs[key] = same_query.pop(0)
    return pairs
