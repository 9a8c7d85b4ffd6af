"""Holding an exact value against the real function, so that a fault in our reading of a trace cannot give a verdict."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import jax.numpy as jnp
import numpy as np
from flint import arb, ctx

from jaxbias.engine.evaluation.arithmetic.ball_numbers import FUNCTIONS, Imprecise
from jaxbias.engine.evaluation.arithmetic.balls import Balls, NoBallForm, TooCostly
from jaxbias.engine.evaluation.exact import precise
from jaxbias.engine.evaluation.program import Site
from jaxbias.engine.meaning.number_types import is_float, is_signed

# Fewer than a float has, since XLA's functions are not rounded exactly. The second is for float32 and series.
BITS_OF_A_FLOAT, BITS_OF_A_ROUGH_FLOAT = 38, 16
EFFORT_TO_EXPLAIN = 6e7
BUG_REPORT = "That is a fault in jaxbias, and not in your claim. Please report it as a bug, with the claim"


# XLA's other functions are a little off even where their value is a float, and some by an absolute amount.
_ROUNDED_EXACTLY, _CANCELLING = {"div", "rem", "floor", "ceil", "sign", "sqrt"}, {"lgamma", "digamma"}


class _LikeFloats(Balls):
    """At a low precision, a ball's radius bounds what rounding can do. A number that no float holds ends the run."""

    def apply(self, equation: Any, inputs: list[Any]) -> list[Any]:
        results = super().apply(equation, inputs)
        if (
            (name := equation.primitive.name) in FUNCTIONS
            and name not in _ROUNDED_EXACTLY
            and is_float(equation.outvars[0].aval)
        ):
            error = arb(0, 2.0**-ctx.prec)
            results[0] = self._each(
                lambda ball: ball * (1 + error) + error * (name in _CANCELLING), results[0]
            )
        for at, aval in enumerate(variable.aval for variable in equation.outvars):
            if is_float(aval):
                limits = float(jnp.finfo(aval.dtype).tiny), float(jnp.finfo(aval.dtype).max)
                results[at] = self._each(partial(_flushed, *limits), results[at])
            elif is_signed(aval) and any(abs(whole) > 2**53 for whole in results[at].flat):
                raise Imprecise
        return results


def _flushed(tiny: float, largest: float, ball: arb) -> arb:
    if ball.is_finite() and abs(ball) > largest:
        raise Imprecise
    return arb(0, tiny) if 0 < abs(ball) < tiny else ball


def rounding_explains(site: Site, output: str, exact: float, real: float) -> bool:
    """Whether an output can be `exact` as we read it, and `real` as JAX computes it."""
    if not math.isfinite(real) or math.isclose(exact, real, rel_tol=2.0**-BITS_OF_A_FLOAT):
        return True
    return _in_rough_balls(site, lambda values: not abs(exact - real) > 2 * values[output][site.entry].rad())


def is_on_the_border(site: Site) -> bool:
    """Whether rounding decides if the point meets the hypotheses."""
    return _in_rough_balls(
        site, lambda values: not (values["slack"].item() >= 0 or values["slack"].item() < 0)
    )


def _in_rough_balls(site: Site, explains: Callable[[dict[str, np.ndarray]], bool]) -> bool:
    own = site.program.exact
    try:
        with precise(
            BITS_OF_A_ROUGH_FLOAT
            if site.program.has_float32 or site.program.trace.is_approximate
            else BITS_OF_A_FLOAT
        ):
            return explains(own(_LikeFloats(EFFORT_TO_EXPLAIN, own.named), site.arguments, site.root))
    except Imprecise:
        # Rounding decides a comparison, so any value is possible.
        return True
    except (NoBallForm, TooCostly, ArithmeticError):
        return False
