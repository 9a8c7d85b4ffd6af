"""A claim's figure: observed against predicted on the left, and the margin over the grid on the right."""

import textwrap
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from jaxbias.engine.claims.claim import Claim
from jaxbias.engine.verify.premises import MOVED
from jaxbias.engine.verify.result import ClaimResult
from jaxbias.report.margin_panel import MARK, draw_margin_line, draw_margin_map, draw_slopes, label_across
from jaxbias.report.page import Plot
from jaxbias.report.style import COLOURS, GREY, log_scale, panels, signed_log_scale, spans_decades
from jaxbias.report.sweep_view import Dimension, SweepView

MAX_MARKERS = 40
MAX_LINE_POINTS = 2_000


def claim_plot(result: ClaimResult) -> Plot | None:
    """None if no point gave a value to draw."""
    if result.through and (plot := claim_plot(result.through)):
        return replace(
            plot,
            caption="These are points off the grid, where the verdict was decided.",
            alone="Off the grid, through the point that decided.",
        )
    if result.worst is None:
        return None
    if not result.record.complete:
        caption = "Too many points to keep: each value is the worst case over all other axes."
        return Plot(
            result.claim.id,
            caption,
            lambda: _draw_worst_cases(result),
            result.claim.labels.values(),
            alone=caption,
        )
    caption = "Left: slices of the grid. Right: the least margin over all other axes."
    if MOVED in (result.strength or ""):
        caption += " The axes say where each point began, before it was moved onto the equations."
    if result.claim.random:
        caption += " Bars are confidence intervals, which hold together with chance 0.999."
    return Plot(
        result.claim.id,
        caption,
        lambda: _draw_sweep(result),
        result.claim.labels.values(),
        alone=_alone(result),
        plainly=lambda: _draw_sweep(result, with_errors=False),
    )


def _alone(result: ClaimResult) -> str:
    with np.errstate(all="ignore"):
        is_a_trend, held = result.claim.relation.held_against == "earlier values", SweepView(result).held()
    what = "The mechanism." if is_a_trend else "The mechanism (dots) against the formula (lines)."
    return what + f" Held: {held}." * bool(held)


def _draw_sweep(result: ClaimResult, *, with_errors: bool = True) -> Figure:
    view = SweepView(result)
    figure, (left, right) = panels(2, legend=True, right=0.9)
    across, relation = view.dimensions[view.across], result.claim.relation
    by_order, by_error = relation.held_against == "rate", across.of_a_limit and with_errors
    keys, drawn = [], []
    for colour, curve in zip(COLOURS, view.curves(), strict=False):
        values = {name: array[curve] for name, array in view.arrays.items()}
        drawn.append(
            _draw_error(left, across, values, colour)
            if by_error
            else _draw_values(left, across, values, colour, result)
        )
        if view.second is not None:
            label = view.dimensions[view.second].describe(curve[view.second], typeset=True)  # type: ignore[arg-type]
            keys.append(Line2D([], [], color=colour, linewidth=4, label=label))
    if view.flagged:
        value = view.arrays["observed"][view.flagged]
        value = abs(value - view.arrays["predicted"][view.flagged]) if by_error else value
        place = across.positions[view.flagged[view.across]]
        left.plot(abs(place) if by_error else place, value, **MARK)
    _finish(figure, left, across, np.concatenate(drawn), keys, result, by_error=by_error)
    left.set_title(
        textwrap.shorten(f"At {view.held()}", 62, placeholder=" …") if view.held() else "", fontsize=7
    )

    if by_order and (view.second is None or result.claim.coupled):
        _draw_over_the_rate(right, view, across)
        return figure
    margin = view.arrays["margin"]
    judged = [at for at in (view.across, view.second) if at is not None]
    if by_order:
        judged = judged[1:]
    others = tuple(set(range(margin.ndim)) - set(judged))
    worst = np.fmin.reduce(margin, axis=others)
    flagged = view.flagged and tuple(view.flagged[at] for at in judged)
    if len(judged) == 2:
        worst = worst.T if judged[0] < judged[1] else worst
        draw_margin_map(
            right, view.dimensions[judged[0]], view.dimensions[judged[1]], worst, flagged, relation
        )
    elif by_order and (limit := relation.limit):
        slopes = np.fmin.reduce(view.arrays.get("slope", margin), axis=others)
        draw_slopes(right, view.dimensions[judged[0]], slopes, flagged[0] if flagged else None, limit)
    else:
        draw_margin_line(right, view.dimensions[judged[0]], worst, flagged[0] if flagged else None, relation)
    return figure


def _draw_over_the_rate(panel: Axes, view: SweepView, across: Dimension) -> None:
    arrays = view.arrays
    ratios = np.moveaxis(np.abs(arrays["observed"] - arrays["predicted"]) / arrays["rate"], view.across, 0)
    largest = np.fmax.reduce(ratios.reshape(len(ratios), -1), axis=1)
    panel.plot(across.positions, np.where(across.values != 0, largest, np.nan), "o-", markersize=2.5)
    panel.set_title("The error over the rate, which must level off")
    label_across(panel, across)
    if spans_decades(largest[largest > 0]):
        log_scale(panel, "y")
    else:
        panel.set_ylim(0, 1.15 * np.fmax.reduce(largest[np.isfinite(largest)], initial=1e-300))


