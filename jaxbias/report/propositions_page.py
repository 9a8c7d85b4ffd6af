"""The verdicts as a paper would give them: by proposition, with what is proved of each and where it stops."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import groupby
from typing import NamedTuple

from jaxbias.engine.claims.propositions import Proposition
from jaxbias.engine.verify.result import ClaimResult
from jaxbias.report.page import Cell, Page, Section, Table, Typeset
from jaxbias.report.paper_figure import SUFFIX
from jaxbias.runtime.wording import counted

OTHERS = Proposition("Other claims")


class _Part(NamedTuple):
    result: ClaimResult
    section: Section

    @property
    def is_a_limit(self) -> bool:
        return self.result.claim.expect == "refuted"


def by_proposition(page: Page, results: Sequence[ClaimResult]) -> Page:
    """From the page that has a section for each claim."""
    parts = map(_Part, results, page.sections)
    groups = [
        (own or OTHERS, list(group))
        for own, group in groupby(parts, lambda part: part.result.claim.proposition)
    ]
    sections = [_section(f"proposition-{at}", *group) for at, group in enumerate(groups)]
    rows: list[list[Cell | str]] = [
        [Cell(section.title, link=section.anchor), section.badge or "", Typeset(own.meaning)]
        for section, (own, _) in zip(sections, groups, strict=True)
    ]
    return replace(
        page,
        sources={own.paper.title: own.paper.note for own, _ in groups if own.paper},
        table=Table(["Result", "", "In practice"], rows) if len(rows) > 1 else None,
        sections=sections,
    )


def _section(anchor: str, own: Proposition, parts: list[_Part]) -> Section:
    surprises = [part for part in parts if not part.result.as_expected]
    limits = [part for part in parts if part.is_a_limit and part.result.as_expected]
    held = [part for part in parts if not part.is_a_limit and part.result.as_expected]
    shown = next((part for part in held if part.result.claim.id == own.figure), next(iter(held), None))
    figures = [plot for plot in (shown.section.plots if shown else ()) if plot.name.endswith(SUFFIX)]
    inner = [
        Section(title="Not as expected", look="apart", parts=[_in_full(part.section) for part in surprises]),
        Section(
            title="Where it stops",
            look="apart",
            remark="These readings are tempting, and false.",
            parts=list(map(_as_a_limit, limits)),
        ),
        Section(
            title=f"The {counted(len(held), 'claim')} behind it",
            look="folded",
            parts=[_folded(part.section) for part in held],
        ),
    ]
    return Section(
        title=own.title,
        anchor=anchor,
        badge=_badge(surprises, held),
        theorem=Typeset(own.statement),
        remark=own.paper.note if own.paper else None,
        paragraphs=[*[Typeset(f"In practice: {own.meaning}")] * bool(own.meaning), *_standing(held)],
        plots=[
            replace(plot, caption=f"{plot.caption} From {plot.name.removesuffix(SUFFIX)}.")
            for plot in figures
        ],
        parts=[section for section in inner if section.parts],
    )


def _verdict_of_proof(part: _Part) -> str | None:
    return (part.result.proof or {}).get("verdict")


def _badge(surprises: list[_Part], held: list[_Part]) -> Cell | None:
    proofs = set(map(_verdict_of_proof, held))
    if surprises or "refuted" in proofs:
        return Cell("not as expected", tone="bad")
    if "proved" in proofs:
        return Cell("proved" if proofs == {"proved"} else "checked, and proved in part", tone="proved")
    return (
        Cell("checked, not proved", tone="neutral")
        if any(part.result.verdict == "holds" for part in held)
        else None
    )


def _standing(held: list[_Part]) -> list[str]:
    """What is proved, and for what. The rest is only checked."""
    lines: list[str] = []
    for result in (part.result for part in held if part.result.proof):
        proof = result.proof or {}
        domain = "; ".join(f"{name}: {extent}" for name, extent in proof["domain"].items())
        lines.append(
            Typeset(f"Proved from the code: {result.claim.statement} The domain is {domain or 'one point'}.")
            if proof["verdict"] == "proved"
            else f"Not proved: {result.claim.id} is {proof['verdict']} in exact arithmetic. {proof['reason']}"
        )
    if checked := [
        part.result for part in held if part.result.verdict == "holds" and _verdict_of_proof(part) != "proved"
    ]:
        points = counted(sum(result.points + result.searched for result in checked), "point")
        claims = counted(len(checked), "more claim" if lines else "claim")
        lines.append(f"Only checked in this run, at {points}: {claims}, on the grids that are given below.")
    return lines


def _as_a_limit(part: _Part) -> Section:
    full, claim = _folded(part.section), part.result.claim
    details = replace(full, title="Its grid, and how to replay it", look="folded", anchor=None, paragraphs=())
    return Section(
        title=claim.id,
        anchor=full.anchor,
        badge=full.badge,
        paragraphs=[Typeset(f"“{claim.statement}”"), part.result.reason],
        plots=[plot for plot in part.section.plots if plot.name.endswith(SUFFIX)],
        parts=[details],
    )


def _in_full(section: Section) -> Section:
    return replace(section, plots=[plot for plot in section.plots if not plot.name.endswith(SUFFIX)])


def _folded(section: Section) -> Section:
    return replace(section, plots=(), linked=_in_full(section).plots)
