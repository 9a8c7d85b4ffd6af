"""What a trace will cost to run."""

import math
from collections.abc import Iterator
from typing import Any

from jax.extend.core import Jaxpr, jaxprs_in_params

UNKNOWN_REPEATS = 1_000
# A matrix product also reads its inputs, though from the cache for most points of a batch.
REUSE = 16


def footprint(jaxpr: Jaxpr) -> int:
    """The bytes of every array that a trace makes: a bound on its memory, since XLA fuses and reuses."""
    return 8 * sum(_sizes(jaxpr))


def work(jaxpr: Jaxpr) -> int:
    """Roughly the bytes that a trace touches, with each loop counted as often as it runs."""
    total = 0
    for equation in jaxpr.eqns:
        repeats = equation.params.get("length", UNKNOWN_REPEATS if equation.primitive.name == "while" else 1)
        total += sum(8 * _size(variable) for variable in equation.outvars)
        if equation.primitive.name == "dot_general":
            total += sum(8 * _size(variable) for variable in equation.invars) // REUSE
        total += repeats * sum(map(work, jaxprs_in_params(equation.params)))
    return total


def _sizes(jaxpr: Jaxpr) -> Iterator[int]:
    yield from map(_size, jaxpr.invars)
    for equation in jaxpr.eqns:
        # A constant is shared by all points.
        yield len(equation.invars)
        yield from map(_size, equation.outvars)
        for inner in jaxprs_in_params(equation.params):
            yield from _sizes(inner)


def _size(variable: Any) -> int:
    return math.prod(getattr(variable.aval, "shape", ()))
