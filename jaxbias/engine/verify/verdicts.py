"""From a sweep's tally to its verdict, and the reason in words."""

import math
from typing import Any

import numpy as np

from jaxbias.engine.claims.claim import Claim
from jaxbias.engine.evaluation.grid import Grid
from jaxbias.engine.meaning.number_types import NEGATIVE_POWER
from jaxbias.engine.verify.kinds import Kind, unchecked
from jaxbias.engine.verify.record import Record
from jaxbias.engine.verify.result import ClaimResult, Spot
from jaxbias.engine.verify.tally import Finding, Tally
from jaxbias.runtime.wording import counted, format_point

NO_POINT = (
    "No point meets the hypotheses. Widen the axes or loosen `assume`. If that has an equation, check that it has "
    "a solution, and that a Range or Box is in it: only those are moved onto it."
)


def conclude(kind: Kind, record: Record, tally: Tally) -> ClaimResult:
    claim, nearest, verdict = (
        kind.claim,
        tally.broken.worst or tally.judged.worst,
        _verdict(kind, record.grid, tally),
    )
    if unchecked(claim) and verdict["verdict"] != "error":
        verdict["strength"] = f"{verdict.get('strength', '')} {unchecked(claim)}".lstrip()
    return ClaimResult(
        claim=claim,
        points=tally.points,
        margin=nearest.margin if nearest else None,
        rtol=tally.rtol,
        resolution=tally.resolution if tally.draws else tally.rtol,
        evidence=kind.evidence(tally),
        draws=tally.draws,
        excused=tally.excused,
        largest_excused=tally.largest_excused,
        record=record,
        **verdict,
    )


def _verdict(kind: Kind, grid: Grid, tally: Tally) -> dict[str, Any]:
    claim = kind.claim
    if tally.raised:
        message, index = tally.raised
        point = grid.point(index)
        return {"verdict": "error", "reason": f"At {format_point(point)}, {message}.", "error_point": point}
    for finding, explain in ((tally.not_finite, _why_not_finite), (tally.out_of_bounds, _why_out_of_bounds)):
        if spot := finding.worst:
            reason = f"{explain(claim, spot)} at {_share(finding, tally)}, such as {_where(grid, spot)}."
            program = kind.evaluator.program(grid.static_at(spot.index))
            point = grid.arguments(program.static, np.array([spot.index]), slice(1))
            if raised := program.raised_at({name: values[0] for name, values in point.items()}):
                reason = f"At {format_point(grid.point(spot.index))}, {raised}."
            if "negative_power" in spot.details:
                reason += f" It {NEGATIVE_POWER}."
            elif finding is tally.not_finite and program.trace.may_wrap:
                reason += " Its whole numbers may pass 2^63, and their remainders are then lost."
            if "finite_exactly" in spot.details:
                reason += " In exact arithmetic it is finite there, so overflow or rounding is the cause."
            return {
                "verdict": "error",
                "reason": reason,
                "error_point": grid.point(spot.index),
                "worst": spot,
            }
    if spot := tally.broken.worst:
        witness = _witness(claim, grid, spot) | kind.witness(spot.details)
        miss = claim.relation.describe_counterexample(grid.point(spot.index), witness)
        at_least = "no fewer than " * ("audited" in spot.details)
        reason = f"Broken at {at_least}{_share(tally.broken, tally)}. At {miss}."
        return {
            "verdict": "refuted",
            "reason": reason,
            "worst": spot,
            "counterexample": grid.point(spot.index),
            "witness": witness,
            **kind.refutation(spot.details),
        }
    if spot := tally.undecided.worst:
        where = f"{_share(tally.undecided, tally)}, such as {_where(grid, spot)}"
        reason = f"Unclear at {where}: {spot.details.get('advice') or kind.why_unclear(spot.details)}."
        return {"verdict": "inconclusive", "reason": reason, "worst": spot}
    if not tally.points:
        reason = "Floats overflow at every point that was tried. Give a smaller far=, or use `prove`."
        return {"verdict": "inconclusive", "reason": reason if tally.overflowed else NO_POINT}
    if not tally.judged.points:
        line = claim.relation.along or "the output axis"
        rate = " and have a rate above 0, which may have underflowed" * ("rate" in claim.functions)
        reason = f"No line along {line} has two points that meet the hypotheses{rate}. Give it more points."
        return {"verdict": "inconclusive", "reason": reason}
    strength = (
        _strength_of_an_order(tally)
        if claim.relation.held_against == "rate"
        else kind.strength_of_holding(grid, tally)
    )
    return {
        "verdict": "holds",
        "reason": _why_holds(tally),
        "worst": tally.judged.worst,
        "strength": strength,
    }


def _share(finding: Finding, tally: Tally) -> str:
    return f"{finding.points:,} of {counted(tally.points, 'point')}"


def _where(grid: Grid, spot: Spot) -> str:
    return format_point(grid.point(spot.index)) + (f", output index {list(spot.entry)}" if spot.entry else "")


def _witness(claim: Claim, grid: Grid, spot: Spot) -> dict[str, Any]:
    details, relation = spot.details, claim.relation
    witness = {"observed": details["observed"], "predicted": details["predicted"], "index": list(spot.entry)}
    if "remainder" in details:
        witness["allowed"] = details["remainder"]
    if "exactly" in details:
        witness["exactly"] = details["exactly"]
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
    details, relation = spot.details, claim.relation
    if not math.isfinite(details["observed"]):
        return claim.functions["observed"].blamed(
            "or its bound is NaN" if relation.statistic else "is NaN or infinite"
        )
    formula = next(name for name in relation.formula_names if not math.isfinite(details[name]))
    role, fault = relation.role_of(formula)
    return claim.functions.get(role, claim.functions["predicted"]).blamed(fault)


def _why_out_of_bounds(claim: Claim, spot: Spot) -> str:
    return f"A draw ({spot.details['outside']:.6g}) is outside the declared bounds {claim.bounds}"


def _strength_of_an_order(tally: Tally) -> str:
    if lines := tally.settled_below and counted(tally.settled_below, "line"):
        return f"On {lines} the error over the rate settles only beyond the range, in ball arithmetic."
    return "The error over the rate has settled, or is lost in noise."


def _why_holds(tally: Tally) -> str:
    reason = f"Met at {'all ' if tally.points > 1 else ''}{counted(tally.points, 'point')}"
    if tally.draws:
        reason += f", with up to {tally.draws:,} draws each"
    if tally.overflowed:
        reason += f"; floats overflow at {tally.overflowed:,} more"
    if tally.agreed_on_equal_draws:
        reason += f"; at {tally.agreed_on_equal_draws:,} of them all draws were equal"
    if tally.constant and tally.points > 1 and not tally.draws:
        reason += f". Observed is constant: {tally.highest:.6g} everywhere"
    return f"{reason}."