def _draw_worst_cases(result: ClaimResult) -> Figure:
    record, relation = result.record, result.claim.relation
    name = relation.along or max(record.profiles, key=lambda name: len(record.profiles[name]["index"]))
    profile, axis = record.profiles[name], record.grid.axes[name]
    across = Dimension.of(result.claim, name, axis, profile["index"])
    figure, (left, right) = panels(2, legend=True)
    drawn = _draw_values(left, across, profile, COLOURS[0], result)
    flagged = None
    if result.worst and result.verdict != "holds":
        flagged = int(np.abs(profile["index"] - result.worst.index[record.grid.names.index(name)]).argmin())
        left.plot(across.positions[flagged], profile["observed"][flagged], **MARK)
    _finish(figure, left, across, drawn, [], result, by_error=False)
    draw_margin_line(right, across, profile["margin"], flagged, relation)
    return figure


def _draw_values(
    panel: Axes, across: Dimension, values: Mapping[str, np.ndarray], colour: str, result: ClaimResult
) -> np.ndarray:
    shown = _thinned(len(across.values), MAX_LINE_POINTS)
    x, observed, predicted = across.positions[shown], values["observed"][shown], values["predicted"][shown]
    marked = _thinned(len(x), MAX_MARKERS)
    if result.claim.relation.held_against == "earlier values":
        panel.plot(x, observed, "o-", color=colour, markevery=list(marked), markersize=2.5)
        missed = values["margin"][shown] < 0
        panel.plot(
            x,
            np.where(missed | np.roll(missed, -1), np.where(missed, predicted, observed), np.nan),
            ":",
            color=colour,
        )
    else:
        panel.plot(
            x,
            predicted,
            "-" if across.ordered and len(x) > 1 else "_",
            color=colour,
            linewidth=0.8,
            alpha=0.6,
            markersize=9,
        )
        panel.plot(x[marked], observed[marked], "o", color=colour, markersize=3)
    if "low" in values:
        panel.vlines(
            x[marked],
            values["low"][shown][marked],
            values["high"][shown][marked],
            color=colour,
            linewidth=0.8,
        )
    return np.concatenate([observed, predicted])


def _draw_error(panel: Axes, across: Dimension, values: Mapping[str, np.ndarray], colour: str) -> np.ndarray:
    x, error = np.abs(across.values), np.abs(values["observed"] - values["predicted"])
    shown = (x > 0) & (error > 0) & (values["rate"] > 0)
    if shown.any():
        # Without a constant, the claimed rate is laid through the value that decided the verdict.
        decided = shown & np.isfinite(values["margin"])
        start = np.argmax(decided) if decided.any() else np.argmin(np.where(shown, values["rate"], np.inf))
        claimed = values.get("remainder", values["rate"] * error[start] / values["rate"][start])
        panel.plot(x[shown], claimed[shown], color=colour, linewidth=0.8, alpha=0.6)
        if "low" in values:
            reach = (values["high"] - values["low"]) / 2
            panel.vlines(
                x[shown], np.maximum(error - reach, error / 10)[shown], (error + reach)[shown], colour, lw=0.8
            )
        panel.plot(
            x[shown],
            error[shown],
            "o",
            color=colour,
            markersize=3,
            markevery=list(_thinned(shown.sum(), MAX_MARKERS)),
        )
    return error[shown]


def _finish(
    figure: Figure,
    panel: Axes,
    across: Dimension,
    drawn: np.ndarray,
    keys: list[Any],
    result: ClaimResult,
    *,
    by_error: bool,
) -> None:
    relation, drawn = result.claim.relation, drawn[np.isfinite(drawn)]
    label_across(panel, across)
    panel.set_ylabel(label_of_values(result.claim, by_error=by_error))
    if (spans_decades(drawn) and np.median(drawn) < drawn.max() / 2) or (by_error and drawn.size):
        log_scale(panel, "y")
        if by_error and not (across.axis and across.axis.follows):
            log_scale(panel, "x")
    elif across.ordered and not across.to_scale and np.abs(drawn).max(initial=0) > 1e3:
        signed_log_scale(panel)
    elif drawn.size and np.ptp(drawn) < 1e-6 * np.abs(drawn).max():
        # Otherwise rounding would fill the panel, and look like a miss.
        panel.set_ylim(*sorted((0.9 * drawn[0], 1.1 * drawn[0])))

    if relation.held_against == "earlier values":
        keys.append(Line2D([], [], color=GREY, marker="o", markersize=2.5, label="observed"))
        if result.verdict == "refuted":
            keys.append(Line2D([], [], color=GREY, linestyle=":", label="running extreme"))
    else:
        formula = "claimed chance" if relation.statistic else "predicted"
        if by_error and relation.limit:
            formula = f"claimed: {relation.limit.rate}"
        keys.append(Line2D([], [], color=GREY, marker="o", markersize=3, linestyle="", label="observed"))
        keys.append(Line2D([], [], color=GREY, label=formula))
    if result.verdict != "holds":
        keys.append(
            Line2D(
                [],
                [],
                **MARK,
                label={"refuted": "counterexample", "error": "error"}.get(result.verdict, "unclear"),
            )
        )
    figure.legend(
        handles=keys,
        loc="lower center",
        ncols=len(keys),
        handlelength=1.3,
        columnspacing=1.2,
        handletextpad=0.5,
    )


def label_of_values(claim: Claim, *, by_error: bool = False) -> str:
    if claim.relation.statistic:
        return "chance that the bound is met"
    own = claim.labels.get("observed") or (
        "observed" if claim.statistic is None else f"{claim.statistic} of observed"
    )
    return f"error of {own}" if by_error else own


def _thinned(count: int, most: int) -> np.ndarray:
    return np.linspace(0, count - 1, min(count, most)).round().astype(int)
