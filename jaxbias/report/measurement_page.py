"""The report of `measure`."""

from functools import partial

import numpy as np
from matplotlib.figure import Figure

from jaxbias.pretrained.comparison import FLAT, PAPER, Comparison, interval
from jaxbias.pretrained.result import MeasureResult
from jaxbias.report.experiment_sections import experiment_sections
from jaxbias.report.page import Cell, Page, Plot, Section, Table
from jaxbias.report.profile_figure import caption, profile_figure
from jaxbias.report.rollout_page import conclude_profile, describe_profile, rank_correlation, trough_of
from jaxbias.report.style import legend_below, panels, whole_ticks
from jaxbias.runtime.wording import counted
from jaxbias.store.provenance import Provenance

BEATS = {
    True: Cell("yes", tone="neutral"),
    False: Cell("no", tone="neutral"),
    None: Cell("unclear", tone="unsure"),
}
MOST_LEADERS_NAMED = 4


def measurement_page(about: MeasureResult, found: Comparison, provenance: Provenance) -> Page:
    influence, length = found.influence, about.length
    summary = [
        *describe_profile(about, length),
        f"{about.model} on {counted(about.prompts, 'prompt')} of {length:,} tokens, by the influence on "
        f"{about.output}.",
        *about.remarks,
    ]
    if about.too_short:
        summary.append(f"Left out for being shorter than that: {counted(about.too_short, 'prompt')}.")
    if about.prompts_cut:
        summary.append(f"Cut to that length, with their ends kept: {counted(about.prompts_cut, 'prompt')}.")
    summary += [_ranking(found)]
    floor = "" if found.noise_floor is None else f"{found.noise_floor:.4f}"
    rows: list[list[Cell | str]] = [
        [
            key,
            f"{distance.value:.4f}"
            + ("" if distance.half_width is None else f" ± {distance.half_width:.4f}"),
            floor,
            rank_correlation(found.spearman[key]),
            "" if key == FLAT else BEATS[found.beats_flat(key)],
        ]
        for key, distance in sorted(found.wasserstein.items(), key=lambda item: item[1].value)
    ]
    draw = partial(
        profile_figure,
        {key: found.predictions[key] for key in (PAPER, found.leaders[0]) if key in found.worth_giving},
        measured=influence.value,
        band=None if (band := interval(influence)) is None else tuple(band.T),
        trough=trough_of(about),
    )
    mixing = Plot(
        "schedule",
        "Attention's share of each block's output, in two measures.",
        partial(_draw_schedules, found),
    )
    return Page(
        title="Measured position bias",
        conclusion=conclude_profile(
            about,
            certainty=f"Intervals are 95%, over {counted(about.prompts, 'prompt')} of this text."
            if about.prompts > 1
            else "One prompt gives no interval.",
            next_step="Give more --prompts."
            if about.pattern == "unclear"
            else "`jaxbias retrieve` tests whether the model finds what is in the middle.",
        ),
        summary=summary,
        table=Table(["Kernel/schedule", "Wasserstein", "Noise floor", "Spearman", "Beats flat"], rows),
        sections=[
            Section(title="Measured against predicted", plots=[Plot("profile", caption(length), draw)]),
            Section(title="The mixing schedule", plots=[mixing]),
            *experiment_sections(about, influence.value),
        ],
        provenance=provenance,
    )


def _ranking(found: Comparison) -> str:
    if found.noise_floor is None:
        return "One prompt gives no interval and no noise floor, so the predictions cannot be ranked."
    best, *others = found.leaders
    named = ", ".join(others) if len(others) <= MOST_LEADERS_NAMED else f"{len(others)} others"
    return (
        f"The noise floor is {found.noise_floor:.3f}: two measurements on different prompts would be that far apart. "
        f"The nearest prediction is {best}, "
        + (
            f"but it cannot be told from {named}. --prompts auto lowers the floor."
            if others
            else "by more than that."
        )
        + " A prediction beats the flat profile only if a 95% interval on the same prompts says so."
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
