"""Measured curves with their intervals, beside closed forms, and the table of findings."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from jaxbias.report.page import Cell, Conclusion, Plot, Table
from jaxbias.report.style import GREY, log_scale, panels, whole_ticks

Points = Sequence[Mapping[str, Any]]
_TONES = {"present": "bad", "absent": "good", "unclear": "unsure"}


@dataclass(frozen=True)
class Curves:
    """One panel. `measured` and `predicted` give the label of each key to draw."""

    title: str
    points: Points
    along: str
    xlabel: str
    measured: Mapping[str, str]
    predicted: Mapping[str, str] = field(default_factory=dict)
    log_axes: str = ""


def curves_plot(name: str, caption: str, *row: Curves) -> Plot:
    return Plot(name, caption, partial(_draw, row))


def draw_estimates(panel: Axes, points: Points, along: str, key: str, **style: Any) -> None:
    value, low, high = (
        np.array([point[key][part] for point in points], float) for part in ("value", "low", "high")
    )
    places = [point[along] for point in points]
    (line,) = panel.plot(places, value, "o-", markersize=3, linewidth=1.8, zorder=3, **style)
    panel.fill_between(places, low, high, color=line.get_color(), alpha=0.2, linewidth=0)


def findings_table(findings: Points) -> Table:
    rows: list[list[Cell | str]] = [
        [
            found["channel"],
            found["statement"],
            found["measured"],
            _verdict(found),
        ]
        for found in findings
    ]
    return Table(["Channel", "Statement", "Measured", ""], rows)


def conclude_findings(findings: Points, sample: str) -> Conclusion:
    """`sample` is what the intervals are over."""
    biases = [found for found in findings if found.get("bias")]
    shown = list(dict.fromkeys(found["channel"] for found in biases if found["bias"] == "present"))
    unclear = sum(found["bias"] == "unclear" for found in biases)
    channels = " and ".join(", ".join(shown).rsplit(", ", 1))
    present = sum(found["bias"] == "present" for found in biases)
    return Conclusion(
        f"The recommender shows {present} of the {len(biases)} biases tested, in {channels}."
        if shown
        else f"The recommender is not shown to have any of the {len(biases)} biases tested.",
        certainty=f"Each is judged by 95% intervals over {sample}, and {unclear or 'none'} stayed unclear.",
        next_step="Read the rows marked “present”, and compare mitigations with `jaxbias rec loop`."
        if shown
        else "Ask more users, or probe it on another log.",
        tone="bad" if shown else "unsure" if unclear else "good",
    )


def _verdict(found: Mapping[str, Any]) -> Cell:
    if bias := found.get("bias"):
        return Cell(bias, tone=_TONES[bias])
    return Cell(found["verdict"], tone="neutral")


def _draw(row: Sequence[Curves]) -> Figure:
    figure, axes = panels(len(row), left=0.08)
    for panel, curves in zip(axes, row, strict=True):
        for key, label in curves.measured.items():
            draw_estimates(panel, curves.points, curves.along, key, label=label)
        for (key, label), dashes in zip(curves.predicted.items(), ("--", ":"), strict=False):
            panel.plot(
                *zip(*((point[curves.along], point[key]) for point in curves.points), strict=True),
                dashes,
                color=GREY,
                label=label,
            )
        panel.set(title=curves.title, xlabel=curves.xlabel)
        if curves.along in ("epoch", "distance"):
            whole_ticks(panel.xaxis)
        for which in curves.log_axes:
            log_scale(panel, which)
        if len(curves.measured) + len(curves.predicted) > 1:
            panel.legend()
    return figure
