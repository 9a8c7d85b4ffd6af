"""Where a bound is loose, and how an approximation's error falls."""

from functools import partial

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from jaxbias.engine.tighten.grid_sides import GridSides, worst_errors
from jaxbias.engine.tighten.result import Tightest
from jaxbias.report.margin_panel import MARK, label_across
from jaxbias.report.page import Plot
from jaxbias.report.style import COLOURS, GREY, legend_below, log_scale, panels, spans_decades
from jaxbias.report.sweep_view import Dimension

MOST_PARAMETERS = 3
MOST_DOTS = 1_500


def tightening_plots(found: Tightest) -> list[Plot]:
    seen, claim = found.on_grid, found.claim
    if seen is None or not np.isfinite(_ratios(seen)).any():
        return []
    caption = (
        "The ratio of the two sides on the grid: against the bound's size, and along each parameter, where the band "
        "covers all the others. The further from the line of the best constant, the looser the bound."
    )
    caption += " The grid's ratios have sampling noise, so some may pass that line." * claim.random
    plots = [Plot(claim.id, caption, partial(_draw_ratios, found, seen), claim.labels.values())]
    if found.order:
        caption = "The largest error over all other parameters, with the fitted and the claimed slope."
        plots.append(
            Plot(f"{claim.id}.order", caption, partial(_draw_order, found, seen), claim.labels.values())
        )
    return plots


def _ratios(seen: GridSides) -> np.ndarray:
    """Those that are not lost in noise."""
    with np.errstate(all="ignore"):
        ratios = seen.bounded / seen.scale
        usual = (
            np.nanmedian(np.abs(np.where(np.isfinite(ratios), ratios, np.nan)))
            if np.isfinite(ratios).any()
            else 0
        )
        return np.where(
            np.isfinite(ratios) & (seen.noise <= np.abs(seen.bounded) + usual * np.abs(seen.scale)),
            ratios,
            np.nan,
        )


def _draw_ratios(found: Tightest, seen: GridSides) -> Figure:
    claim, ratios, bound = found.claim, _ratios(seen), found.claim.relation.as_bound()
    dimensions = [Dimension.of(claim, name, axis) for name, axis in seen.grid.axes.items()]
    shown = [
        at for at, each in enumerate(dimensions) if len(each.values) > 1 and (each.ordered or each.static)
    ]
    figure, (first, *others) = panels(1 + len(shown[:MOST_PARAMETERS]), legend=True)
    known = np.flatnonzero(np.isfinite(ratios))
    dots = np.random.default_rng(0).permutation(known)[:MOST_DOTS]
    # A formula that is a constant spreads nothing out, so the points then go by their rank.
    by_rank = np.ptp(seen.scale.flat[dots]) <= 1e-9 * np.abs(seen.scale.flat[dots]).max()
    across = (
        np.argsort(np.argsort(-bound.side * ratios.flat[dots])) / len(dots)
        if by_rank
        else seen.scale.flat[dots]
    )
    first.plot(
        across,
        ratios.flat[dots],
        "o",
        color=COLOURS[0],
        alpha=0.6,
        markersize=3 if len(dots) < 200 else 1,
        label="grid",
    )
    first.set_xlabel("share of the grid that is looser" if by_rank else bound.names[1])
    first.set_ylabel(f"{claim.labels.get(bound.names[0], bound.names[0])} / {bound.names[1]}")
    marked = found.constant is not None and np.isfinite(found.constant) and not found.growing
    if marked and found.sides:
        across = np.append(across, 1.0 if by_rank else found.sides[1])
        first.plot(across[-1], found.constant or 0, **MARK, label="tightest point")
    for panel, at in zip(others, shown, strict=False):
        panel.sharey(first)
        _draw_band(
            panel, dimensions[at], np.moveaxis(ratios, at, 0).reshape(ratios.shape[at], -1), bound.side
        )
    for panel in (first, *others):
        if marked:
            panel.axhline(
                found.constant or 0,
                color=MARK["color"],
                linewidth=0.8,
                label=f"best C = {found.constant:.5g}",
            )
        if bound.stated is not None:
            panel.axhline(
                bound.stated, color=GREY, linestyle="--", linewidth=0.8, label=f"claimed C = {bound.stated:g}"
            )
    if spans_decades(across):
        log_scale(first, "x")
    if spans_decades(ratios):
        log_scale(first, "y")
    elif np.nanmax(ratios) - np.nanmin(ratios) < 1e-6 * np.nanmax(np.abs(ratios)):
        # Otherwise rounding would fill the panel.
        first.update_datalim([(across[0], share * ratios.flat[dots[0]]) for share in (0.9, 1.1)])
        first.autoscale_view()
    legend_below(figure, first)
    return figure


def _draw_band(panel: Axes, across: Dimension, ratios: np.ndarray, side: int) -> None:
    least, most = np.fmin.reduce(ratios, axis=1), np.fmax.reduce(ratios, axis=1)
    if across.ordered:
        panel.fill_between(across.positions, least, most, color=COLOURS[0], alpha=0.2, linewidth=0)
    else:
        panel.vlines(across.positions, least, most, color=COLOURS[0], alpha=0.2, linewidth=8)
    style = "o-" if across.ordered else "o"
    panel.plot(across.positions, least if side > 0 else most, style, color=COLOURS[0], markersize=2)
    label_across(panel, across)


def _draw_order(found: Tightest, seen: GridSides) -> Figure:
    claim, limit, curve = found.claim, found.claim.relation.limit, worst_errors(found.claim, seen)
    assert limit and curve and found.order
    clear = curve[1] > curve[2]
    distances, errors, noise = (array[clear] for array in curve)
    figure, (panel,) = panels(legend=True)
    x, start = limit.distance(distances), int(np.argmax(errors > 30 * noise))
    panel.errorbar(
        x,
        errors,
        noise,
        fmt="o",
        color=COLOURS[0],
        markerfacecolor="none",
        linewidth=0.8,
        label="largest error",
    )
    for name, slope, style in (("fitted", found.order.value, "-"), ("claimed", limit.order, "--")):
        if slope is not None:
            line = errors[start] * (distances / distances[start]) ** slope
            panel.plot(
                x, line, style, color=GREY, linewidth=0.9, label=f"{name}: {limit.power(slope, '.4g')}"
            )
    panel.set(xlabel=claim.labels.get(limit.name, limit.name), ylabel="error")
    for which in "xy":
        log_scale(panel, which)
    legend_below(figure, panel)
    return figure
