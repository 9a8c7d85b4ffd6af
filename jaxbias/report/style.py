"""One look for every figure: sized for a printed page, with colours that survive colour blindness."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.cbook import is_math_text
from matplotlib.figure import Figure
from matplotlib.mathtext import MathTextParser
from matplotlib.rcsetup import cycler
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullLocator, SymmetricalLogLocator

COLOURS = ("#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#8C6D31", "#5D3A9B")
ALARM = "#C4301C"
GREY = "#555555"

STYLE: Any = {
    "font.size": 8,
    "axes.titlesize": 8.5,
    "axes.titlelocation": "left",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.linewidth": 0.6,
    "axes.prop_cycle": cycler(color=COLOURS),
    "axes.formatter.useoffset": False,
    "axes.formatter.limits": (-4, 5),
    # A fixed title height spares matplotlib from measuring every tick label first.
    "axes.titley": 1.02,
    "lines.linewidth": 1.2,
    "lines.markersize": 3.5,
    "legend.fontsize": 7,
    "legend.frameon": False,
    "xtick.labelsize": 7,
    "ytick.labelsize": 7,
    "text.parse_math": False,
    "savefig.dpi": 200,
    "pdf.compression": 1,
    "svg.hashsalt": "jaxbias",
}
_SUPERSCRIPTS = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")


def why_not_typeset(label: str) -> str | None:
    """What mathtext has against a label, if anything."""
    try:
        if is_math_text(label):
            MathTextParser("path").parse(label)
    except ValueError as error:
        return str(error).strip().splitlines()[-1].partition(" (at char")[0].strip()
    return None


def spans_decades(values: np.ndarray) -> bool:
    """Whether a logarithmic axis would show them better."""
    values = values[np.isfinite(values)]
    return bool(values.size and values.min() > 0 and values.max() >= 100 * values.min())


def panels(
    count: int = 1, *, legend: bool = False, left: float = 0.09, right: float = 0.97
) -> tuple[Figure, list[Axes]]:
    """A row of panels, with room below for a `legend`. Automatic layout would double the time to draw."""
    height, bottom = (3.15, 0.7) if legend else (2.9, 0.45)
    figure = Figure(figsize=(7.4, height))
    margins = {
        "left": left,
        "right": right,
        "bottom": bottom / height,
        "top": 1 - 0.3 / height,
        "wspace": 0.28,
    }
    return figure, list(figure.subplots(1, count, squeeze=False, gridspec_kw=margins)[0])


def legend_below(figure: Figure, panel: Axes) -> None:
    handles, labels = panel.get_legend_handles_labels()
    figure.legend(handles, labels, loc="lower center", ncols=len(labels), handlelength=1.5, columnspacing=1.4)


def power_of_ten(exponent: float) -> str:
    return f"{10.0**exponent:g}" if -2 <= exponent <= 3 else "10" + f"{exponent:.0f}".translate(_SUPERSCRIPTS)


def log_scale(panel: Axes, which: str) -> None:
    """A log axis with plain labels, which draw far faster than typeset ones. Call it after plotting."""
    panel.set(**{f"{which}scale": "log"})
    axis: Axis = getattr(panel, f"{which}axis")
    low, high = sorted(axis.get_view_interval())
    steps = (1.0,) if high / low > 100 else (1.0, 2.0, 5.0)
    axis.set_major_locator(LogLocator(subs=steps, numticks=7) if high / low > 4 else MaxNLocator(5))
    axis.set_minor_locator(NullLocator())
    axis.set_major_formatter(FuncFormatter(_log_label))


def signed_log_scale(panel: Axes) -> None:
    """A y axis that is linear from −1 to 1, and logarithmic beyond. Call it after plotting."""
    decades = np.log10(np.abs(panel.dataLim.intervaly).max())
    panel.set_yscale("symlog", linthresh=1.0, linscale=max(decades / 6, 1))
    locator = SymmetricalLogLocator(base=10, linthresh=1.0)
    locator.set_params(numticks=7)
    panel.yaxis.set_major_locator(locator)
    panel.yaxis.set_minor_locator(NullLocator())
    panel.yaxis.set_major_formatter(FuncFormatter(lambda y, at: "−" * bool(y < 0) + _log_label(abs(y), at)))


def whole_ticks(axis: Axis) -> None:
    axis.set_major_locator(MaxNLocator(7, integer=True, min_n_ticks=1))


def _log_label(value: float, _position: int) -> str:
    exponent = np.log10(value) if value > 0 else np.nan
    return power_of_ten(round(exponent)) if np.isclose(exponent, np.round(exponent)) else f"{value:g}"


def symbol_of(label: str) -> str:
    """What a legend has room for. Of "the step size, η" that is "η"."""
    words, _, symbol = label.rpartition(", ")
    return label if words.count("$") % 2 else symbol
