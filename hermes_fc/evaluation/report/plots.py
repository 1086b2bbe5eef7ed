"""Accuracy against the number of examples, and against time, as PNG."""

import io
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from matplotlib.figure import Figure

from hermes_fc.evaluation.experiment import describe
from hermes_fc.evaluation.report.summary import Setting
from hermes_fc.evaluation.running.runner import CellResults
from hermes_fc.evaluation.scoring.statistics import accuracy

Curve = dict[float, Setting]


def against_k(results: Sequence[CellResults], settings: Sequence[Setting]) -> bytes | None:
    """A line for each mix of the other settings."""
    cells, lines = {r.cell.label: r for r in results}, defaultdict[str, Curve](dict)
    for setting in settings:
        result = cells[setting.rows[0]["cell"]]
        others = {k: v for k, v in result.cell.varied.items() if k not in ("num_fewshot", "seed")}
        lines[describe(others)][result.setup["prompt"]["profile"]["num_fewshot"]] = setting
    curves = {label: line for label, line in lines.items() if len(line) > 1}
    counts = sorted({count for curve in curves.values() for count in curve})
    return _plot(curves, xlabel="examples (k)", xticks=counts) if curves else None


def against_time(settings: Sequence[Setting]) -> bytes | None:
    curves = {setting.label: {setting.mean("seconds"): setting} for setting in settings}
    return _plot(curves, xlabel="seconds a task") if len(curves) > 1 else None


def _plot(curves: dict[str, Curve], **x_axis: Any) -> bytes:
    figure = Figure(figsize=(6.4, 3.6), layout="constrained")
    axes = figure.subplots()
    for label, curve in curves.items():
        points = [accuracy(curve[x].scores) for x in sorted(curve)]
        axes.errorbar(
            sorted(curve),
            [100 * point.value for point in points],
            [[100 * abs(p.value - getattr(p, end)) for p in points] for end in ("low", "high")],
            marker="o",
            capsize=4,
            label=label.replace("$", r"\$")[:80],
        )
    axes.set(ylabel="accuracy, % (95% interval)", ylim=(0, 102), **x_axis)
    axes.grid(alpha=0.3)
    if any(curves):
        figure.legend(fontsize="small", loc="outside lower left")
    image = io.BytesIO()
    figure.savefig(image, format="png", dpi=120)
    return image.getvalue()
