"""Profiles over a context of any length."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from jaxbias.report.style import COLOURS, GREY, legend_below, log_scale, panels, power_of_ten

MAX_LINEAR_LENGTH = 2_048
DRAWN_POSITIONS = 600
# A profile that collapses falls by hundreds of decades, which would flatten every other curve.
LOWEST_SHOWN = 1e-8
DECADES_BELOW_MAIN = 2


def caption(length: int) -> str:
    ends = " Position is logarithmic from each end, so that both show." if length > MAX_LINEAR_LENGTH else ""
    return f"Influence on the output. At 1, a position has an even share.{ends}"


def profile_figure(
    profiles: Mapping[str, np.ndarray],
    *,
    measured: np.ndarray | None = None,
    band: Sequence[np.ndarray] | None = None,
    trough: int | None = None,
    colours: Sequence[str] = COLOURS,
) -> Figure:
    """The last profile is the main one. `band` is an interval around `measured`."""
    figure, (panel,) = panels(legend=True)
    main: Any = list(profiles.values())[-1] if profiles else measured
    length = len(main)
    shown = _drawn_positions(length)
    x, marker = _place(shown, length), "o" if length <= 16 else ""
    if measured is not None:
        panel.plot(
            x,
            length * measured[shown],
            color="black",
            linewidth=1.8,
            marker=marker,
            label="measured",
            zorder=3,
        )
    if band is not None:
        panel.fill_between(
            x, *(length * edge[shown] for edge in band), color="#999999", alpha=0.25, linewidth=0
        )
    for (label, profile), colour in zip(profiles.items(), colours[: len(profiles)][::-1], strict=True):
        heights = np.maximum(length * profile[shown], LOWEST_SHOWN / 1e3)
        twin = label != list(profiles)[-1] and np.array_equal(profile, main)
        panel.plot(
            x,
            heights,
            color=colour,
            label=label,
            marker=marker,
            linewidth=2.6 if twin else 1.6 if profile is main and measured is None else 1.0,
        )
    panel.axhline(1, color=GREY, linewidth=0.5, linestyle=":")
    if trough is not None:
        panel.axvline(
            _place(np.array(trough), length).item(), color=GREY, linewidth=0.7, linestyle="--", label="trough"
        )
    everything = [*profiles.values(), *([] if measured is None else [measured])]
    least = max(min(profile.min() for profile in everything), main.min() / 10**DECADES_BELOW_MAIN)
    panel.set_ylim(
        max(least * length, LOWEST_SHOWN) / 2, 2 * length * max(profile.max() for profile in everything)
    )
    panel.set(xlabel="position, oldest first", ylabel="influence over an even share")
    log_scale(panel, "y")
    if length > MAX_LINEAR_LENGTH:
        _label_both_ends(panel, length)
    legend_below(figure, panel)
    return figure


def _drawn_positions(length: int) -> np.ndarray:
    if length <= MAX_LINEAR_LENGTH:
        return np.arange(length)
    half = np.geomspace(1, length / 2, DRAWN_POSITIONS // 2).astype(int) - 1
    return np.unique(np.concatenate([half, length - 1 - half]))


def _place(position: np.ndarray, length: int) -> np.ndarray:
    return position if length <= MAX_LINEAR_LENGTH else np.log((position + 1) / (length - position))


def _label_both_ends(panel: Axes, length: int) -> None:
    decades = int(np.log10(length / 6))
    ticks = {0: "first", length // 2: "middle", length - 1: "last"}
    for exponent in range(1, decades + 1) if decades <= 4 else range(2, decades + 1, 2):
        ticks |= {
            10**exponent: power_of_ten(exponent),
            length - 10**exponent: f"n − {power_of_ten(exponent)}",
        }
    panel.set_xticks(_place(np.array(list(ticks)), length), list(ticks.values()))
