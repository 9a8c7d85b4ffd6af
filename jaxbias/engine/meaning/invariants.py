"""What a loop is said to keep true. It stands in a trace as a named value that nothing uses."""

from typing import Any

import jax.numpy as jnp
from jax.ad_checkpoint import checkpoint_name

from jaxbias.engine.meaning.equations import all_jaxprs, inner_jaxprs
from jaxbias.errors import InputError

_NAME = "jaxbias.invariant"


def invariant(condition: Any) -> None:
    """In the body of a `fori_loop` or `scan`: says that the condition is true at every step.

    It helps `prove` where the claim alone is too weak for induction. It is never assumed: `prove` proves it,
    and `verify` checks it. It changes no value.

    If it cannot be proved, the claim is inconclusive. In a loop of a fixed length it spares the unrolling. `verify`
    checks it at up to 1,024 points.

    Args:
        condition: A comparison, or an array of them, of what the loop carries into this step.

    Example:
        >>> import math, jax, jaxbias as jb
        >>> def step(_, x):
        ...     jb.invariant((x >= 0) & (x <= 1))
        ...     return x * (1 - x)
        >>> over = {"T": jb.Integers(0, math.inf), "x": jb.Range(0.0, 1.0)}
        >>> run = lambda T, x: jax.lax.fori_loop(0, T, step, x)
        >>> jb.prove(jb.Claim("logistic", "", over, run, jb.at_least(-1.0))).verdict
        'proved'
    """
    condition = jnp.asarray(condition)
    if condition.dtype != bool:
        raise InputError(f"an invariant must be true or false, such as x >= 0, and this is {condition.dtype}")
    checkpoint_name(condition, _NAME)


def is_invariant(equation: Any) -> bool:
    return equation.primitive.name == "name" and equation.params["name"] == _NAME


def has_invariants(jaxpr: Any) -> bool:
    return any(is_invariant(equation) for part in all_jaxprs(jaxpr) for equation in part.eqns)


def states_an_invariant(equation: Any) -> bool:
    """Itself, or anywhere inside."""
    return is_invariant(equation) or any(map(has_invariants, inner_jaxprs(equation)))
