"""The report of `repair`."""

from typing import Any

import numpy as np
from matplotlib.figure import Figure

from jaxbias.engine.discover.hypotheses import Hypothesis
from jaxbias.engine.discover.offers import Offer
from jaxbias.engine.discover.repairer import Repaired
from jaxbias.engine.discover.text import Feature
from jaxbias.report.offers import HOW_SURE, offer_section, rejected_section
from jaxbias.report.page import Cell, Conclusion, Page, Plot, Section, Table, Typeset
from jaxbias.report.style import ALARM, COLOURS, legend_below, panels, signed_log_scale
from jaxbias.store.provenance import Provenance

MOST_DOTS, CELLS = 700, 300


def repair_page(found: Repaired, provenance: Provenance) -> Page:
    claim, offers = found.refuted.claim, found.offers
    summary = [f"As it stands it is true at {found.share_true:.0%} of the points. {found.refuted.reason}"]
    summary += [
        f"{'Or' if at else 'To paste'}: {own.paste}  ({own.verdict}; {_what(own)})"
        for at, own in enumerate(offers)
    ]
    summary += ["Join a new hypothesis to the one that it has, with &."] * bool(
        claim.assume and found.hypotheses
    )
    summary += ["`formula` stands for the one that it has."] * any(
        "lambda ..." in own.paste for own in offers
    )
    rows: list[list[Cell | str]] = [
        [Typeset(f"${own.latex}$"), Cell(own.verdict, tone=own.verdict), _what(own)] for own in offers
    ]
    sections = [Section(title="In mathematics", table=Table(["Repair", "Verdict", ""], rows))] * bool(rows)
    if len(found.points.true) > 1 and found.share_true and (found.first or not offers):
        caption = "Where the claim is true and false." + " The line is the first hypothesis." * bool(
            found.first
        )
        plot = Plot("border", caption, lambda: _draw(found), claim.labels.values())
        sections.append(Section(title="The border", plots=[plot]))
    sections += [offer_section("The repaired claim", own, ".repaired") for own in offers[:1]]
    return Page(
        title=f"Repairing {claim.id}",
        conclusion=_conclusion(found),
        summary=summary,
        sections=[*sections, *rejected_section(found.rejected)],
        provenance=provenance,
    )


def _what(offer: Offer) -> str:
    return "a new formula" if offer.kept is None else f"keeps {offer.kept:.0%} of the true points"


def _conclusion(found: Repaired) -> Conclusion:
    if not found.offers:
        return Conclusion(
            "No repair found.",
            certainty="Tried: up to three thresholds on the parameters and on their sums, products and ratios, "
            "formulas fitted to the border, and a constant in the formula.",
            next_step="Hold some parameters with --set. A hypothesis that is an equation is never found.",
            tone="unsure",
        )
    best, claim = found.offers[0], found.refuted.claim
    change = (
        f"if {best.python}"
        if best.kept is not None
        else f"with observed {claim.relation.symbol} {best.python}"
    )
    return Conclusion(
        f"{claim.id} {'is proved' if best.verdict == 'proved' else 'holds'} {change}.",
        certainty=HOW_SURE[best.verdict],
        next_step="It was fitted to these ranges. Paste it, widen them, and run `jaxbias prove`.",
        tone="good",
    )


def _draw(found: Repaired) -> Figure:
    points, labels = found.points, found.refuted.claim.labels
    named = set().union(*(part.atoms(Feature) for part in found.first.parts)) if found.first else set()
    across, up = sorted(points.true, key=lambda own: own not in named)[:2]
    figure, (panel,) = panels(legend=True)
    for values, label, marker, colour in (
        (points.true, "true", "o", COLOURS[0]),
        (points.false, "false", "x", ALARM),
    ):
        count = round(MOST_DOTS * len(values[up]) / (len(points.true[up]) + len(points.false[up])))
        rows = np.linspace(0, len(values[up]) - 1, count).astype(int)
        panel.plot(
            values[across][rows], values[up][rows], marker, color=colour, markersize=2, mew=0.5, label=label
        )
    if found.first and named <= {across, up}:
        _draw_border(panel, found.first, across, up)
    elif np.abs(panel.get_ylim()).max() > 1e6:
        signed_log_scale(panel)
    panel.set(xlabel=labels.get(across.name, across.name), ylabel=labels.get(up.name, up.name))
    legend_below(figure, panel)
    return figure


def _draw_border(panel: Any, hypothesis: Hypothesis, across: Feature, up: Feature) -> None:
    x, y = np.meshgrid(*(np.linspace(low, high, CELLS) for low, high in (panel.get_xlim(), panel.get_ylim())))
    is_met = hypothesis.is_met({across: x.ravel(), up: y.ravel()}).reshape(x.shape)
    panel.contour(x, y, is_met.astype(float), [0.5], colors="black", linewidths=0.9)
    panel.plot([], [], color="black", linewidth=0.9, label="hypothesis")
