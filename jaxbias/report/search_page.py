"""The report of `falsify`."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
from matplotlib.figure import Figure

from jaxbias.engine.falsify.result import SearchResult
from jaxbias.engine.verify.result import ClaimResult
from jaxbias.report.claim_figure import claim_plot
from jaxbias.report.page import Cell, Page, Plot, Section
from jaxbias.report.style import log_scale, panels
from jaxbias.report.verdict_conclusions import conclude_searches, tone_of
from jaxbias.report.verdicts_page import claim_facts, explanation, verdict_table
from jaxbias.store.provenance import Provenance


def search_page(
    searches: Sequence[SearchResult],
    slices: Mapping[str, ClaimResult],
    commands: Sequence[Mapping[str, str]],
    provenance: Provenance,
) -> Page:
    sections = [
        Section(
            title=search.claim.id,
            anchor=f"claim-{number}",
            badge=Cell(search.verdict, tone=tone_of(search)),
            paragraphs=explanation(search),
            plots=_plots(search, slices.get(search.claim.id)),
            facts={
                "Relation": claim_facts(search.claim)["Relation"],
                "Effort": f"{search.points:,} points from {search.starts:,} starts, in {search.seconds:.1f} s",
            },
            commands={key.replace("_", " the ").capitalize(): text for key, text in commands[number].items()},
        )
        for number, search in enumerate(searches)
    ]
    return Page(
        title="Search for counterexamples",
        conclusion=conclude_searches(searches),
        table=verdict_table(searches),
        sections=sections,
        provenance=provenance,
    )


def _plots(search: SearchResult, through: ClaimResult | None) -> list[Plot]:
    if plot := through and claim_plot(through):
        return [
            replace(
                plot,
                caption="The claim along one axis through the counterexample. The cross is the worst on that line.",
            )
        ]
    if not np.any(np.array(search.history) < 0):
        return []
    caption = "The least room left, tolerance included. It starts again with each round and static choice."
    return [Plot(search.claim.id, caption, lambda: _draw_history(search))]


def _draw_history(search: SearchResult) -> Figure:
    figure, (panel,) = panels()
    room = -np.array(search.history)
    panel.plot(np.where((room > 0) & np.isfinite(room), np.clip(room, 1e-100, 1e100), np.nan))
    panel.set(xlabel="step", ylabel="room before the claim breaks")
    log_scale(panel, "y")
    return figure
