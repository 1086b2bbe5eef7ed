"""The report, as Markdown and as one page of HTML with no scripts and nothing to fetch."""

import base64
import re
import shlex
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import jinja2

from hermes_core.messages import JsonObject, to_json
from hermes_core.terminal.console import printable
from hermes_fc.evaluation.report import plots, summary
from hermes_fc.evaluation.report.methods import chosen_settings, methods
from hermes_fc.evaluation.report.summary import SettingRuns, Table
from hermes_fc.evaluation.runner import CellResults
from hermes_fc.evaluation.tasks import Task
from hermes_fc.evaluation.toolbox import Toolbox


@dataclass(frozen=True)
class Report:
    conclusion: str
    caveats: list[str]
    scores: Table
    treatments: Table
    failures: Table
    columns: list[JsonObject]  # for each setting, the values in which it differs from others
    methods: dict[str, str]
    images: dict[str, bytes]  # by the name of the file
    settings: list[SettingRuns]
    tasks: Sequence[Task]

    @classmethod
    def of(cls, tasks: Sequence[Task], results: Sequence[CellResults], repeat: str) -> Self:
        settings = summary.pooled([row for result in results for row in result.rows])
        by_label = {result.cell.label: result for result in results}
        cells = [by_label[setting.rows[0].cell] for setting in settings]
        is_timed = not any(result.is_batched for result in results)
        images = {
            "accuracy.png": plots.against_examples(cells, settings),
            "time.png": plots.against_time(settings) if is_timed else None,
        }
        return cls(
            summary.conclusion(settings),
            [text for each in zip(cells, settings, strict=True) for text in _caveats(*each)],
            summary.score_table(settings),
            summary.treatment_table(settings, with_seconds=is_timed),
            summary.failure_table(settings),
            [{k: v for k, v in each.cell.varied.items() if k != "seed"} for each in cells],
            methods(tasks, results) | {"To repeat it": repeat},
            {name: image for name, image in images.items() if image},
            settings,
            tasks,
        )

    def as_markdown(self) -> str:
        blocks = ["# hermes-fc experiment", *map(_escaped, [self.conclusion, *self.caveats])]
        blocks += [_markdown_table(self.scores), *(f"![{name}]({name})" for name in self.images)]
        blocks += ["## What took place", *map(_markdown_table, [self.treatments, self.failures])]
        blocks.append("## Methods")
        blocks.append("\n".join(f"- **{k}:** {_escaped(v)}" for k, v in self.methods.items()))
        return "\n\n".join(blocks) + "\n"

    def as_html(self) -> str:
        categories: dict[str, list[tuple[str, str]]] = {}
        for task in (task for task in self.tasks if task.category):
            categories.setdefault(task.category, []).append((task.id, task.query))
        environment = jinja2.Environment(
            loader=jinja2.FileSystemLoader(Path(__file__).parent),
            autoescape=True,
            undefined=jinja2.StrictUndefined,
        )
        environment.filters["json"] = to_json
        environment.filters["base64"] = lambda image: base64.b64encode(image).decode()
        by_task = list(zip(*(setting.scores for setting in self.settings), strict=True))
        names = list({name: None for varied in self.columns for name in varied})
        template = environment.get_template("report.html.j2")
        return template.render(vars(self), categories=categories, by_task=by_task, names=names)


def how_to_repeat(folder: Path, results: Sequence[CellResults], toolbox: Toolbox) -> str:
    if any(vars(toolbox.objects).values()) or any(each.cell.examples for each in results):
        return "call hermes_fc.evaluate again, as no file holds the objects that it was given"
    words = ["hermes-fc", "eval", str(folder / "experiment.json"), "--out", f"{folder}-again"]
    words += [word for name in toolbox.allowed for word in ("--allow", name)]
    if toolbox.recording:
        words += ["--replay", str(toolbox.recording.path)]
    return shlex.join(words)


def _caveats(cell: CellResults, setting: SettingRuns) -> Iterator[str]:
    """Where a treatment did not take place, or a score is not the model's alone."""
    chosen, counts = chosen_settings(cell), setting.treatment
    if (chosen["scratch_pad"] or chosen["think"]) and counts["reasoned"] < len(setting.rows) / 2:
        yield (
            f"{setting.label} asks for reasoning, "
            f"but only {counts['reasoned']} of {counts['replies']} replies had any."
        )
    if cell.cell.settings.num_fewshot and not any(row.examples for row in setting.rows):
        yield f"{setting.label} asks for examples, but none was shown."
    if errors := sum(row.verdict == "error" for row in setting.rows):
        yield f"In {setting.label}, {errors} run(s) ended in an error, and count as wrong."


def _markdown_table(table: Table) -> str:
    lines = [list(table[0]), ["---"] * len(table[0]), *(line.values() for line in table)]
    return "\n".join(f"| {' | '.join(map(_escaped, cells))} |" for cells in lines)


def _escaped(text: str) -> str:
    """Text that Markdown shows as it is. An underscore inside a word is no markup."""
    return re.sub(r"[\\`*<|~&$]|\b_|_\b|(?<=\])\(", r"\\\g<0>", " ".join(printable(text).split()))
