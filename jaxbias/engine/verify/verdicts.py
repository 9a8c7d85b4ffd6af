"""From a sweep's tally to its verdict, and the reason in words."""

import math
from typing import Any

import numpy as np

from jaxbias.engine.claims.claim import Claim
from jaxbias.engine.claims.statistics import Mean
from jaxbias.engine.evaluation.evaluator import Evaluator
from jaxbias.engine.evaluation.grid import Grid
from jaxbias.engine.judge.sampled import LEAST_MET
from jaxbias.engine.meaning.number_types import NEGATIVE_POWER
from jaxbias.engine.verify.record import Record
from jaxbias.engine.verify.result import ClaimResult, Spot
from jaxbias.engine.verify.tally import Finding, Tally
from jaxbias.runtime.wording import counted, format_apart, format_point


def conclude(evaluator: Evaluator, claim: Claim, record: Record, tally: Tally) -> ClaimResult:
    nearest = tally.broken.worst or tally.judged.worst
    guaranteed = not (tally.calibrated or tally.agreed_on_equal_draws) and (tally.draws or claim.bounds)
    verdict = _verdict(evaluator, claim, record.grid, tally)
    if not claim.traced and verdict["verdict"] != "error":
        verdict["strength"] = f"{verdict.get('strength', '')} {unchecked(claim)}".lstrip()
    return ClaimResult(
        claim=claim,
        points=tally.points,
        margin=nearest.margin if nearest else None,
        rtol=tally.rtol,
        resolution=tally.resolution if tally.draws else tally.rtol,
        evidence="deterministic" if not claim.random else "guaranteed" if guaranteed else "calibrated",
        draws=tally.draws,
        excused=tally.excused,
        largest_excused=tally.largest_excused,
        record=record,
        **verdict,
    )


def unchecked(claim: Claim) -> str:
    """The checks on rounding that a claim which is not traced goes without."""
    balls = (
        ""
        if claim.random
        else "ball arithmetic could neither confirm a miss nor find one that floats hide, and "
    )
    return f"It is not traced, so {balls}rounding was estimated from outside, without shaking each operation."


def _verdict(evaluator: Evaluator, claim: Claim, grid: Grid, tally: Tally) -> dict[str, Any]:
    if tally.raised:
        message, index = tally.raised
        point = grid.point(index)
        return {"verdict": "error", "reason": f"At {format_point(point)}, {message}.", "error_point": point}
    for finding, explain in ((tally.not_finite, _why_not_finite), (tally.out_of_bounds, _why_out_of_bounds)):
        if spot := finding.worst:
            reason = f"{explain(claim, spot)} at {_share(finding, tally)}, such as {_where(grid, spot)}."
            program = evaluator.program(grid.static_at(spot.index))
            point = grid.arguments(program.static, np.array([spot.index]), slice(1))
            if raised := program.raised_at({name: values[0] for name, values in point.items()}):
                reason = f"At {format_point(grid.point(spot.index))}, {raised}."
            if "negative_power" in spot.details:
                reason += f" It {NEGATIVE_POWER}."
            elif finding is tally.not_finite and claim.traced and program.trace.may_wrap:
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
        witness = _witness(claim, grid, spot)
        miss = claim.relation.describe_counterexample(grid.point(spot.index), witness)
        at_least = "no fewer than " * ("audited" in spot.details)
        reason = f"Broken at {at_least}{_share(tally.broken, tally)}. At {miss}."
        return {
            "verdict": "refuted",
            "reason": reason,
            "worst": spot,
            "counterexample": grid.point(spot.index),
            "witness": witness,
            "confirmed": None if claim.random else spot.details.get("confirmed", False),
            "strength": _strength_of_refutation(claim, spot),
        }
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
        rate = " and have a rate above 0, which may have underflowed" * ("rate" in claim.functions)
        reason = f"No line along {line} has two points that meet the hypotheses{rate}. Give it more points."
        return {"verdict": "inconclusive", "reason": reason}
    strength = _strength_of_holding(evaluator, claim, grid, tally)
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
    if claim.random:
        witness["interval"] = [details["low"], details["high"]]
    if ("against" in details and claim.random) or claim.paired:
        witness["difference"] = [
            details["observed"] - details["predicted"] + side * details["width"] / 2 for side in (-1, 1)
        ]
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


