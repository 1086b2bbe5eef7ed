"""The report, for the terminal, as Markdown, and as one page of HTML with nothing to fetch."""

import base64
import re
import shlex
from collections.abc import Iterator, Sequence
from pathlib import Path

import jinja2

from hermes_core.messages import JsonObject, to_json
from hermes_core.terminal.console import printable
from hermes_fc.evaluation.journal import digest
from hermes_fc.evaluation.manifest import portable
from hermes_fc.evaluation.report import plots, summary
from hermes_fc.evaluation.runner import CellResults
from hermes_fc.evaluation.tasks import Task
from hermes_fc.evaluation.toolbox import Toolbox


class ExperimentReport:
    """The tables, plots and caveats. `cells` has the first cell of each of `settings`."""

    def __init__(
        self, tasks: Sequence[Task], results: Sequence[CellResults], toolbox: Toolbox
    ) -> None:
        self.tasks, self.methods = tasks, list(map(_method, results))
        self.settings = settings = summary.pooled([row for each in results for row in each.rows])
        by_label = {result.cell.label: result for result in results}
        self.cells = cells = [by_label[setting.rows[0].cell] for setting in settings]
        is_timed = not any(result.is_batched for result in results)
        self.conclusion = summary.conclusion(settings)
        self.caveats = [text for texts in map(_caveats, cells, settings) for text in texts]
        self.sandbox = list(dict.fromkeys(path for task in tasks for path in task.sandbox))
        self.in_place = any(toolbox.source(task).in_place for task in tasks)
        if self.in_place:
            self.caveats.append(
                "Tasks could change shared things, so they ran one at a time. "
                "Each saw what the earlier ones had left, unless something reset it."
            )
        self.scores = [summary.score_line(each, settings) for each in settings]
        self.treatments = [summary.treatment_line(each, is_timed=is_timed) for each in settings]
        self.failures = list(map(summary.failure_line, settings))
        self.plots = list(plots.draw(cells, settings, is_timed=is_timed))
        self.best = best = summary.ranked(settings)[0]
        self.gained, self.lost = (summary.moved_tasks(settings[0], best, sign) for sign in (1, -1))

    def render(self, name: str, **more: object) -> str:
        """The text of one file. What report.md and report.html share is in summary.j2."""
        environment = jinja2.Environment(
            loader=jinja2.FileSystemLoader(Path(__file__).parent),
            autoescape=name == "report.html",
            undefined=jinja2.StrictUndefined,
        )
        environment.filters.update(json=to_json, markdown=_as_markdown, quote=shlex.quote)
        environment.filters.update(latex=_as_latex, portable=portable)
        environment.filters["base64"] = lambda image: base64.b64encode(image).decode()
        return environment.get_template(f"{name}.j2").render(vars(self) | more)


def _method(result: CellResults) -> JsonObject:
    """How one cell was run: its settings, and what the names of its model and files stood for."""
    setup, given, prompt = result.setup, result.setup["settings"], result.setup["prompt"]

    def file(setting: str) -> Path | None:
        return portable(Path(given[setting])) if given[setting] else None

    return result.chosen | {
        "model": f"{setup['model']}; {_revision(result)}",
        "format": setup["call_format"].removeprefix("format: "),
        "grammar": "not applied by a server" if given["base_url"] else given["grammar"],
        "prompt": f"{file('prompt') or 'the default'} (#{digest(prompt['sections'])[:8]})",
        "bank": f"{len(prompt['examples'])} in {file('fewshot_file') or 'the bank'}",
    }


def _revision(result: CellResults) -> str:
    if result.commit:
        return f"revision {result.commit}"
    weights = result.setup["weights"]
    return f"local weights #{digest(weights)[:8]}" if weights else "revision unknown"


def _caveats(cell: CellResults, setting: summary.SettingRuns) -> Iterator[str]:
    """Warnings that a setting had no effect, or that errors lowered its score."""
    chosen, counts = cell.chosen, setting.treatment
    if (chosen["scratch_pad"] or chosen["think"]) and counts["reasoned"] < len(setting.rows) / 2:
        yield (
            f"{setting.label} asks for reasoning, "
            f"but only {counts['reasoned']} of {counts['replies']} replies had any."
        )
    if cell.cell.settings.num_fewshot and not any(row.examples for row in setting.rows):
        yield f"{setting.label} asks for examples, but none was shown."
    draws = {tuple(row.examples) for row in next(iter(setting.runs.values()))}
    if setting.repeats > 1 and len(draws) == 1 and not chosen["temperature"]:
        yield f"Nothing differs between the repeats of {setting.label}."
    if failed := sum(any(w.kind == "opening_failed" for w in r.warnings) for r in setting.rows):
        yield f"In {setting.label}, an opening call failed in {failed} run(s)."
    if errors := sum(row.verdict == "error" for row in setting.rows):
        yield f"In {setting.label}, {errors} run(s) ended in an error, and count as wrong."


def _as_markdown(text: str) -> str:
    """Text that Markdown shows as it is. An underscore inside a word is no markup."""
    return re.sub(r"[\\`*<|~&$]|\b_|_\b|(?<=\])\(", r"\\\g<0>", " ".join(printable(text).split()))


def _as_latex(text: str) -> str:
    named = {"\\": "backslash", "^": "asciicircum", "~": "asciitilde", "|": "bar"}
    named |= {"<": "less", ">": "greater"}
    escapes = {sign: rf"\text{name}{{}}" for sign, name in named.items()}
    escapes |= {sign: rf"\{sign}" for sign in "&%$#_{}"}
    return "{" + " ".join(printable(text).split()).translate(str.maketrans(escapes)) + "}"
