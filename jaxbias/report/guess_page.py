"""The report of `guess`."""

from matplotlib.figure import Figure

from jaxbias.engine.discover.guesser import Guessed
from jaxbias.report.offers import HOW_SURE, offer_section, rejected_section
from jaxbias.report.page import Cell, Conclusion, Page, Plot, Section, Table, Typeset
from jaxbias.report.style import panels
from jaxbias.runtime.wording import counted
from jaxbias.store.provenance import Provenance


def guess_page(found: Guessed, provenance: Provenance) -> Page:
    summary = [f"Observed does not depend on {', '.join(found.unused)}."] * bool(found.unused)
    summary += [f"It is for entry {found.index} alone, so let observed return that."] * (
        found.index is not None
    )
    summary += [f"To paste: {offer.paste}" for offer in found.offers]
    if found.offers:
        best = found.offers[0]
        conclusion = Conclusion(
            f"observed = {best.python}",
            certainty=HOW_SURE.get(
                best.verdict, f"It fits at fresh points, but `verify` says {best.verdict}. {best.reason}"
            ),
            next_step="Give the claim that relation. Then widen its ranges, and see how far `jaxbias prove` goes.",
            tone="good" if best.passes else "unsure",
        )
        sections = [offer_section("The formula", best)]
    else:
        conclusion, sections = _of_none(found), [Section(title="The values", plots=_values(found))]
    rows: list[list[Cell | str]] = [
        [Typeset(f"${own.latex}$"), Cell(own.verdict, tone=own.verdict)] for own in found.offers
    ]
    return Page(
        title=f"A formula for {found.claim.id}",
        conclusion=conclusion,
        summary=summary,
        sections=[
            *[Section(title="In mathematics", table=Table(["Formula", "Verdict"], rows))] * bool(rows),
            *sections,
            *rejected_section(found.rejected),
        ],
        provenance=provenance,
    )


def _of_none(found: Guessed) -> Conclusion:
    tried = (
        f"Tried, on {counted(len(found.table.y), 'point')}: {'; '.join(found.tried) or 'nothing in full'}."
    )
    if found.is_too_noisy:
        return Conclusion(
            f"No formula found: noise hides any. A typical value is known only to {found.noise:.0%}.",
            certainty=tried,
            next_step="Average more inside observed, narrow the ranges, or integrate the draws by quadrature.",
            tone="unsure",
        )
    return Conclusion(
        "No formula found.",
        certainty=f"One of another kind may exist. {tried}",
        next_step="Hold some parameters with --set, allow more --seconds, or return a simpler part of the simulation.",
        tone="unsure",
    )


def _values(found: Guessed) -> list[Plot]:
    table = found.table

    def draw() -> Figure:
        figure, shown = panels(min(len(table.variables), 3))
        for panel, variable, x in zip(shown, table.variables, table.x.T, strict=False):
            panel.errorbar(x, table.y, table.errors, fmt="o", markersize=2, linewidth=0.6)
            panel.set_xlabel(found.claim.labels.get(str(variable), str(variable)))
        shown[0].set_ylabel(found.claim.labels.get("observed", "observed"))
        return figure

    return [Plot("values", "The points that were fitted.", draw, found.claim.labels.values())] * bool(
        table.variables
    )
