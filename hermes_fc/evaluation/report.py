"""The HTML report: one file, with no scripts and nothing to fetch."""

import base64
import io
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

import jinja2
from matplotlib.figure import Figure

from hermes_core.messages import JsonObject, to_json
from hermes_fc.evaluation.experiment import describe
from hermes_fc.evaluation.outputs import summary_table
from hermes_fc.evaluation.runner import CellResults
from hermes_fc.evaluation.statistics import Estimate, accuracy
from hermes_fc.evaluation.tasks import Task


def write_report(folder: Path, tasks: Sequence[Task], results: Sequence[CellResults]) -> None:
    plot = plot_against_k(results)
    (folder / "accuracy.png").unlink(missing_ok=True)
    if plot:
        (folder / "accuracy.png").write_bytes(plot)
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
    )
    environment.filters["json"] = to_json
    page = environment.get_template("report.html.j2").render(
        table=summary_table(results),
        plot=base64.b64encode(plot).decode() if plot else None,
        categories=list(dict.fromkeys(task.category for task in tasks if task.category)),
        cells=[_details(tasks, result) for result in results],
    )
    (folder / "report.html").write_text(page, encoding="utf-8", errors="replace")


def plot_against_k(results: Sequence[CellResults]) -> bytes | None:
    """Accuracy by number of examples, with a line for each mix of the other settings."""
    lines: defaultdict[str, dict[int, Estimate]] = defaultdict(dict)
    for result in results:
        others = {name: v for name, v in result.cell.varied.items() if name != "num_fewshot"}
        count = result.setup["prompt"]["profile"]["num_fewshot"]
        lines[describe(others)][count] = accuracy([r["verdict"] == "right" for r in result.rows])
    curves = {label: sorted(line.items()) for label, line in lines.items() if len(line) > 1}
    if not curves:
        return None
    figure = Figure(figsize=(6.4, 3.6), layout="constrained")
    axes = figure.subplots()
    for label, curve in curves.items():
        axes.errorbar(
            [count for count, _ in curve],
            [100 * point.value for _, point in curve],
            [[100 * abs(p.value - getattr(p, end)) for _, p in curve] for end in ("low", "high")],
            marker="o",
            capsize=4,
            label=label.replace("$", r"\$"),
        )
    counts = sorted({count for curve in curves.values() for count, _ in curve})
    axes.set(xlabel="examples (k)", ylabel="accuracy, % (95% interval)", ylim=(0, 102))
    axes.set_xticks(counts)
    axes.grid(alpha=0.3)
    if any(curves):
        axes.legend(fontsize="small")
    image = io.BytesIO()
    figure.savefig(image, format="png", dpi=120)
    return image.getvalue()


def _details(tasks: Sequence[Task], result: CellResults) -> JsonObject:
    failures: defaultdict[str, list[tuple[Task, JsonObject]]] = defaultdict(list)
    by_category: defaultdict[str, list[bool]] = defaultdict(list)
    for task, row in zip(tasks, result.rows, strict=True):
        by_category[task.category].append(row["verdict"] == "right")
        if row["verdict"] != "right":
            failures[row["verdict"]].append((task, row))
    return {
        "label": result.cell.label,
        "model": result.setup["model"],
        "scores": {name: f"{sum(right)}/{len(right)}" for name, right in by_category.items()},
        "failures": sorted(failures.items(), key=lambda kind: -len(kind[1])),
    }
