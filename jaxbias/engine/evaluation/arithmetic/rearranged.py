"""A draw, rearranged so that XLA makes quick code of it for a CPU. It changes by no more than rounding."""

import math
from collections.abc import Callable
from functools import reduce
from typing import Any

import jax
import numpy as np
from jax import Array, lax

from jaxbias.engine.evaluation.arithmetic.inverse_erf import inverse_erf
from jaxbias.engine.meaning.equations import all_jaxprs, bind, inner_jaxprs
from jaxbias.engine.meaning.interpreter import CALLS, Staged
from jaxbias.engine.meaning.number_types import is_float

# XLA takes these one number at a time, and all that it fuses with them. It would also repeat most of a normal
# draw at every point that shares it.
_KEPT_APART = frozenset(["erf_inv", "log", "log1p"])
# A reduction pays as much to start as to take dozens of terms, so a short one is written out.
_REDUCTIONS = {"reduce_sum": lax.add, "reduce_max": lax.max, "reduce_min": lax.min}
MOST_TERMS = 8


def rearranged(function: Callable[..., Any]) -> Callable[..., Any]:
    """For values alone: it leaves custom derivatives behind."""
    if jax.default_backend() != "cpu":
        return function

    def run(*arguments: Any) -> Any:
        jaxpr, shapes = jax.make_jaxpr(function, return_shape=True)(*arguments)
        if jaxpr.effects:  # An interpreter keeps only what the result needs, and would drop a print.
            return function(*arguments)
        results = _Rearranged().run(jaxpr, *jax.tree.leaves(arguments))
        return jax.tree.unflatten(jax.tree.structure(shapes), results)

    return jax.jit(run)


class _Rearranged(Staged):
    def apply(self, equation: Any, inputs: list[Any]) -> list[Any]:
        name = equation.primitive.name
        if name == "erf_inv" and equation.invars[0].aval.dtype == np.float64:
            return [lax.optimization_barrier(inverse_erf(inputs[0]))]
        if name in _KEPT_APART:
            return lax.optimization_barrier(bind(equation, lax.optimization_barrier(inputs)))
        if _is_a_short_reduction(equation):
            return [_written_out(_REDUCTIONS[name], inputs[0], equation.params["axes"])]
        return bind(equation, inputs)

    def _step(self, equation: Any, inputs: list[Any]) -> list[Any]:
        inner = (each for jaxpr in inner_jaxprs(equation) for part in all_jaxprs(jaxpr) for each in part.eqns)
        if equation.primitive.name in {*CALLS, "scan", "while"} and any(map(_changes, inner)):
            return super()._step(equation, inputs)
        return self.apply(equation, inputs)


def _changes(equation: Any) -> bool:
    return equation.primitive.name in _KEPT_APART or _is_a_short_reduction(equation)


def _is_a_short_reduction(equation: Any) -> bool:
    """A type narrower than float32 is left to XLA, which may sum it in a wider one."""
    if equation.primitive.name not in _REDUCTIONS:
        return False
    terms = equation.invars[0].aval
    count = math.prod(terms.shape[axis] for axis in equation.params["axes"])
    return is_float(terms) and terms.dtype.itemsize >= 4 and 0 < count <= MOST_TERMS


def _written_out(combine: Callable[[Array, Array], Array], terms: Array, axes: tuple[int, ...]) -> Array:
    for axis in sorted(axes, reverse=True):
        terms = reduce(combine, (lax.index_in_dim(terms, at, axis, False) for at in range(terms.shape[axis])))
    return terms
