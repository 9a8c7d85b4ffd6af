"""A map of the regions that a claim names, over its first two axes that vary."""

import numpy as np
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from jaxbias.engine.verify.result import ClaimResult
from jaxbias.errors import summarise
from jaxbias.report.margin_panel import label_cells
from jaxbias.report.page import Plot
from jaxbias.report.style import COLOURS, panels
from jaxbias.report.sweep_view import SweepView


def region_plot(result: ClaimResult) -> Plot | None:
    varying = [at for at, size in enumerate(result.record.grid.shape) if size > 1]
    if result.claim.regions is None or result.worst is None or not result.record.complete or len(varying) < 2:
        return None
    return Plot(
        f"{result.claim.id}.regions",
        "Where each kind of outcome lies.",
        lambda: _draw(result, *varying[:2]),
        result.claim.labels.values(),
        alone="Where each kind of outcome lies.",
    )


def _draw(result: ClaimResult, across: int, up: int) -> Figure:
    view, rank = SweepView(result), len(result.record.grid.shape)
    plane = tuple(slice(None) if at in (across, up) else view.anchor[at] for at in range(rank))
    labels = np.array([[_label(result, value) for value in line] for line in view.arrays["observed"][plane]])
    names, codes = np.unique(labels, return_inverse=True)
    colours = [COLOURS[at % len(COLOURS)] if name else "#eeeeee" for at, name in enumerate(names)]
    figure, (panel,) = panels(legend=True)
    panel.imshow(codes.T, cmap=ListedColormap(colours), origin="lower", aspect="auto", interpolation="none")
    label_cells(panel.xaxis, view.dimensions[across])
    label_cells(panel.yaxis, view.dimensions[up])
    keys = [Patch(color=colour, label=name) for name, colour in zip(names, colours, strict=True) if name]
    figure.legend(handles=keys, loc="lower center", ncols=max(len(keys), 1))
    return figure


def _label(result: ClaimResult, observed: np.ndarray) -> str:
    if result.claim.regions is None or np.isnan(observed).all():
        return ""
    try:
        return str(result.claim.regions(observed))
    except Exception as error:
        # The verdicts are already in, and a figure's fault must not cost the run.
        return f"regions= raised {summarise(error)}"
