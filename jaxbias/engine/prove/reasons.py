"""What is said of a proof, or of why there is none."""

import math
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from jaxbias.engine.claims.claim import Claim
from jaxbias.engine.evaluation.replay import BUG_REPORT
from jaxbias.engine.meaning.number_types import NEGATIVE_POWER
from jaxbias.engine.prove import tactics
from jaxbias.engine.prove.kernel.attempt import Attempt, Open
from jaxbias.engine.prove.kernel.budget import Budget, NoRule, OutOfTime, Stalled, TooLarge
from jaxbias.engine.prove.kernel.conditions import Need
from jaxbias.engine.prove.kernel.fractions import nearest_float
from jaxbias.engine.prove.kernel.nodes import walk
from jaxbias.engine.prove.kernel.terms import Rounded
from jaxbias.engine.prove.result import ProofResult
from jaxbias.runtime.wording import counted, format_apart, format_point, format_value

METHODS = {
    "algebra": "exact algebra",
    "intervals": "intervals",
    "boxes": "branch and bound",
    "derivatives": "the sign of a derivative",
    "convexity": "convexity",
    "cases": "cases",
    "equations": "its equations",
    "sums": "typical terms of its sums",
    "induction": "induction",
    "spectra": "the facts that define a spectrum",
    "means": "exact integration over its draws",
}
FLUSHING = (
    "A library in this process has made the processor flush small numbers to 0, so intervals would not be sound. "
    "Run `jaxbias prove` in a process of its own."
)
VACUOUS = (
    "No point was found that meets the hypotheses, so a proof could be empty. Check `assume` and the ranges."
)
# `verify` allows this share by default.
_UNNOTICED = 1e-9


def out_of_scope(claim: Claim) -> str | None:
    if not claim.traced:
        return "Out of scope: with traced=False there is no formula to reason about. Use `verify`."
    if claim.relation.limit:
        return (
            "Out of scope: `approximates` is about a limit. State a bound with its constant, or use `verify`."
        )
    return None


def refuted(claim: Claim, point: Mapping[str, Any], witness: Mapping[str, Any]) -> str:
    against = {"against": _in_full(witness["against"])} if "against" in witness else {}
    reason = f"At {claim.relation.describe_counterexample(_in_full(point), {**witness, **against})}."
    small = math.isclose(witness["observed"], witness["predicted"], rel_tol=_UNNOTICED)
    if (
        small
        and float(witness.get("miss", 0))
        and claim.relation.rtol is None
        and claim.relation.is_an_equality
    ):
        reason += f" It misses by only {witness['miss']}, but a proof has no tolerance unless you give rtol or atol."
    return reason


def withheld(what: str, fault: str) -> str:
    return f"{what} was found, but is withheld, because {fault}. {BUG_REPORT}."


def late(seconds: float) -> str:
    return f"No proof was found in {seconds:g} s. More --seconds may help."


def concluded(attempt: Attempt, budget: Budget) -> ProofResult:
    claim = attempt.claim
    if attempt.is_proof and not attempt.has_a_point:
        return ProofResult(claim=claim, verdict="inconclusive", reason=VACUOUS)
    found: dict[str, Any] = {"claim": claim, "share": attempt.share}
    if attempt.is_proof:
        used = {step.method for step in attempt.steps} | ({"means"} if claim.random else set())
        method = _listed([text for name, text in METHODS.items() if name in used] or [METHODS["algebra"]])
        each = f", in each of {counted(attempt.cases, 'case')}" if attempt.cases > 1 else ""
        reason = f"It is true at every point of its domain{each}, by {method}."
        return ProofResult(verdict="proved", reason=reason, method=method, cases=attempt.cases, **found)
    found["cases"] = max(attempt.cases - len({id(own.case) for own in attempt.open}), 0)
    if undefined := attempt.undefined:
        line = _line(claim, undefined.role, undefined.need)
        if undefined.need.otherwise == NEGATIVE_POWER:
            reason = f"At {format_point(undefined.point)}, {undefined.role}{line} {NEGATIVE_POWER}."
            return ProofResult(claim=claim, verdict="error", reason=reason)
        reason = (
            f"The proof stops at {format_point(_in_full(undefined.point))}, where {undefined.role} "
            f"{undefined.need.otherwise}{line}. "
            "If you did not mean such points, leave them out with `assume`, or use jnp.where."
        )
        return ProofResult(verdict="inconclusive", reason=reason, undefined_at=undefined.point, **found)
    is_on_a_box = attempt.open and not (claim.endless or claim.random)
    left = _left(claim, attempt.open[0]) if is_on_a_box else None
    reason = _obstacle(attempt, budget)
    if attempt.share > 0 or left:
        reason += f" {_percent(attempt.share)} of the domain was proved."
    if left:
        reason += (
            f" The first part left is in {format_point({name: _span(own) for name, own in left.items()})}."
        )
    goal = attempt.open[0].demand.goal if attempt.open and attempt.open[0].demand else None
    if rounded := next((node for node in walk([goal]) if type(node) is Rounded), None):
        reason += (
            f" It has a rounded constant, {nearest_float(rounded.centre)!r}, and a proof must hold for "
            "every number near that. Compute it inside the function with jax.numpy, as in jnp.log(2) or "
            "jnp.arccos(-1.0), or give rtol or atol."
        )
    return ProofResult(verdict="inconclusive", reason=reason, left=left, **found)


