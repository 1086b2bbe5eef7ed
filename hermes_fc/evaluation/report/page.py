"""The HTML report: one file, with no scripts and nothing to fetch."""

import base64
from collections.abc import Sequence
from pathlib import Path

import jinja2

from hermes_core.events import Listener, Notice
from hermes_core.messages import to_json
from hermes_fc.evaluation.report import plots
from hermes_fc.evaluation.report.outputs import keep_earlier_results, result_rows, write_data
from hermes_fc.evaluation.report.summary import pooled, summary_table
from hermes_fc.evaluation.running.journal import writing
from hermes_fc.evaluation.running.runner import CellResults
from hermes_fc.evaluation.tasks.task import Task


def write_results(
    folder: Path, tasks: Sequence[Task], results: Sequence[CellResults], emit: Listener
) -> None:
    with writing():
        if earlier := keep_earlier_results(folder, result_rows(tasks, results)):
            emit(Notice(f"The last run had items that this one lacks. It is now in {earlier}."))
        write_data(folder, tasks, results)
        _write_report(folder, tasks, results)


def _write_report(folder: Path, tasks: Sequence[Task], results: Sequence[CellResults]) -> None:
    settings, images = pooled(result_rows(tasks, results)), {}
    for name, about, image in [
        ("accuracy.png", "the number of examples", plots.against_k(results, settings)),
        ("time.png", "time", plots.against_time(settings)),
    ]:
        (folder / name).unlink(missing_ok=True)
        if image:
            (folder / name).write_bytes(image)
            images[f"Accuracy against {about}"] = base64.b64encode(image).decode()
    categories: dict[str, list[tuple[str, str]]] = {}
    for task in (task for task in tasks if task.category):
        categories.setdefault(task.category, []).append((task.id, task.query))
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
    )
    environment.filters["json"] = to_json
    page = environment.get_template("report.html.j2").render(
        table=summary_table(settings),
        models=dict.fromkeys(result.setup["model"] for result in results),
        images=images,
        categories=categories,
        settings=settings,
        scores=list(zip(*(setting.scores for setting in settings), strict=True)),
        tasks=tasks,
    )
    (folder / "report.html").write_text(page, encoding="utf-8", errors="replace")