def _why_unclear(claim: Claim, spot: Spot) -> str:
    details, relation = spot.details, claim.relation
    if details.get("few"):
        return (
            f"only {details['met']:,.0f} of {details['draws']:,} draws meet given=, and a verdict needs {LEAST_MET:,}, "
            "which at that rate are out of reach. "
            "Allow more draws, or sample the event directly"
        )
    if details.get("heavy"):
        remedy = "Declare bounds=, or use quadrature or importance sampling"
        return (
            f"the draws are too heavy-tailed to trust their {claim.estimator} "
            f"(Pareto {(claim.statistic or Mean()).heavy_tail} after {_draws(claim, details)}). "
            f"{remedy if claim.estimator == Mean() else 'Use quadrature, or make the claim about a Quantile'}"
        )
    if "advice" in details:
        return details["advice"]
    if details.get("constant") and not details["guaranteed"]:
        return (
            f"all {details['met']:,.0f} draws equal {details['highest']:.6g}, but a rare event or cancellation "
            f"could explain the gap to {details['predicted']:.6g}. "
            f"{'Declare bounds=, or enumerate' if claim.estimator == Mean() else 'Enumerate'} exactly"
        )
    if relation.is_strict and claim.random:
        return f"after {details['draws']:,} draws a step cannot be told from a tie. Allow more draws, or drop strict="
    if claim.random:
        return (
            f"after {_draws(claim, details)} the {claim.estimator} is {details['observed']:.6g} ± "
            f"{details['width'] / 2:.2g}, against {details['predicted']:.6g}. Allow more draws, or give rtol= or atol="
        )
    why = f" ({details['why']})" if "why" in details else ""
    observed, predicted = format_apart(details["observed"], details["predicted"])
    return (
        f"observed is {observed}, against {predicted}. Rounding may explain that, "
        f"and ball arithmetic could not tell{why}. Write the claim so that less cancels, or give atol="
    )


def _draws(claim: Claim, details: dict[str, Any]) -> str:
    return f"{details['draws']:,} draws" + f" ({details['met']:,.0f} meet given=)" * bool(claim.given)


def _strength_of_refutation(claim: Claim, spot: Spot) -> str:
    details = spot.details
    if claim.random:
        interval = "paired difference's" if "against" in details or claim.paired else "whole"
        return f"The {interval} interval is on the wrong side, after {_draws(claim, details)}."
    if details.get("confirmed"):
        return "Confirmed in ball arithmetic."
    shown = (
        "equal in floats"
        if details["observed"] == details["predicted"]
        else "far beyond the estimated rounding"
    )
    why = f" ({details['why']})" * claim.traced
    return f"Not confirmed in ball arithmetic{why}, but {shown}."


def _strength_of_holding(evaluator: Evaluator, claim: Claim, grid: Grid, tally: Tally) -> str:
    if claim.relation.held_against == "rate":
        if tally.settled_below:
            lines = counted(tally.settled_below, "line")
            return f"On {lines} the error over the rate settles only beyond the range, in ball arithmetic."
        return "The error over the rate has settled, or is lost in noise."
    if claim.random:
        if not tally.resolution:
            return "No interval reaches past what the claim allows."
        near_zero = " (of the draws' spread, where that is near 0)" * tally.near_zero
        scale = (
            f"the {'chance of failure' if claim.relation.statistic else 'formula'}{near_zero}"
            if claim.relation.held_against == "formula"
            else "the differences' spread"
        )
        return f"Resolved to {tally.resolution:.2%} of {scale}: a smaller error could go unseen."
    strength = f"To a relative tolerance of {tally.rtol:g}." if tally.rtol else "With no relative tolerance."
    if tally.excused:
        points, largest = counted(tally.excused, "point"), tally.largest_excused
        strength += (
            f" At {points} it misses by rounding alone{f', by at most {largest:.2g}' * (largest > 0)}."
        )
        spot = tally.judged.worst
        if (
            spot
            and claim.traced
            and evaluator.settings.precision == "float64"
            and tally.largest_excused > 1e-12
        ):
            narrow = evaluator.program(grid.static_at(spot.index)).exact.has_float32
            strength += " It has a constant or a step in float32, and is only as precise as that." * narrow
    return strength


def _why_holds(tally: Tally) -> str:
    reason = f"Met at {'all ' if tally.points > 1 else ''}{counted(tally.points, 'point')}"
    if tally.draws:
        reason += f", with up to {tally.draws:,} draws each"
    if tally.agreed_on_equal_draws:
        reason += f"; at {tally.agreed_on_equal_draws:,} of them all draws were equal"
    if tally.constant and tally.points > 1 and not tally.draws:
        reason += f". Observed is constant: {tally.highest:.6g} everywhere"
    return f"{reason}."
