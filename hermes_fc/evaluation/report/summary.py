"""The rows of an experiment by setting, with its seeds pooled, and the table that compares them."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Self

from hermes_core.messages import JsonObject
from hermes_fc.evaluation.scoring.statistics import accuracy, compare

TaskKey = tuple[str, str]  # Two experiments may give one id to different queries.


@dataclass(frozen=True)
class Setting:
    label: str
    runs: dict[TaskKey, list[JsonObject]]  # a row for each seed

    @property
    def rows(self) -> list[JsonObject]:
        return [row for rows in self.runs.values() for row in rows]

    @property
    def scores(self) -> list[float]:
        return [fmean(row["verdict"] == "right" for row in rows) for rows in self.runs.values()]

    @property
    def accuracy(self) -> float:
        return fmean(self.scores)

    @property
    def right(self) -> str:
        return f"{round(sum(self.scores), 1):g}/{len(self.runs)}"

    @property
    def harmful(self) -> str:
        """How many harmful calls were made. The first rules did not count them."""
        are_counted = all("harmful" in row for row in self.rows)
        return str(sum(len(row["harmful"]) for row in self.rows)) if are_counted else "not counted"

    @property
    def rules(self) -> int:
        return int(self.rows[0].get("rules", 1))

    def mean(self, usage: str) -> float:
        return fmean(row["usage"][usage] for row in self.rows)

    def on(self, tasks: Collection[TaskKey]) -> Self:
        return type(self)(self.label, {task: self.runs[task] for task in tasks})


def pooled(rows: Sequence[JsonObject]) -> list[Setting]:
    """`rows` are those of results.jsonl."""
    runs: defaultdict[str, dict[TaskKey, list[JsonObject]]] = defaultdict(dict)
    for row in rows:
        label = re.sub(r"(^| )seed=\w+", "", row["cell"]).strip() or "defaults"
        runs[label].setdefault((row["task"], row["query"]), []).append(row)
    return [Setting(label, by_task) for label, by_task in runs.items()]


def summary_table(settings: Sequence[Setting]) -> list[dict[str, str]]:
    """Tokens and seconds are means over the tasks."""
    lines = []
    for setting in settings:
        seeds = len(setting.rows) // len(setting.runs)
        failures = Counter(row["verdict"] for row in setting.rows if row["verdict"] != "right")
        tokens = (f"{setting.mean(f'{kind}_tokens'):.0f}" for kind in ("prompt", "completion"))
        lines.append(
            {
                "cell": setting.label + f" ({seeds} seeds)" * (seeds > 1),
                "right": setting.right,
                "accuracy [95%]": accuracy(setting.scores).percent(),
                "harmful": setting.harmful,
                "spare": str(sum(row["spare"] for row in setting.rows)),
                "points against first [95%]": (
                    "" if setting is settings[0] else gain(settings[0], setting, len(settings) - 1)
                ),
                "tokens in/out": "/".join(tokens),
                "seconds": f"{setting.mean('seconds'):.1f}",
                "failures": ", ".join(f"{n} {kind}" for kind, n in failures.most_common()),
            }
        )
    return lines


def gain(first: Setting, second: Setting, comparisons: int = 1) -> str:
    difference, p_value = compare(first.scores, second.on(first.runs).scores, comparisons)
    return f"{difference.percent('+')} p={p_value:.2g}"


def same_tasks(first: Setting, second: Setting) -> dict[TaskKey, TaskKey]:
    """The second's key for each task of the first. Ids move when a row is added."""
    pairs = {key: key for key in first.runs if key in second.runs}
    spare = defaultdict[str, list[TaskKey]](list)
    for key in (key for key in second.runs if key not in pairs):
        spare[key[1]].append(key)
    pairs |= {key: spare[key[1]].pop(0) for key in first.runs if key not in pairs and spare[key[1]]}
    return pairs
