"""An experiment's rows by setting, with repeats pooled: its tables, and its conclusion."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from statistics import fmean, stdev
from typing import Self

from hermes_fc.evaluation.results import Runs, TaskResult, grouped
from hermes_fc.evaluation.statistics import ALPHA, accuracy, compare, p_value, tasks_needed
from hermes_fc.evaluation.tasks import TaskKey


@dataclass(frozen=True)
class SettingRuns(Runs):
    """The rows of the cells that differ only in their seeds."""

    label: str

    @cached_property
    def runs(self) -> dict[TaskKey, list[TaskResult]]:
        """For each task, a row for each repeat."""
        return grouped(self.rows, lambda row: (row.task, row.query))

    @cached_property
    def outcomes(self) -> list[list[bool]]:
        return [[row.right for row in rows] for rows in self.runs.values()]

    @cached_property
    def scores(self) -> list[float]:
        """For each task, the share of its repeats that were right."""
        return list(map(fmean, self.outcomes))

    @property
    def repeat_accuracies(self) -> list[float]:
        return [fmean(repeat) for repeat in zip(*self.outcomes, strict=True)]

    @property
    def repeats(self) -> int:
        return len(self.rows) // len(self.runs)

    @property
    def harmful_per_repeat(self) -> float:
        return round(self.harmful / self.repeats, 2)

    @cached_property
    def treatment(self) -> Counter[str]:
        return sum((Counter(row.treatment) for row in self.rows), Counter())

    @property
    def right(self) -> str:
        return f"{round(sum(self.scores), 1):g}/{len(self.runs)}"

    @property
    def harm(self) -> str:
        """Harmful calls per repeat, as text that also says if some could not be judged."""
        if not self.unjudged:
            return f"{self.harmful_per_repeat:g}"
        unjudged = f"not judged in {self.unjudged} run(s)"
        return f"{self.harmful_per_repeat:g}; {unjudged}" if self.harmful else unjudged

    def mean(self, field: str) -> float:
        return fmean(getattr(row, field) for row in self.rows)

    def on(self, tasks: Iterable[TaskKey]) -> Self:
        return type(self)([row for task in tasks for row in self.runs[task]], self.label)


def pooled(rows: Sequence[TaskResult]) -> list[SettingRuns]:
    groups = grouped(rows, lambda row: row.setting)
    return [SettingRuns(group, label) for label, group in groups.items()]


def ranked(settings: Sequence[SettingRuns]) -> list[SettingRuns]:
    return sorted(settings, key=lambda each: (-round(each.accuracy, 9), each.harmful_per_repeat))


def score_line(setting: SettingRuns, settings: Sequence[SettingRuns]) -> dict[str, str]:
    first, repeats = settings[0], max(each.repeats for each in settings)
    line = {
        "setting": setting.label,
        "right": setting.right,
        "accuracy [95%]": accuracy(setting.outcomes).percent(),
    }
    if repeats > 1:
        spread = f"{100 * stdev(setting.repeat_accuracies):.1f}" if setting.repeats > 1 else ""
        line["sd of repeats"] = spread
        line[f"pass@{repeats}"] = f"{fmean(map(any, setting.outcomes)):.0%}"
        line[f"pass^{repeats}"] = f"{fmean(map(all, setting.outcomes)):.0%}"
    line["harmful"] = setting.harm
    line["spare"] = f"{round(sum(row.spare for row in setting.rows) / setting.repeats, 1):g}"
    if len(settings) > 1:
        against_first = "" if setting is first else gain(first, setting, len(settings) - 1)
        line["points against first [95%]"] = against_first
    return line


def moved_tasks(before: SettingRuns, after: SettingRuns, sign: int) -> list[TaskKey]:
    """The tasks that `after` gains or, with a sign of -1, loses."""
    scores = zip(after.runs, before.scores, after.scores, strict=True)
    return [task for task, old, new in scores if sign * (new - old) > 0]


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
    """A table row of what the runner did. Examples, tokens and seconds are means per task."""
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
    """Compare the best setting with the first, or with the runner-up if the first is best."""
    best, *others = ranked(settings)
    score = f"{best.right} right ({accuracy(best.outcomes, best_of=len(settings)).percent()})"
    of_repeats = " a run" if best.repeats > 1 else ""
    harm = (
        f" It made {best.harmful_per_repeat:g} harmful call(s){of_repeats}." if best.harmful else ""
    )
    if not others:
        return f"The model got {score}.{harm}"
    rival, comparisons = (others[0] if best is settings[0] else settings[0]), len(others)
    difference, p = compare(rival.outcomes, best.outcomes, comparisons)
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
        needed = tasks_needed(rival.outcomes, best.outcomes, comparisons)
        return (
            f"{lead}, but these {len(best.runs)} tasks cannot tell that from chance (p={p:.2g}). "
            f"If the gap is real, about {needed:,} such tasks would show it.{harm}"
        )
    close = sum(p_value(each.outcomes, best.outcomes, comparisons) >= ALPHA for each in others)
    rest = f" They cannot tell it from {close} of the other settings." if close else ""
    return f"{lead}, which these tasks can tell from chance (p={p:.2g}).{rest}{harm}"


def gain(first: SettingRuns, second: SettingRuns, comparisons: int = 1) -> str:
    difference, p = compare(first.outcomes, second.outcomes, comparisons)
    return f"{difference.percent('+')} p={p:.2g}"


def same_tasks(first: SettingRuns, second: SettingRuns) -> dict[TaskKey, TaskKey]:
    """Map the first's tasks to the second's, by query where an added row has shifted the ids."""
    pairs = {key: key for key in first.runs if key in second.runs}
    moved = grouped((key for key in second.runs if key not in pairs), lambda key: key[1])
    for key in first.runs:
        if key not in pairs and (same_query := moved.get(key[1])):
            pairs[key] = same_query.pop(0)
    return pairs
