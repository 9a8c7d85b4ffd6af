"""The rules for a claim that is not random. Floats find a miss, its rounding sifts it, and balls have the last word.

A miss is the excess over what the relation allows. A claim's scale is the largest value that it is held against.

In a strict trend, a tie that cannot be decided counts as a step if the steps before it fade into rounding. An
equality that misses by less than its own rounding holds, since a series that is cut short does the same. A miss
below 2^−10,000, as a mask of −10,000 leaves, is none.
"""

from typing import Any, Literal, NamedTuple

import numpy as np
from flint import arb

from jaxbias.engine.claims.relations import Relation
from jaxbias.runtime.precision import default_rtol, relative_rounding, underflow

# In estimated roundings. True claims have been seen to miss by 10, and false ones by no less than 700,000.
WITHIN_ROUNDING, FAR_BEYOND_ROUNDING = 64, 10_000
# A doubt of this share of the scale, or of 1, could hide anything, so it excuses nothing.
SWAMPING = 1e-4
# Once one miss is confirmed, others of this share of the scale are counted with it.
PLAIN = 1e-9
# A gap below this share may be a miss that floats hide. In an equality it may also be a series that was cut short.
NEGLIGIBLE = 1e-12
# Less than the weight that a mask of −10,000 leaves is 0.
NOTHING = arb(2) ** -10_000
LARGEST_MARGIN = 1e300

Kind = Literal["broken", "met", "narrow", "wide", "singular"]
"""Where the ball of a miss has 0 in it, it is `narrow` or `wide`. A `singular` value is not finite."""


class Sifted(NamedTuple):
    excused: np.ndarray
    within: np.ndarray
    """Within rounding. If it is not excused, that rounding is too large to be taken on trust."""
    far: np.ndarray


def swamp(scale: Any) -> Any:
    return SWAMPING * np.maximum(scale, 1.0)


def is_plain(miss: np.ndarray, scale: float) -> bool:
    return bool(np.all(miss > PLAIN * max(scale, 1.0)))


def by_rounding(miss: np.ndarray, rounding: np.ndarray, scale: float, *, strict: bool = False) -> Sifted:
    """Rounding cannot excuse a tie, where a tie is a miss."""
    within = miss <= WITHIN_ROUNDING * rounding
    return Sifted(
        within & (miss <= swamp(scale)) & (not strict), within, miss > FAR_BEYOND_ROUNDING * rounding
    )


def could_hide_a_miss(excess: np.ndarray, allowed: np.ndarray, predicted: np.ndarray) -> np.ndarray:
    return allowed - excess <= NEGLIGIBLE * np.maximum(np.abs(predicted), 1.0)


def exact_miss(relation: Relation, values: dict[str, Any], rtol: float) -> Any:
    """Of balls, or of exact formulas."""
    excess = relation.excess(values["observed"], values["predicted"])
    return excess if relation.is_strict else excess - relation.allowed(values, rtol)


def by_balls(miss: arb, predicted: arb, *, strict: bool) -> Kind:
    """The ball covers every value of the rounded literals, so a miss counts only if it is there for them all."""
    if not (miss.is_finite() and predicted.is_finite()):
        return "singular"
    if miss >= 0 if strict else miss > NOTHING:
        return "broken"
    if miss < 0 if strict else miss <= NOTHING:
        return "met"
    return "narrow" if miss.rad() <= SWAMPING * (1 + abs(predicted.mid())) else "wide"


def breaks_an_equality(miss: arb, predicted: arb, scale: float, rounding: float, dtype: np.dtype) -> bool:
    """Whether a confirmed miss is more than a series or a loop leaves when it is cut short below its rounding."""
    if not predicted.is_zero():
        return bool(
            abs(predicted) < underflow(dtype)
            or miss > np.fmin(NEGLIGIBLE * scale, WITHIN_ROUNDING * rounding)
        )
    return bool(miss > max(np.fmin(swamp(scale), WITHIN_ROUNDING * rounding), underflow(dtype)))


def without_balls(sifted: Sifted, is_a_tie: np.ndarray, *, fades: bool) -> tuple[np.ndarray, np.ndarray]:
    """Which are broken, and which undecided. Only a strict trend has ties, or steps that fade into rounding."""
    broken = sifted.far | (is_a_tie & (not fades))
    return broken, ~broken & ~(sifted.within & fades)


def fades(excess: np.ndarray, observed: np.ndarray, dtype: np.dtype) -> bool:
    """Whether floats can barely see some steps of a strict trend, so that a tie in floats may be a step too."""
    faint = relative_rounding(dtype) ** 0.5 * np.abs(observed) + underflow(dtype) ** 0.75
    return bool(np.any((excess < 0) & (-excess < faint)))


def in_tolerances(excess: np.ndarray, allowed: np.ndarray, size: np.ndarray, dtype: np.dtype) -> np.ndarray:
    """The margin: 1 where a value is on its reference, and 0 at the edge of what is allowed.

    Where no more than the last digits are allowed, the unit is an equality's default tolerance at this size.
    """
    tolerance = default_rtol(dtype) * np.where(size > underflow(dtype), size, 1.0)
    is_bare = allowed <= np.maximum(tolerance * 1e-4 * (size > underflow(dtype)), underflow(dtype))
    margin = (~is_bare | (excess <= allowed)) - excess / np.where(is_bare, tolerance, allowed)
    return np.clip(margin, -LARGEST_MARGIN, LARGEST_MARGIN)
