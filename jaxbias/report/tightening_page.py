"""The report of `tighten`."""

import math

from jaxbias.engine.tighten.result import Tightest
from jaxbias.report.page import Conclusion, Page, Section
from jaxbias.report.tightening_figure import tightening_plots
from jaxbias.report.verdicts_page import claim_facts
from jaxbias.runtime.wording import counted, format_point
from jaxbias.store.provenance import Provenance

# Two constants are one if they differ by less than this share, and their sampling error.
SAME = 1e-6


def tightening_page(found: Tightest, provenance: Provenance) -> Page:
    claim = found.claim
    lead, *details = answer(found)
    summary = [*details, *(f"Warning: {warning}" for warning in claim.warnings)]
    section = Section(
        title="Where the bound is loose",
        paragraphs=[claim.statement],
        plots=tightening_plots(found),
        facts=claim_facts(claim),
    )
    return Page(
        title=f"The best constant of {claim.id}",
        conclusion=_conclusion(found, lead),
        summary=summary,
        sections=[section],
        provenance=provenance,
    )


def _conclusion(found: Tightest, lead: str) -> Conclusion:
    if found.error:
        return Conclusion.of_error(found.error)
    if found.exists and not found.growing and found.constant is not None:
        return Conclusion(
            lead,
            certainty="That point shows that C can be no better. That it is good enough rests on a search.",
            next_step="Put this constant in the claim, with a little room, and `jaxbias verify` or `prove` it.",
        )
    return Conclusion(
        lead,
        certainty="This rests on the points that a search tried.",
        next_step="Narrow the domain with --set, or choose another formula.",
        tone="unsure" if found.growing or found.constant is None else "bad",
    )


def answer(found: Tightest) -> list[str]:
    if found.error:
        return [f"error: {found.error}"]
    bound = found.claim.relation.as_bound()
    bounded, scale = bound.names
    inequality = f"{bounded} {'≥' if bound.side > 0 else '≤'} C·{scale}"
    if found.constant is None or found.sides is None:
        return [
            f"Both sides of {inequality} are 0 or lost in noise wherever they were tried, so any C will do.",
            *_order(found),
        ]
    if not math.isfinite(found.constant):
        there = f"{_where(found)}, {bounded} is {found.sides[0]:.6g} and the {scale} is 0"
        return [f"No constant makes {inequality} true: at {there}.", *_order(found)]
    if found.vanishing:
        lead = f"No {'positive' if found.constant > 0 else 'negative'} constant makes {inequality} true"
        return [f"{lead}: the ratio tends to 0 with the {scale}, near {_where(found)}.", *_order(found)]
    if found.opposed and not found.exists:
        needs = (
            f"{_where(one)} needs C {_at_best(one)} {one.constant:.7g}" for one in (found, found.opposed)
        )
        return [
            f"No constant makes {inequality} true, since the {scale} changes sign: {', but '.join(needs)}."
        ]
    if found.growing:
        reached = f"It had reached {_constant(found)}, at {_where(found)}."
        lead = (
            f"There may be no constant for {inequality}: the ratio was still growing as the {scale} neared 0."
        )
        return [lead, reached, *_one_sided(found), *_order(found)]
    return [
        f"The best constant found for {inequality} is C = {_constant(found)}, at {_where(found)}.",
        *_against_the_claim(found),
        *_one_sided(found),
        *_order(found),
    ]


def _where(found: Tightest) -> str:
    return format_point(found.at or {}) + (f", output index {found.index}" if found.index else "")


def _is_floor(found: Tightest) -> bool:
    """Whether the point shows that C can be no smaller."""
    assert found.sides
    return (found.claim.relation.as_bound().side < 0) == (found.sides[1] > 0)


def _at_best(found: Tightest) -> str:
    return "≥" if _is_floor(found) else "≤"


def _constant(found: Tightest) -> str:
    if found.doubtful:
        return f"{found.constant:.3g}, with no interval, since the draws are too heavy-tailed or too few"
    return (
        f"{found.constant:.5g} ± {found.half_width:.2g} (95%)" if found.interval else f"{found.constant:.7g}"
    )


def _against_the_claim(found: Tightest) -> list[str]:
    stated, constant = found.claim.relation.as_bound().stated, found.constant
    if stated is None or constant is None or found.doubtful:
        return []
    relation = found.claim.relation
    own = f"The claim has C = {stated:g}"
    if abs(constant - stated) <= SAME * stated + 2 * found.half_width:
        return [f"{own}, so it is attained{', to within the sampling error' * bool(found.interval)}."]
    if (constant > stated) == _is_floor(found):
        return [
            f"{own}, which that point breaks{', tolerances aside' * bool(relation.rtol or relation.atol)}."
        ]
    factor = (
        f", by a factor of {max(constant / stated, stated / constant):.4g}" if constant * stated > 0 else ""
    )
    return [f"{own}, which was loose wherever the search went{factor}."]


def _one_sided(found: Tightest) -> list[str]:
    better, worse = ("smaller", "larger") if _is_floor(found) else ("larger", "smaller")
    lines = [
        f"A search gives only one side: no {better} constant can hold, but a point that it missed may need a {worse} "
        f"one. It tried {counted(found.points, 'point')}{'' if found.claim.traced else ', without gradients'}."
    ]
    if (other := found.opposed) and other.constant is not None:
        lines.append(
            f"Where the formula is negative, {_where(other)} needs C {_at_best(other)} {other.constant:.7g}."
        )
    return lines


def _order(found: Tightest) -> list[str]:
    limit, order = found.claim.relation.limit, found.order
    if limit is None:
        return []
    if order is None:
        return [
            "No order was fitted: the error follows no power, or fewer than three values stand clear of their noise."
        ]
    claimed = f" The claim has {limit.order:g}." if limit.order else ""
    return [
        f"As {limit.approach}, the largest error goes as {limit.power(order.value, '.4g')}: the fitted order is "
        f"{order.value:.4g} ± {order.half_width:.2g}.{claimed}"
    ]
