"""Accuracy by setting, and against the number of examples, tokens and time."""

import io
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Self

from matplotlib.figure import Figure

from hermes_fc.evaluation.report.summary import SettingRuns
from hermes_fc.evaluation.results import DRAWS, describe
from hermes_fc.evaluation.runner import CellResults
from hermes_fc.evaluation.statistics import accuracy

_NAMES = ("accuracy", "settings", "tokens", "time")
FILES = [f"{name}.{kind}" for name in _NAMES for kind in ("png", "pdf")]
Curve = list[tuple[float, SettingRuns]]
_MARKERS = "osD^vPX"  # These tell the lines apart in print.
_ACCURACY = "accuracy, % (95% interval)"


@dataclass(frozen=True)
class Plot:
    name: str
    png: bytes
    pdf: bytes

    @classmethod
    def of(cls, name: str, figure: Figure) -> Self:
        png, pdf = io.BytesIO(), io.BytesIO()
        figure.savefig(png, format="png", dpi=120)
        figure.savefig(pdf, format="pdf")
        return cls(name, png.getvalue(), pdf.getvalue())


def draw(
    cells: Sequence[CellResults], settings: Sequence[SettingRuns], *, is_timed: bool
) -> Iterator[Plot]:
    if len(settings) < 2:
        return
    by_examples = defaultdict[str, Curve](list)  # a curve for each mix of the other settings
    for cell, setting in zip(cells, settings, strict=True):
        others = {k: v for k, v in cell.cell.varied.items() if k not in ("num_fewshot", *DRAWS)}
        by_examples[describe(others)].append((cell.chosen["num_fewshot"], setting))
    if len(by_examples) < len(settings):
        counts = sorted({count for curve in by_examples.values() for count, _ in curve})
        shift = (counts[-1] - counts[0]) / 40
        yield Plot.of("accuracy", _curves(by_examples, shift, xlabel="examples", xticks=counts))
    else:
        yield Plot.of("settings", _one_below_another(settings))

    def against(*costs: str) -> dict[str, Curve]:
        return {
            label: [(sum(map(setting.mean, costs)), setting) for _, setting in curve]
            for label, curve in by_examples.items()
        }

    by_tokens = against("prompt_tokens", "completion_tokens")
    yield Plot.of("tokens", _curves(by_tokens, 0, xlabel="tokens a task, in and out"))
    if is_timed:
        yield Plot.of("time", _curves(against("seconds"), 0, xlabel="seconds a task"))


def _curves(curves: dict[str, Curve], shift: float, **x_axis: Any) -> Figure:
    """Each curve is `shift` to the right of the one before, so that no interval hides another."""
    figure = Figure(figsize=(6.4, 3.2 + 0.19 * len(curves)), layout="constrained")
    axes = figure.subplots()
    for number, (label, curve) in enumerate(curves.items()):
        offset = shift * (number - (len(curves) - 1) / 2)
        places, settings = zip(*sorted(curve, key=lambda point: point[0]), strict=True)
        xs, color = [x + offset for x in places], f"C{number}"
        marker = _MARKERS[number % len(_MARKERS)]
        style: dict[str, Any] = {"marker": marker, "elinewidth": 0.8, "capsize": 3, "color": color}
        axes.errorbar(xs, *_percentages(settings), label=_plain(label), **style)
        for x, setting in zip(xs, settings, strict=True):
            repeats = [100 * each for each in setting.repeat_accuracies]
            beside = [x + shift * 0.4] * len(repeats)
            axes.scatter(beside, repeats, s=14, color=color, alpha=0.45, linewidths=0)
    axes.set(ylabel=_ACCURACY, ylim=(0, min(axes.get_ylim()[1] * 1.2, 102)), **x_axis)
    axes.grid(alpha=0.3)
    if any(curves):
        figure.legend(fontsize="small", loc="outside lower left", frameon=False)
    return figure


def _one_below_another(settings: Sequence[SettingRuns]) -> Figure:
    figure = Figure(figsize=(6.4, 0.8 + 0.55 * len(settings)), layout="constrained")
    axes, (values, reaches) = figure.subplots(), _percentages(settings)
    axes.errorbar(values, range(len(settings)), xerr=reaches, fmt="o", elinewidth=0.8, capsize=3)
    for row, setting in enumerate(settings):
        axes.text(1, row - 0.25, _plain(setting.label), fontsize="small")
        repeats = [100 * each for each in setting.repeat_accuracies]
        axes.scatter(repeats, [row] * len(repeats), s=14, color="C0", alpha=0.45, linewidths=0)
    axes.set(xlabel=_ACCURACY, xlim=(0, 102), ylim=(len(settings) - 0.6, -0.7), yticks=[])
    axes.grid(alpha=0.3)
    return figure


def _percentages(settings: Sequence[SettingRuns]) -> tuple[list[float], list[list[float]]]:
    """Each accuracy, and how far its interval reaches below and above it."""
    points = [accuracy(setting.outcomes) for setting in settings]
    reaches = [
        [100 * (p.value - p.low) for p in points],
        [100 * (p.high - p.value) for p in points],
    ]
    return [100 * point.value for point in points], reaches


def _plain(label: str) -> str:
    return label.replace("$", r"\$")[:80]
