"""From a sweep's tally to its verdict, and the reason in words."""

import math
from typing import Any

from jaxbias.engine.claims.claim import Claim
from jaxbias.engine.evaluation.grid import Grid
from jaxbias.engine.verify.result import Spot
from jaxbias.engine.verify.tally import Finding, Tally
from jaxbias.runtime.wording import counted, format_point


def conclude(claim: Claim, grid: Grid, tally: Tally) -> dict[str, Any]:
    """The fields of a ClaimResult that state the verdict."""
    if tally.raised:
        message, index = tally.raised
        point = grid.point(index)
        return {"verdict": "error", "reason": f"At {format_point(point)}, {message}.", "error_point": point}
    for finding, explain in ((tally.not_finite, _why_not_finite), (tally.out_of_bounds, _why_out_of_bounds)):
        if spot := finding.worst:
            reason = f"{explain(claim, spot)} at {_share(finding, tally)}, such as {_where(grid, spot)}."
            return {
                "verdict": "error",
                "reason": reason,
                "error_point": grid.point(spot.index),
                "worst": spot,
            }
    if spot := tally.broken.worst:
        witness = _witness(claim, grid, spot)
        miss = claim.relation.describe_miss(witness)
        reason = f"Broken at {_share(tally.broken, tally)}. At {_where(grid, spot)}, {miss}."
        found = {"counterexample": grid.point(spot.index), "witness": witness}
        return {"verdict": "refuted", "reason": reason, "worst": spot, **found}
    if spot := tally.undecided.worst:
        where = f"{_share(tally.undecided, tally)}, such as {_where(grid, spot)}"
        reason = f"Unclear at {where}: {_why_unclear(claim, spot)}."
        return {"verdict": "inconclusive", "reason": reason, "worst": spot}
    if not tally.points:
        return {
            "verdict": "inconclusive",
            "reason": "No point meets the hypotheses. Widen the axes or loosen `assume`.",
        }
    if not tally.judged.points:
        line = claim.relation.along or "the output axis"
        reason = f"No line along {line} has two points that meet the hypotheses. Give it more points."
        return {"verdict": "inconclusive", "reason": reason}
    return {"verdict": "holds", "reason": _why_holds(tally), "worst": tally.judged.worst}


def _share(finding: Finding, tally: Tally) -> str:
    return f"{finding.points:,} of {counted(tally.points, 'point')}"


def _where(grid: Grid, spot: Spot) -> str:
    return format_point(grid.point(spot.index)) + (f", output index {list(spot.entry)}" if spot.entry else "")


def _witness(claim: Claim, grid: Grid, spot: Spot) -> dict[str, Any]:
    details, relation = spot.details, claim.relation
    witness = {"observed": details["observed"], "predicted": details["predicted"], "index": list(spot.entry)}
    if claim.random:
        witness["interval"] = [details["observed"] + side * details["half_width"] for side in (-1, 1)]
    if math.isfinite(details.get("slope", math.nan)):
        witness["slope"] = details["slope"]
    if "against" in details:
        index, entry = list(spot.index), list(spot.entry)
        if relation.along:
            index[grid.names.index(relation.along)] = details["against"]
        else:
            entry[relation.output_line(spot.entry) or 0] = details["against"]
        witness |= {"against": grid.point(tuple(index)), "against_index": entry}
    return witness


def _why_not_finite(claim: Claim, spot: Spot) -> str:
    role = "observed"
    if math.isfinite(spot.details["observed"]) and "predicted" in claim.functions:
        role = "predicted" if math.isfinite(spot.details.get("remainder", 0)) else "constant"
    line = claim.functions[role].line
    return f"{role}{f' ({line})' if line else ''} is NaN or infinite"


def _why_out_of_bounds(claim: Claim, spot: Spot) -> str:
    return f"A draw ({spot.details['outside']:.6g}) is outside the declared bounds {claim.bounds}"


def _why_unclear(claim: Claim, spot: Spot) -> str:
    details, relation = spot.details, claim.relation
    if details.get("heavy"):
        return (
            "the draws are too heavy-tailed to trust their mean "
            f"(Pareto k̂ ≥ 0.5 after {details['draws']:,} draws). "
            "Declare bounds=, or use quadrature or importance sampling"
        )
    if relation.held_against == "rate":
        return (
            f"the error's slope cannot be told from the order on this grid. "
            f"Give {relation.along} more points, nearer 0, on a log range, or give constant="
        )
    if details.get("constant") and not claim.bounds and relation.held_against == "formula":
        return (
            f"all {details['draws']:,} draws equal {details['observed']:.6g}, but a rare event could explain "
            f"the gap to {details['predicted']:.6g}. Declare bounds=, or enumerate exactly"
        )
    if claim.random:
        return (
            f"after {details['draws']:,} draws the mean is {details['observed']:.6g} ± "
            f"{details['half_width']:.2g}, against {details['predicted']:.6g}. "
            "Loosen rtol= or atol= (a value near 0 needs atol=), or allow more draws"
        )
    if details["inner_dtype"] != details["dtype"]:
        return (
            f"the miss is within the rounding of {details['inner_dtype']}, which the claim uses inside. "
            "Make its constants with NumPy, or inside the function"
        )
    if relation.is_strict:
        return "a step is too small to tell from a tie. Narrow the range, or drop strict="
    return (
        f"the miss is within {details['dtype']} rounding, but the tolerance is finer than that. Loosen atol="
    )


def _why_holds(tally: Tally) -> str:
    reason = f"Met at {'all ' if tally.points > 1 else ''}{counted(tally.points, 'point')}"
    if tally.draws:
        reason += f", with up to {tally.draws:,} draws each"
    if tally.agreed_on_equal_draws:
        reason += f"; at {tally.agreed_on_equal_draws:,} of them all draws were equal"
    if tally.constant and tally.points > 1:
        reason += f". Observed is constant: {tally.highest:.6g} everywhere"
    return f"{reason}."
