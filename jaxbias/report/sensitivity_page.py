"""The report of `sensitivity` on a claim: the knobs in order, and their response curves."""

from functools import partial
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from jaxbias.engine.analysis.derivative import AUTODIFF
from jaxbias.engine.analysis.knobs import Knobs
from jaxbias.report.page import Conclusion, Page, Plot, Section, Table
from jaxbias.report.style import ALARM, COLOURS, GREY, legend_below, log_scale, panels, symbol_of
from jaxbias.runtime.wording import format_point, format_value
from jaxbias.store.provenance import Provenance

MOST_BARS = 12
MOST_CURVES = 9
CURVES_IN_A_ROW = 3


def sensitivity_page(knobs: Knobs, provenance: Provenance) -> Page:
    title = f"Sensitivity of {knobs.claim.id}"
    if knobs.error:
        return Page(title=title, conclusion=Conclusion.of_error(knobs.error), provenance=provenance)
    ranking, measures, domain = knobs.ranking(), knobs.measures(), knobs.domain
    summary = [
        f"At {format_point(knobs.at)}, {knobs.subject} is {_with_width(knobs.value, knobs.half_width)}."
    ]
    if domain.refused:
        summary.append(f"No Sobol indices: {domain.refused}.")
    else:
        summary.append(
            f"Sobol indices are over the whole domain, from {domain.samples:,} base points. Intervals are at 95%."
        )
    summary += [
        f"{'No gradient in' if found.value is None else 'Gradient in'} {name}: {found.method}."
        for name, found in knobs.derivatives.items()
        if found.method != AUTODIFF and domain.constant is None
    ]
    summary += [f"Warning: {warning}" for warning in knobs.claim.warnings]
    rows = [
        [
            name,
            *(_index(indices.get(name)) for indices in (domain.total, domain.first)),
            _with_width(knobs.derivatives[name].value, knobs.derivatives[name].half_width),
            _with_width(knobs.elasticity(name), None),
            _with_width(measures.get(name, {}).get("rms_change"), None),
        ]
        for name in ranking
    ]
    headers = [
        "Parameter",
        "Total index",
        "First-order index",
        "Gradient",
        "Elasticity",
        "RMS change over its range",
    ]
    sections, curved = [], [name for name in ranking if name in knobs.responses][:MOST_CURVES]
    if domain.total:
        caption = "Shares of the variance: a parameter's alone, and with all its interactions."
        sections.append(
            Section(
                title="Ranking",
                plots=[Plot("ranking", caption, partial(_draw_ranking, knobs), knobs.claim.labels.values())],
            )
        )
    if curved:
        caption = "Observed along one parameter, with the others held at the marked point."
        plots = [
            Plot(
                f"responses-{at // CURVES_IN_A_ROW + 1}",
                caption,
                partial(_draw_responses, knobs, curved[at : at + CURVES_IN_A_ROW]),
                knobs.claim.labels.values(),
            )
            for at in range(0, len(curved), CURVES_IN_A_ROW)
        ]
        sections.append(Section(title="Response curves", plots=plots))
    return Page(
        title=title,
        conclusion=_conclusion(knobs),
        summary=summary,
        table=Table(headers, rows),
        sections=sections,
        provenance=provenance,
    )


def _conclusion(knobs: Knobs) -> Conclusion:
    domain, ranking = knobs.domain, knobs.ranking()
    if domain.constant is not None or not ranking:
        step = "Widen a range with --set, or choose another entry with --index."
        return Conclusion(
            "No parameter changes the result.",
            certainty="It was the same wherever it was tried.",
            next_step=step,
        )
    first = ranking[0]
    step = f"To set it, run `jaxbias solve` with --for {first} and a --target."
    if not domain.total:
        certainty = "There are no Sobol indices, so this ranking is by gradients, which can miss a jump."
        return Conclusion(f"{first} matters most.", certainty=certainty, next_step=step, tone="unsure")
    share, low, high = domain.total[first]
    close = [name for name in ranking[1:] if name in domain.total and domain.total[name][2] >= low]
    return Conclusion(
        f"{first} matters most: with its interactions, it makes {share:.0%} of the variance over the domain.",
        certainty=f"The 95% interval is {low:.1%} to {high:.1%}"
        + (f", which overlaps that of {', '.join(close[:3])}." if close else "."),
        next_step=step,
        tone="unsure" if close else "neutral",
    )


def _index(index: np.ndarray | None) -> str:
    return "–" if index is None else f"{index[0]:.4f} ± {index[2] - index[0]:.4f}"


def _with_width(value: Any, half_width: Any) -> str:
    if value is None:
        return "–"
    return format_value(np.asarray(value + 0.0).tolist()) + (
        "" if half_width is None else f" ± {np.max(half_width):.2g}"
    )


def _draw_ranking(knobs: Knobs) -> Figure:
    figure, (panel,) = panels(legend=True, left=0.18)
    names = knobs.ranking()[:MOST_BARS]
    for shift, label, indices in (
        (-0.2, "total", knobs.domain.total),
        (0.2, "first order", knobs.domain.first),
    ):
        values, _, highs = np.array([indices[name] for name in names]).T
        panel.barh(
            np.arange(len(names)) + shift,
            values,
            0.38,
            xerr=highs - values,
            label=label,
            error_kw={"linewidth": 0.8},
        )
    panel.set_yticks(range(len(names)), [symbol_of(knobs.claim.labels.get(name, name)) for name in names])
    panel.invert_yaxis()
    panel.axvline(0, color=GREY, linewidth=0.6)
    panel.set_xlabel("Sobol index")
    legend_below(figure, panel)
    return figure


def _draw_responses(knobs: Knobs, names: list[str]) -> Figure:
    figure, row = panels(len(names))
    for panel, name in zip(row, names, strict=True):
        curve = knobs.responses[name]
        panel.plot(
            curve.positions,
            curve.values,
            "o-" if len(curve.positions) < 40 else "-",
            color=COLOURS[0],
            markersize=2,
        )
        panel.plot(curve.held, knobs.value or 0.0, "o", color=ALARM)
        panel.set_xlabel(curve.label.replace(name, knobs.claim.labels.get(name, name), 1))
        if curve.log:
            log_scale(panel, "x")
        if panel is not row[0]:
            panel.sharey(row[0])
    row[0].set_ylabel(knobs.claim.labels.get("observed", knobs.subject.strip(",")))
    row[0].autoscale()
    return figure
