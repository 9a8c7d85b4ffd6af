"""What the reports of `guess` and `repair` share."""

from collections.abc import Sequence
from dataclasses import replace

from jaxbias.engine.discover.offers import Offer
from jaxbias.report.claim_figure import claim_plot
from jaxbias.report.page import Cell, Section

HOW_SURE = {
    "proved": "With it the claim is proved: true at every point of its domain, in exact arithmetic.",
    "holds": "With it the claim holds on its grid and in a short search. That is numerical evidence, and no proof.",
}


def offer_section(title: str, offer: Offer, name: str = "") -> Section:
    plot = claim_plot(offer.checked)
    return Section(
        title=title,
        badge=Cell(offer.verdict, tone=offer.verdict),
        paragraphs=[offer.reason],
        plots=[replace(plot, name=plot.name + name)] if plot else [],
        commands={"To paste": offer.paste, "As LaTeX": offer.latex},
    )


def rejected_section(rejected: Sequence[str]) -> list[Section]:
    return [
        Section(title="What fitted the points, and was then dropped", look="folded", paragraphs=rejected)
    ] * bool(rejected)
