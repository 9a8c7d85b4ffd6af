"""The report of `verify`: a table of verdicts, then each claim."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from functools import partial

from jaxbias.engine.claims.claim import Claim
from jaxbias.engine.falsify.result import SearchResult
from jaxbias.engine.verify.result import ClaimResult
from jaxbias.report.claim_figure import claim_plot
from jaxbias.report.page import Cell, Page, Plot, Section, Table, Typeset
from jaxbias.report.paper_figure import for_a_paper
from jaxbias.report.propositions_page import by_proposition
from jaxbias.report.region_map import region_plot
from jaxbias.report.verdict_conclusions import conclude_checks, tone_of
from jaxbias.runtime.wording import format_point
from jaxbias.store.provenance import Provenance

MOST_DRAWN_IN_FULL = 12
EVIDENCE = {
    "deterministic": "computed at every point",
    "guaranteed": "sampled; beyond the resolution, the chance of a wrong verdict is at most 1 in 1,000",
    "calibrated": "sampled; beyond the resolution, the chance of a wrong verdict is calibrated to 1 in 1,000",
}


def claim_facts(claim: Claim) -> dict[str, str]:
    grid = "; ".join(f"{name}: {axis}" for name, axis in claim.over.items()) or "one point"
    return {
        "Relation": f"{claim.subject} {claim.relation}",
        "Grid": grid + (", where the hypotheses hold" if claim.has_hypotheses else ""),
    }


def explanation(result: ClaimResult | SearchResult) -> list[str]:
    warnings = [f"Warning: {warning}" for warning in result.claim.warnings]
    return [Typeset(result.claim.statement), f"{result.reason} {result.strength or ''}".rstrip(), *warnings]


def verdict_table(results: Sequence[ClaimResult | SearchResult]) -> Table | None:
    rows = [
        [
            Cell(result.claim.id, link=f"claim-{number}"),
            Cell(result.verdict, tone=tone_of(result)),
            "as\N{NO-BREAK SPACE}expected"
            if result.as_expected
            else Cell(f"expected {result.claim.expect}", tone="error"),
            f"{result.points:,}",
            Typeset(result.claim.statement),
        ]
        for number, result in enumerate(results)
    ]
    return Table(["Claim", "Verdict", "", "Points", "Statement"], rows) if len(results) > 1 else None


def verdicts_page(
    results: Sequence[ClaimResult],
    commands: Sequence[Mapping[str, str]],
    provenance: Provenance,
    *,
    most_sections: int | None = None,
    plots: Callable[[ClaimResult], Sequence[Plot]] | None = None,
) -> Page:
    """With `most_sections`, a longer run shows its table and only the first of its surprises."""
    shown = (
        range(len(results))
        if most_sections is None or len(results) <= most_sections
        else [n for n, r in enumerate(results) if not r.as_expected][:most_sections]
    )
    is_grouped = most_sections is None and any(result.claim.proposition for result in results)
    plots = plots or (partial(plots_for_a_report, claims=len(results)) if is_grouped else plots_of)
    page = Page(
        title="Verdicts",
        conclusion=conclude_checks(results),
        table=verdict_table(results),
        sections=[_section(number, results[number], commands[number], plots) for number in shown],
        provenance=provenance,
    )
    return by_proposition(page, results) if is_grouped else page


def plots_of(result: ClaimResult) -> list[Plot]:
    return [plot for plot in (region_plot(result), claim_plot(result)) if plot]


def plots_for_a_report(result: ClaimResult, claims: int) -> list[Plot]:
    """With the first as a paper would print it, if its proposition may show it. Of many claims, few are unfolded."""
    plots, own = plots_of(result), result.claim.proposition
    is_shown = own and (result.claim.expect == "refuted" or own.figure in (None, result.claim.id))
    is_spared = own and result.as_expected and claims > MOST_DRAWN_IN_FULL
    return [*([] if is_spared else plots), *map(for_a_paper, plots[:1] if is_shown else ())]


def _section(
    number: int,
    result: ClaimResult,
    commands: Mapping[str, str],
    plots: Callable[[ClaimResult], Sequence[Plot]],
) -> Section:
    claim = result.claim
    facts = claim_facts(claim)
    if result.rtol is not None:
        atol = claim.relation.atol or 0
        facts |= {
            "Tolerance": f"relative {result.rtol:g}, absolute {atol:g}, beside each value's own rounding",
            "Evidence": EVIDENCE[result.evidence],
        }
    if result.counterexample is not None:
        facts["Counterexample"] = format_point(result.counterexample)
    expectation = (
        f" (expected: {claim.expect})"
        if not result.as_expected
        else ", as expected"
        if claim.expect != "holds"
        else ""
    )
    return Section(
        title=claim.id,
        anchor=f"claim-{number}",
        badge=Cell(result.verdict + expectation, tone=tone_of(result)),
        paragraphs=explanation(result),
        plots=plots(result),
        facts=facts,
        commands=commands,
        notes=claim.notes and inspect.cleandoc(claim.notes),
    )
