"""Measured curves with their intervals, beside closed forms, and the table of findings."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from jaxbias.recsys.probes.findings import AGREES, DISAGREES, UNCLEAR
from jaxbias.report.page import Cell, Plot, Table
from jaxbias.report.style import GREY, log_scale, panels, whole_ticks

Points = Sequence[Mapping[str, Any]]
_TONES = {AGREES: "holds", DISAGREES: "refuted", UNCLEAR: "inconclusive"}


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
    (line,) = panel.plot(places, value, "o-", markersize=2.5, **style)
    panel.fill_between(places, low, high, color=line.get_color(), alpha=0.2, linewidth=0)


def findings_table(findings: Points) -> Table:
    rows: list[list[Cell | str]] = [
        [
            found["channel"],
            found["statement"],
            found["measured"],
            Cell(found["verdict"], tone=_TONES[found["verdict"]]),
        ]
        for found in findings
    ]
    return Table(["Channel", "The theory says", "Measured", "The model"], rows)


def describe_findings(findings: Points) -> str:
    agree, disagree = (
        sum(found["verdict"] == verdict for found in findings) for verdict in (AGREES, DISAGREES)
    )
    return (
        f"The model agrees with {agree} of {len(findings)} statements and disagrees with {disagree}. "
        "A disagreement is a finding, and no fault."
    )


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
        if curves.along == "epoch":
            whole_ticks(panel.xaxis)
        for which in curves.log_axes:
            log_scale(panel, which)
        if len(curves.measured) + len(curves.predicted) > 1:
            panel.legend()
    return figure
