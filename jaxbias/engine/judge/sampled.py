"""The rules for a random claim: what the intervals so far say of each value.

The resolution is 1% of the formula, or of the draws' standard deviation where the formula is too near 0 for that.
For a chance above 1/2, the complement is resolved.

With under 4,096 draws that meet `given`, only a guaranteed interval can decide, by refuting.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from jaxbias.engine.claims.relations import Relation
from jaxbias.engine.claims.statistics import Summary
from jaxbias.engine.judge.exact import in_tolerances
from jaxbias.runtime.precision import relative_rounding
from jaxbias.runtime.settings import FIRST_DRAWS

RESOLUTION = 0.01
# An exact mean refutes a formula only if it misses by this share. One that was typed to four digits then holds.
ROUNDED_FORMULA = 1e-3
# A rare large draw could still be unseen before this many.
DRAWS_TO_CONCLUDE = 2**16
# With fewer draws than this that meet `given`, no claim holds.
LEAST_MET = FIRST_DRAWS
# A formula below this share of the draws' spread is near 0, unless the draws are cheap enough to resolve it anyway.
NEAR_ZERO = 0.5
# Of a formula that is pursued, the share of the resolution that the interval's half width is expected to need.
SHARE_OF_THE_WIDTH = 0.75
# Draws whose range is below this may be rounding alone, however heavy their tail looks.
FAINT = 1e-9


class Draws(NamedTuple):
    budget: int
    to_settle: int
    """After this many, equal draws are believed, and a tail that is still heavy is given up."""
    affordable: float
    """For a formula near 0, which shares one point's budget with all the others."""


@dataclass(frozen=True)
class Evidence:
    """On any number of values, in arrays of one shape."""

    relation: Relation
    values: dict[str, np.ndarray]
    allowed: np.ndarray
    found: Summary
    draws: np.ndarray
    limits: Draws
    dtype: np.dtype

    @property
    def is_a_step(self) -> bool:
        return self.relation.held_against == "earlier values"

    @cached_property
    def excess(self) -> np.ndarray:
        return self.relation.excess(self.values["observed"], self.values["predicted"])

    @cached_property
    def most(self) -> np.ndarray:
        """The greatest excess in the interval."""
        return np.maximum(
            *(
                self.relation.excess(end, self.values["predicted"])
                for end in (self.found.low, self.found.high)
            )
        )

    @cached_property
    def least(self) -> np.ndarray:
        low, high, predicted = self.found.low, self.found.high, self.values["predicted"]
        return np.minimum.reduce(
            [self.relation.excess(x, predicted) for x in (low, high, np.clip(predicted, low, high))]
        )

    @cached_property
    def expected(self) -> np.ndarray:
        """Generously, how many draws of the whole budget would meet `given`."""
        return (self.found.met + 4 * np.sqrt(self.found.met) + 8) * self.limits.budget / self.draws

    @cached_property
    def enough(self) -> np.ndarray:
        is_short = (self.draws >= self.limits.budget) | (self.expected < DRAWS_TO_CONCLUDE)
        return self.found.met >= np.where(is_short, LEAST_MET, DRAWS_TO_CONCLUDE)

    @cached_property
    def settled(self) -> np.ndarray:
        return (self.draws >= self.limits.budget) | (self.found.met >= self.limits.to_settle)

    @cached_property
    def guaranteed(self) -> np.ndarray:
        return self.found.guaranteed & (not self.is_a_step)

    @cached_property
    def trusted(self) -> np.ndarray:
        """Whether the interval may refute. Without bounds, draws that are all equal may be hiding a rare large one."""
        found = self.found
        telling = (~found.constant | found.guaranteed) & (
            self.settled | (self.least > self.allowed + found.unseen)
        )
        return self.guaranteed | (self.enough & ~found.heavy & telling)


class Ruling(NamedTuple):
    met: np.ndarray
    broken: np.ndarray
    margin: np.ndarray
    details: dict[str, Any]


def needs_rounding(evidence: Evidence, is_small: np.ndarray) -> np.ndarray:
    """Rounding need not average out, so a small gap is held against it. A large miss anywhere makes that needless."""
    found, missed = evidence.found, (evidence.least > evidence.allowed) & (evidence.trusted | evidence.enough)
    wanted = (missed & is_small) | (found.heavy & evidence.enough & (found.range < FAINT))
    return wanted & ~np.any(missed & evidence.trusted & ~is_small)


def rule(evidence: Evidence, of_a_draw: Any = 0.0, of_the_value: Any = 0.0) -> Ruling:
    """With what rounding may do to one draw, and to the value."""
    relation, found, enough, settled = evidence.relation, evidence.found, evidence.enough, evidence.settled
    most, least, size = evidence.most, evidence.least, np.abs(evidence.values["predicted"])
    allowed = evidence.allowed + of_the_value
    alike = ~found.event & (found.constant | (found.range <= 2 * of_a_draw))
    scale, near_zero = _scale(evidence)
    resolution = np.maximum(most - allowed, 0) / np.where(most > allowed, scale, 1.0)
    if relation.is_strict:
        met = most < -of_the_value - relative_rounding(evidence.dtype) * size
    else:
        met = (most <= allowed) | ((least <= allowed) & (resolution <= RESOLUTION))
    met &= enough & ~found.heavy & (found.guaranteed | ~alike | settled)
    # Draws that are all equal are held to the tolerance of a claim that is not random.
    near = evidence.excess <= np.maximum(
        allowed, relation.allowed(evidence.values, relation.default_rtol(evidence.dtype))
    )
    agreed = ~met & alike & enough & settled & near & (not relation.is_strict)
    met |= agreed
    # The margin is in units of what the draws can tell apart.
    reach = np.where(least > allowed, evidence.excess - least, (found.high - found.low) / 2)
    margin = in_tolerances(evidence.excess, allowed + reach, size, evidence.dtype)
    details = {
        "width": found.high - found.low,
        "met": found.met,
        "few": found.met < LEAST_MET,
        "heavy": found.heavy,
        "constant": found.constant,
        "hopeless": (evidence.expected < LEAST_MET)
        | (settled & enough & (found.heavy | (found.constant & ~found.guaranteed))),
        "agreed": met & alike & (agreed | ~found.guaranteed),
        "guaranteed": evidence.guaranteed,
        "near_zero": near_zero & (most > allowed) & ~alike,
        "resolution": np.where(agreed, 0.0, resolution),
    }
    return Ruling(
        met, evidence.trusted & (least > allowed), np.where(met, np.maximum(margin, 0), margin), details
    )


def _scale(evidence: Evidence) -> tuple[np.ndarray, np.ndarray]:
    """What the resolution is a share of, and where that is the draws' spread. A chance near 1 is a rare miss."""
    found, draws, affordable = evidence.found, evidence.draws, evidence.limits.affordable
    size = np.abs(evidence.values["predicted"])
    size = np.where(found.event, np.minimum(size, np.abs(1 - size)), size) * (not evidence.is_a_step)
    half_width, wanted = (found.high - found.low) / 2, SHARE_OF_THE_WIDTH * RESOLUTION * size
    pursued = (draws < affordable) & (found.event | (draws * (half_width / wanted) ** 2 <= affordable))
    near_zero = (size < NEAR_ZERO * found.spread) & ~pursued & (half_width > wanted)
    return np.where(near_zero, found.spread, size), near_zero
