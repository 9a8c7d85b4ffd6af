"""Whole numbers that do not wrap: each carries a float beside it, which takes over where it overflows."""

import operator
from collections.abc import Sequence
from functools import reduce
from typing import Any, NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxbias.engine.meaning.equations import (
    COMPARISONS,
    MOVES,
    SELECTS,
    SUMS,
    bind,
)
from jaxbias.engine.meaning.interpreter import Body, Staged
from jaxbias.engine.meaning.number_types import is_float, is_unbounded

_ALIKE_IN_FLOATS = (
    SELECTS | SUMS | set("add add_any sub mul neg abs sign square integer_pow reduce_prod cumprod".split())
)
_IN_FLOATS = {
    "div": lambda a, b: jnp.trunc(a / b),
    "shift_left": lambda a, b: a * 2.0**b,
}


class Whole(NamedTuple):
    native: Array
    real: Array

    @property
    def fits(self) -> Array:
        return jnp.abs(self.real - self.native) <= jnp.finfo(float).eps ** 0.5 * jnp.abs(self.native)

    @property
    def value(self) -> Array:
        return jnp.where(self.fits, self.native, self.real)


class Wholes(Staged):
    def constant(self, value: Any, aval: Any) -> Any:
        return (
            Whole(jnp.asarray(value, aval.dtype), jnp.asarray(value, float)) if is_unbounded(aval) else value
        )

    def plain(self, value: Any) -> Any:
        return value.native if isinstance(value, Whole) else value

    def number(self, value: Any) -> Any:
        """As a float, if it is whole."""
        return value.value if isinstance(value, Whole) else value

    def loop(self, test: Body, body: Body, carry: list[Any]) -> list[Any]:
        """One that has lost a number might never end, so it stops there, and all its numbers are lost."""

        def is_lost(values: Sequence[Any]) -> Array:
            return jnp.array(
                [False, *(jnp.isnan(x.real).any() for x in values if isinstance(x, Whole))]
            ).any()

        def spoilt(value: Any) -> Any:
            if isinstance(value, Whole):
                return value._replace(real=spoilt(value.real))
            return jnp.where(is_lost(last), np.nan, value) if is_float(value) else value

        last = super().loop(lambda *carried: [test(*carried)[0] & ~is_lost(carried)], body, carry)
        return list(map(spoilt, last))

    def apply(self, equation: Any, inputs: list[Any]) -> list[Any]:
        name, natives, aval = (
            equation.primitive.name,
            [self.plain(x) for x in inputs],
            equation.outvars[0].aval,
        )
        wholes = [value for value in inputs if isinstance(value, Whole)]
        if name == "pow" and wholes:
            real = jnp.power(*map(self.number, inputs))
            if is_float(aval):
                return [real.astype(aval.dtype)]
            (result,) = bind(equation, natives)
            # A negative power is a slip, which NaN shows.
            return [
                Whole(result, jnp.where((self.number(inputs[1]) < 0) & (abs(real) != 1), np.nan, real))
                if is_unbounded(aval)
                else result
            ]
        results = bind(equation, natives)
        if name == "convert_element_type" and (wholes or is_float(equation.invars[0].aval)):
            if is_unbounded(aval):
                return [Whole(results[0], jnp.trunc(self.number(inputs[0])).astype(float))]
            return bind(equation, [self.number(inputs[0])]) if is_float(aval) else results
        if name in COMPARISONS and wholes:
            fit = wholes[0].fits & wholes[1].fits
            return [jnp.where(fit, results[0], bind(equation, [whole.value for whole in wholes])[0])]
        if is_unbounded(aval) and (name in MOVES or name in _ALIKE_IN_FLOATS):
            moved = range(len(inputs))[MOVES.get(name, slice(None))]
            reals = [value.real if at in moved else natives[at] for at, value in enumerate(inputs)]
            untyped = dict.fromkeys(equation.params.keys() & {"preferred_element_type", "out_dtype"})
            return list(map(Whole, results, bind(equation, reals, **untyped)))
        if is_unbounded(aval) and name in _IN_FLOATS:
            real, (result,) = _IN_FLOATS[name](*(whole.value for whole in wholes)), results
            exact = wholes[0].fits & wholes[1].fits & (name == "div")
            return [Whole(result, jnp.where(exact, result, real))]
        return [self._unless_lost(result, wholes) for result in results]

    @staticmethod
    def _unless_lost(result: Array, inputs: list[Whole]) -> Any:
        """A remainder, say, needs every digit. Of a number that has overflowed it is NaN, which shows."""
        if not is_unbounded(result):
            return result
        fits = (whole.fits if whole.real.shape == result.shape else whole.fits.all() for whole in inputs)
        return Whole(
            result, jnp.where(reduce(operator.and_, fits, jnp.array(True)), result, np.nan).astype(float)
        )
