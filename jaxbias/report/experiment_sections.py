"""The sections of `measure` on its intervention, its blank-out influence and its kernels."""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np
from matplotlib.figure import Figure

from jaxbias.pretrained.experiments import BlankOut, Intervention
from jaxbias.pretrained.result import MeasureResult
from jaxbias.report.page import Cell, Plot, Section, Table
from jaxbias.report.rollout_page import rank_correlation
from jaxbias.report.style import legend_below, log_scale, panels, whole_ticks


def experiment_sections(about: MeasureResult, influence: np.ndarray) -> Iterator[Section]:
    if about.intervention:
        yield _intervention(about.intervention)
    if blanked := about.blank_out:
        text = (
            f"Blank-out: over {len(blanked.places)} places, its rank correlation with the gradient's influence is "
            f"{rank_correlation(blanked.spearman)}."
        )
        caption = (
            "How far the output moves when one input embedding is set to 0. Each curve is over its own mean."
        )
        plot = Plot("blank-out", caption, partial(_draw_blanked, blanked, influence))
        yield Section(title="Influence by blanking out", paragraphs=[text], plots=[plot], in_terminal=True)
    if layers := about.monotone_kernels:
        shares, rises = [layer.share_rising for layer in layers], [layer.largest_rise for layer in layers]
        text = (
            "Assumption 4.1, on which the primacy theorem rests, is that no prefix gains mass from one row of a kernel "
            f"to the next. In the mean contribution kernels {np.mean(shares):.0%} of the prefixes do, by up to "
            f"{max(rises):.2g}. Noise from few prompts adds to both."
        )
        plot = Plot(
            "monotone", "Prefixes that gain mass, layer by layer.", partial(_draw_rises, shares, rises)
        )
        yield Section(title="Are the kernels monotone?", paragraphs=[text], plots=[plot], in_terminal=True)


def _intervention(trials: Sequence[Intervention]) -> Section:
    rows: list[list[Cell | str]] = []
    for trial in trials:
        for tenth, ends in trial.interval.items():
            predicted, measured = trial.predicted[tenth], trial.measured[tenth]
            low, high = (-np.inf, np.inf) if ends is None else ends
            direction = (
                "unclear" if low <= 0 <= high else "agrees" if predicted * measured > 0 else "disagrees"
            )
            shown = (
                f"{100 * measured:+.2f}" + (ends is not None) * f" ({100 * low:+.2f} to {100 * high:+.2f})"
            )
            tone = {"agrees": "good", "disagrees": "bad"}.get(direction, "unsure")
            rows.append(
                [
                    f"{trial.scale:g}",
                    tenth.replace("_", " "),
                    f"{100 * predicted:+.2f}",
                    shown,
                    Cell(direction, tone),
                ]
            )
    text = (
        "Intervention: the change in influence, in points, when every layer's attention output is scaled. The "
        f"prediction is from the unchanged run, with the kernel {trials[0].kernel}. Intervals are 95%."
    )
    table = Table(["Scale", "Mass on the", "Predicted", "Measured", "Direction"], rows)
    return Section(title="Scaling attention", paragraphs=[text], table=table, in_terminal=True)


def _draw_blanked(blanked: BlankOut, influence: np.ndarray) -> Figure:
    figure, (panel,) = panels(legend=True)
    places, unit = blanked.places, blanked.change.mean() or 1
    errors = blanked.half_width and np.array(blanked.half_width) / unit
    panel.errorbar(places, blanked.change / unit, errors, fmt="o-", elinewidth=0.6, label="blank-out")
    panel.plot(places, influence[places] / influence[places].mean(), "s--", label="gradient")
    panel.set(xlabel="position", ylabel="influence, over its mean")
    log_scale(panel, "y")
    legend_below(figure, panel)
    return figure


def _draw_rises(shares: Sequence[float], rises: Sequence[float]) -> Figure:
    figure, both = panels(2)
    for panel, values, label in zip(both, (shares, rises), ("share that rise", "largest rise"), strict=True):
        panel.plot(np.arange(len(values)) + 1, values, "o-")
        panel.set(xlabel="layer", ylabel=label, ylim=(0, None))
        whole_ticks(panel.xaxis)
    return figure
