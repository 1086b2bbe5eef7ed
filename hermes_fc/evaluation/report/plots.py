"""Accuracy against the number of examples, and against time, as PNG."""

import io
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

from matplotlib.figure import Figure

from hermes_fc.evaluation.experiment import describe
from hermes_fc.evaluation.report.summary import SettingRuns
from hermes_fc.evaluation.runner import CellResults
from hermes_fc.evaluation.statistics import accuracy

FILES = ("accuracy.png", "time.png")
Curve = dict[float, SettingRuns]
_MARKERS = "osD^vPX"  # These tell the lines apart in print.


def draw(
    cells: Sequence[CellResults], settings: Sequence[SettingRuns], *, is_timed: bool
) -> Iterator[tuple[str, bytes]]:
    """Each plot that has something to compare, with the name of its file."""
    lines = defaultdict[str, Curve](dict)  # one for each mix of the other settings
    for cell, setting in zip(cells, settings, strict=True):
        others = {k: v for k, v in cell.cell.varied.items() if k not in ("num_fewshot", "seed")}
        lines[describe(others)][cell.chosen["num_fewshot"]] = setting
    if curves := {label: line for label, line in lines.items() if len(line) > 1}:
        counts = sorted({count for curve in curves.values() for count in curve})
        shift = (counts[-1] - counts[0]) / 60
        yield "accuracy.png", _plot(curves, shift, xlabel="examples", xticks=counts)
    if is_timed and len(settings) > 1:
        curves = {setting.label: {setting.mean("seconds"): setting} for setting in settings}
        yield "time.png", _plot(curves, 0, xlabel="seconds a task")


def _plot(curves: dict[str, Curve], shift: float, **x_axis: Any) -> bytes:
    """Each curve is `shift` to the right of the one before, so that no interval hides another."""
    figure = Figure(figsize=(6.4, 3.2 + 0.19 * len(curves)), layout="constrained")
    axes = figure.subplots()
    for number, (label, curve) in enumerate(curves.items()):
        points = [accuracy(curve[x].scores) for x in sorted(curve)]
        axes.errorbar(
            [x + shift * (number - (len(curves) - 1) / 2) for x in sorted(curve)],
            [100 * point.value for point in points],
            [[100 * abs(p.value - getattr(p, end)) for p in points] for end in ("low", "high")],
            marker=_MARKERS[number % len(_MARKERS)],
            elinewidth=0.8,
            capsize=3,
            label=label.replace("$", r"\$")[:80],
        )
    axes.set(ylabel="accuracy, % (95% interval)", ylim=(0, 102), **x_axis)
    axes.grid(alpha=0.3)
    if any(curves):
        figure.legend(fontsize="small", loc="outside lower left", frameon=False)
    image = io.BytesIO()
    figure.savefig(image, format="png", dpi=120)
    return image.getvalue()
