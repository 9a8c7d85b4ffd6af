"""The report of `measure`."""

from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from jaxbias.depth import reading
from jaxbias.pretrained.comparison import FLAT, PAPER, VARIANCE, Comparison, interval
from jaxbias.report.page import Cell, Page, Plot, Section, Table
from jaxbias.report.profile_figure import caption, profile_figure
from jaxbias.report.rollout_page import describe_profile, rank_correlation
from jaxbias.report.style import legend_below, panels, whole_ticks
from jaxbias.runtime.wording import counted

SHOWN = ("contribution/constant_mean_shapley", PAPER, VARIANCE)


def measurement_page(about: Mapping[str, Any], found: Comparison, provenance: Mapping[str, Any]) -> Page:
    influence, length = found.influence, about["length"]
    findings, flat = reading.read_off(influence.value), found.wasserstein[FLAT].value
    summary = [
        f"{about['model']} on {counted(about['prompts'], 'prompt')} of {length:,} tokens.",
        *about["remarks"],
    ]
    if about["too_short"]:
        summary.append(f"Left out for being shorter than that: {counted(about['too_short'], 'prompt')}.")
    summary += describe_profile(findings, length)
    if about["configuration"]:
        summary.append(
            f"`jaxbias rollout` can take the run folder's {about['configuration']} to any --length."
        )
    summary.append(
        "A prediction that is further away than the flat profile predicts nothing. Intervals are 95%, over prompts."
    )
    rows: list[list[Cell | str]] = [
        [
            key,
            f"{distance.value:.4f}"
            + ("" if distance.half_width is None else f" ± {distance.half_width:.4f}"),
            rank_correlation(found.spearman[key]),
            ""
            if key == FLAT
            else Cell("yes", tone="holds")
            if distance.value < flat
            else Cell("no", tone="refuted"),
        ]
        for key, distance in sorted(found.wasserstein.items(), key=lambda item: item[1].value)
    ]
    draw = partial(
        profile_figure,
        {key: found.predictions[key] for key in SHOWN},
        measured=influence.value,
        band=None if (band := interval(influence)) is None else tuple(band.T),
        trough=findings["trough"] and findings["trough"]["position"],
    )
    mixing = Plot(
        "schedule",
        "Attention's share of each block's output, in two measures.",
        partial(_draw_schedules, found),
    )
    return Page(
        title="Measured position bias",
        summary=summary,
        table=Table(["Kernel/schedule", "Wasserstein", "Spearman", "Beats flat"], rows),
        sections=[
            Section(title="Measured against predicted", plots=[Plot("profile", caption(length), draw)]),
            Section(title="The mixing schedule", plots=[mixing]),
        ],
        provenance=provenance,
    )


def _draw_schedules(found: Comparison) -> Figure:
    figure, (panel,) = panels(legend=True)
    for name, schedule in found.schedules.items():
        panel.errorbar(
            np.arange(len(schedule.value)) + 1, schedule.value, schedule.half_width, fmt="o-", label=name
        )
    panel.set(xlabel="layer", ylabel="λ", ylim=(0, 1))
    whole_ticks(panel.xaxis)
    legend_below(figure, panel)
    return figure
