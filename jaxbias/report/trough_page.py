"""The report of `sensitivity` on a rollout configuration."""

from collections.abc import Mapping

import numpy as np
from matplotlib.figure import Figure

from jaxbias.depth.result import TroughResult
from jaxbias.report.page import Conclusion, Page, Plot, Section, Table
from jaxbias.report.rollout_page import describe_profile
from jaxbias.report.style import ALARM, COLOURS, GREY, panels, whole_ticks
from jaxbias.store.provenance import Provenance

KNOBS = {"mixing": ("λ", "layer"), "slopes": ("slope", "head")}
MOST_ROWS = 10
LOCAL = "The gradients are exact for a simplified stack, and hold for small changes only."


def trough_page(findings: TroughResult, provenance: Provenance) -> Page:
    title = "Sensitivity of the trough"
    summary = [f"{findings.architecture}.", *describe_profile(findings, findings.length)]
    if not findings.value:
        answer = "There is no trough, and a small change makes none: every gradient is 0."
        flat = Conclusion(
            answer, certainty=LOCAL, next_step="`jaxbias rollout` draws the profile.", tone="good"
        )
        return Page(title=title, conclusion=flat, summary=summary, provenance=provenance)
    summary.append("The depth is 1 − least value / lower end. A head's slope moves in every layer at once.")
    knobs = [
        (f"{KNOBS[name][0]} of {KNOBS[name][1]} {at + 1}", gradient, findings.elasticity[name][at])
        for name, gradients in findings.gradient.items()
        for at, gradient in enumerate(gradients)
    ]
    knobs.sort(key=lambda knob: -abs(knob[2]))
    rows = [
        [label, f"{gradient:.4g}", f"{elasticity:.4g}"] for label, gradient, elasticity in knobs[:MOST_ROWS]
    ]
    plot = Plot(
        "gradient",
        "Raising a knob deepens the trough where its bar is above 0, and flattens it where below.",
        lambda: _draw(findings.gradient),
    )
    return Page(
        title=title,
        conclusion=Conclusion(
            f"The profile's lowest point is {findings.value:.1%} below its lower end. "
            f"The {knobs[0][0]} moves that most: "
            f"{'lower' if knobs[0][1] > 0 else 'raise'} it to flatten the trough.",
            certainty=LOCAL,
            next_step="Change the first knobs of the table a little, and run `jaxbias rollout` again.",
        ),
        summary=summary,
        table=Table(["Knob", "Gradient of the depth", "Elasticity"], rows),
        sections=[Section(title="Every layer and head", plots=[plot])],
        provenance=provenance,
    )


def _draw(gradients: Mapping[str, np.ndarray]) -> Figure:
    figure, row = panels(2)
    for panel, (name, values) in zip(row, gradients.items(), strict=True):
        panel.bar(np.arange(len(values)) + 1, values, color=np.where(values > 0, ALARM, COLOURS[0]))
        panel.axhline(0, color=GREY, linewidth=0.6)
        panel.set(xlabel=KNOBS[name][1], title=f"Gradient of the depth in each {KNOBS[name][0]}")
        whole_ticks(panel.xaxis)
    return figure