def _obstacle(attempt: Attempt, budget: Budget) -> str:
    stopped = attempt.stopped
    if isinstance(stopped, NoRule):
        return f"There is no exact rule for {stopped}." + " `verify` samples it." * attempt.claim.random
    if isinstance(stopped, TooLarge):
        return f"It is too large: {stopped}."
    first = next((own for own in attempt.open if not own.gap.can_go_on), None)
    if first is None and isinstance(stopped, Stalled):
        return f"It stopped early, since {stopped}. More --seconds may help."
    if first is None and not (attempt.open and attempt.open[0].role):
        return (
            late(budget.seconds)
            if isinstance(stopped, OutOfTime)
            else "No proof was found: too many of its parts stay open."
        )
    first = first or attempt.open[0]
    if need := first.gap.need:
        line = _line(attempt.claim, first.role, need)
        return f"It could not be ruled out that {first.role} {need.otherwise}{line}."
    return f"No proof was found: {first.gap.why}."


def _left(claim: Claim, first: Open) -> dict[str, Any]:
    """Each parameter's value, or its least and greatest, in one group of the boxes that are left."""
    case, (*_, lows, highs) = first.case, first.gap.boxes
    groups = tactics.hulls(lows, highs, case.box.low, case.box.high, np.ones(lows.shape[1], bool))
    _, low, high = next(groups, (None, case.box.low, case.box.high))
    hull, found = replace(case.box.inside(low, high), budget=Budget(math.inf)), claim.label(case.static)
    for name, value in case.space.arguments.items():
        ends = np.array([hull.range_of(entry) for entry in value.flat]).T.reshape(2, *value.shape)
        least, most = np.where(abs(ends) < 1e-300, 0.0, ends).tolist()
        is_one = not claim.over[name].continuous and most - least < 1
        found[name] = round(least) if is_one else {"low": least, "high": most}
    return {name: found[name] for name in claim.over}


def _in_full(point: Mapping[str, Any]) -> dict[str, Any]:
    """A claim may fail within a millionth of where it holds."""
    return {name: repr(x).removesuffix(".0") if isinstance(x, float) else x for name, x in point.items()}


def _line(claim: Claim, role: str | None, need: Need) -> str:
    function = claim.functions.get({"the formula": "predicted"}.get(role or "", role or ""))
    line = need.line or (function and function.line)
    return f" ({line})" if line else ""


def _span(own: Any) -> Any:
    if not isinstance(own, dict):
        return own
    low, high = own.values()
    if np.size(low) > 4:
        low, high = np.min(low), np.max(high)
    return " to ".join(map(format_value, (low, high)) if isinstance(low, list) else format_apart(low, high))


def _percent(share: float) -> str:
    """Rounded down."""
    return "None" if share < 1e-6 else f"At least {min(math.floor(share * 1e6) / 1e4, 99.9999):g}%"


def _listed(words: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(words[:-1]), words[-1]]))
