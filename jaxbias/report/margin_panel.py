"""The margin over a grid, as a line or a map. It spans many decades, so it is drawn in powers of ten."""

import textwrap
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap, TwoSlopeNorm
from matplotlib.ticker import FixedLocator, FuncFormatter, MaxNLocator

from jaxbias.engine.claims.relations import Relation
from jaxbias.engine.claims.relations.limits import Limit
from jaxbias.report.style import ALARM, COLOURS, GREY, log_scale, power_of_ten, whole_ticks
from jaxbias.report.sweep_view import Dimension

MARK: dict[str, Any] = {
    "marker": "X",
    "color": ALARM,
    "markeredgecolor": "white",
    "markersize": 9,
    "linestyle": "",
    "zorder": 5,
    "clip_on": False,
}
MAX_CELLS = 200
DECADES = 12
# The break at the middle keeps a near miss red and a near pass blue.
_MET_TO_MISSED = LinearSegmentedColormap.from_list(
    "margin", [(0, "#08467c"), (0.499, "#d7e8f5"), (0.501, "#f9cdbf"), (1, "#a11c0c")], N=512
)


class _Scale:
    """Margins on a signed log scale, on which 0 is the edge of the tolerance and above it is a miss."""

    def __init__(self, relation: Relation) -> None:
        self.as_error = relation.is_two_sided
        self.title = "Error as a share of what is allowed" if self.as_error else "Margin, in tolerances"

    def __call__(self, margin: np.ndarray) -> np.ndarray:
        decades = np.log10(1 - margin) if self.as_error else -np.sign(margin) * np.log10(1 + np.abs(margin))
        return np.clip(decades, -DECADES, DECADES)

    def label(self, tick: float, _position: int | None = None) -> str:
        if self.as_error:
            return ("≤" if tick == -DECADES else "≥" if tick == DECADES else "") + power_of_ten(tick)
        return "0" if tick == 0 else ("−" if tick > 0 else "") + power_of_ten(abs(tick))

    @staticmethod
    def limits(decades: np.ndarray) -> tuple[float, float]:
        finite = decades[np.isfinite(decades)]
        return np.floor(finite.min(initial=-1)), np.ceil(finite.max(initial=1))


def draw_margin_line(
    panel: Axes, across: Dimension, margin: np.ndarray, flagged: int | None, relation: Relation
) -> None:
    scale = _Scale(relation)
    decades = scale(margin)
    x = across.positions
    shown = _worst_in_bins(decades[None, :], 2_000, axis=1)[0]
    few = len(shown) <= 70
    panel.plot(
        x[:: -(-len(x) // 2_000)],
        shown,
        color=COLOURS[0],
        marker="o" if few or not across.ordered else "",
        markersize=2.5,
        linestyle="-" if across.ordered else "",
    )
    low, high = scale.limits(decades)
    panel.axhspan(0, high + 0.3, color=ALARM, alpha=0.08, linewidth=0)
    panel.axhline(0, color=GREY, linewidth=0.6)
    if flagged is not None:
        panel.plot(x[flagged], np.nan_to_num(decades[flagged]), **MARK)
    panel.set_ylim((low - 0.3, high + 0.3) if scale.as_error else (high + 0.3, low - 0.3))
    whole_ticks(panel.yaxis)
    panel.yaxis.set_major_formatter(FuncFormatter(scale.label))
    panel.set_title(f"{scale.title} (red is a miss)")
    label_across(panel, across)


def draw_slopes(
    panel: Axes, across: Dimension, slopes: np.ndarray, flagged: int | None, limit: Limit
) -> None:
    """The margin of an order of approximation is the error's slope nearest the limit, which is clearer as it is."""
    order = limit.order or 0.0
    slopes, x = np.maximum(slopes, -order - 1), across.positions
    panel.plot(x, slopes, "o", color=COLOURS[0])
    low = np.fmin.reduce(slopes, initial=order) - 0.2
    panel.axhline(order, color=GREY, linewidth=0.6)
    if flagged is not None:
        panel.plot(x[flagged], slopes[flagged], **MARK)
    panel.set_ylim(low, np.fmax.reduce(slopes, initial=order) + 0.2)
    panel.set_title(f"Least order of the {'error' if order else 'ratio'} (the line is the claim)")
    label_across(panel, across)


def draw_margin_map(
    panel: Axes,
    across: Dimension,
    up: Dimension,
    margin: np.ndarray,
    flagged: tuple[int, ...] | None,
    relation: Relation,
) -> None:
    scale = _Scale(relation)
    decades = _worst_in_bins(_worst_in_bins(scale(margin), MAX_CELLS, axis=0), MAX_CELLS, axis=1)
    low, high = scale.limits(decades)
    norm = TwoSlopeNorm(0, low, high)
    image = panel.imshow(
        np.where(decades == 0, -0.02, decades),
        cmap=_MET_TO_MISSED.with_extremes(bad="#eeeeee"),
        norm=norm,
        origin="lower",
        aspect="auto",
        interpolation="none",
        extent=(-0.5, len(across.values) - 0.5, -0.5, len(up.values) - 0.5),
    )
    for dimension, axis in ((across, panel.xaxis), (up, panel.yaxis)):
        label_cells(axis, dimension)
    if flagged:
        panel.plot(*flagged, **MARK)
    panel.set_title(f"{scale.title} (red is a miss)")
    ticks = [tick for tick in MaxNLocator(6, integer=True).tick_values(low, high) if low <= tick <= high]
    # A strip of the same colours. A colorbar takes as long to draw as the rest of the figure.
    strip = np.linspace(low, high, 256)[:, None]
    bar = panel.inset_axes((1.03, 0, 0.04, 1), frame_on=False, xticks=[])
    extent = 0, 1, low, high
    bar.imshow(strip, image.cmap, norm, aspect="auto", interpolation="none", origin="lower", extent=extent)
    bar.yaxis.tick_right()
    bar.set_yticks(ticks, [scale.label(tick) for tick in ticks])
    if not scale.as_error:
        bar.invert_yaxis()


def label_across(panel: Axes, dimension: Dimension) -> None:
    if not dimension.to_scale:
        label_cells(panel.xaxis, dimension)
        return
    panel.set_xlabel(dimension.label)
    if dimension.log and len(dimension.values) > 1:
        log_scale(panel, "x")
    elif not (dimension.axis and dimension.axis.continuous):
        whole_ticks(panel.xaxis)
    else:
        panel.locator_params(axis="x", nbins=5)


def label_cells(axis: Any, dimension: Dimension) -> None:
    count = len(dimension.values)
    step = next(
        (step for step in range(-(-(count - 1) // 6) or 1, count // 3 + 1) if (count - 1) % step == 0),
        -(-count // 6),
    )
    ticks = range(0, count, 1 if dimension.static and count <= 12 else step)
    values = [dimension.values[tick].item() for tick in ticks]
    axis.set_major_locator(FixedLocator(ticks))
    axis.set_ticklabels(
        [
            f"{v:.3g}" if isinstance(v, float) else textwrap.shorten(str(v), 12, placeholder="…")
            for v in values
        ]
    )
    axis.set_label_text(dimension.label)


def _worst_in_bins(decades: np.ndarray, most: int, *, axis: int) -> np.ndarray:
    """Fewer cells than can be seen, with no miss lost between them."""
    count = decades.shape[axis]
    return np.fmax.reduceat(decades, np.arange(0, count, -(-count // most)), axis=axis)
