"""A claim at one point, as pure JAX functions, and what their traces say of cost and precision."""

import math
from collections.abc import Iterator, Mapping
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.errors import (
    ConcretizationTypeError,
    TracerArrayConversionError,
    TracerBoolConversionError,
    TracerIntegerConversionError,
)
from jax.extend.core import Jaxpr, jaxprs_in_params

from jaxbias.engine.claims.claim import Claim
from jaxbias.engine.claims.functions import KEY
from jaxbias.errors import summarise, users_line

Arguments = Mapping[str, Any]
"""The traced parameters. Seeds come as their numbers."""

UNKNOWN_REPEATS = 1_000
# A matrix product also reads its inputs, though from the cache for most points of a batch.
REUSE = 16

_REMEDIES = {
    TracerBoolConversionError: "Use jnp.where, & and | in place of if, and and or; or make the axis a Choice",
    TracerArrayConversionError: "Use jax.numpy in place of NumPy; or make the axis a Choice",
    TracerIntegerConversionError: "Make the axis a Choice, or loop with jax.lax.fori_loop",
    ConcretizationTypeError: "Use jax.numpy in place of math; an axis that sets a size must be a Choice",
}


class ClaimFailure(Exception):
    """A claim's own function went wrong. That is the verdict `error`, and other claims still run."""


class PointFunctions:
    """A claim at one static choice. `root` is the run's key, from which all other keys derive."""

    def __init__(self, claim: Claim, static: Mapping[str, Any]) -> None:
        self.claim = claim
        self.static = static

    def hypotheses(self, arguments: Arguments, root: Array) -> Array:
        """The least value of `assume`: at least 0 where the hypotheses hold."""
        if self.claim.assume is None:
            return jnp.zeros(())
        value = self._call("assume", arguments, root)
        # NaN is added back because a minimum need not propagate it.
        slack = jnp.where(value, 0.0, -1.0) if value.dtype == bool else value
        return jnp.where(jnp.any(jnp.isnan(slack)), jnp.nan, jnp.min(slack))

    def observed(self, arguments: Arguments, root: Array, draw: Array | int = 0) -> Array:
        """The mechanism's value. A draw's key depends on the seed and the draw's number alone."""
        return self.drawn(
            arguments,
            root,
            jax.random.fold_in(jax.random.fold_in(root, 0), draw) if self.claim.random else root,
        )

    def drawn(self, arguments: Arguments, root: Array, key: Array) -> Array:
        return _as_float(self._call("observed", {**arguments, KEY: key}, root))

    def formulas(self, arguments: Arguments, root: Array, shape: tuple[int, ...]) -> dict[str, Array]:
        """`predicted` and the `remainder` that an approximation allows, where the relation has them."""
        relation = self.claim.relation
        results = {role: self._shaped(role, arguments, root, shape) for role in relation.functions}
        return relation.formulas(results, {**self.static, **arguments})

    def _shaped(self, role: str, arguments: Arguments, root: Array, shape: tuple[int, ...]) -> Array:
        value = _as_float(self._call(role, arguments, root))
        try:
            return jnp.broadcast_to(value, shape)
        except ValueError:
            raise self._failure(
                role, f"has shape {value.shape}, which does not fit observed's {shape}"
            ) from None

    def _call(self, role: str, arguments: Arguments, root: Array) -> Array:
        point = {**self.static, **arguments}
        for name, axis in self.claim.over.items():
            point[name] = axis.argument(point[name], root, name)
        try:
            returned = self.claim.functions[role](point)
        except (Exception, SystemExit) as error:
            remedy = next((f". {text}" for kind, text in _REMEDIES.items() if isinstance(error, kind)), "")
            if "concrete values of integer type" in str(error):
                remedy = ". An axis that sets a size must be a Choice"
            raise self._failure(role, f"raised {summarise(error)}{remedy}", users_line(error)) from error
        try:
            value = jnp.asarray(returned)
        except (TypeError, ValueError):
            raise self._failure(
                role, f"returned {type(returned).__name__}, not a number or an array"
            ) from None
        if not value.size or not jnp.isdtype(value.dtype, ("bool", "integral", "real floating")):
            raise self._failure(role, f"returned {value.dtype} of shape {value.shape}, not real numbers")
        return value

    def _failure(self, role: str, what: str, line: str | None = None) -> ClaimFailure:
        line = line or self.claim.functions[role].line
        return ClaimFailure(f"{role}{f' ({line})' if line else ''} {what}")


def footprint(jaxpr: Jaxpr) -> int:
    """The bytes of every array that a trace makes: a bound on its memory, since XLA fuses and reuses."""
    return sum(8 * math.prod(getattr(aval, "shape", ())) for aval in _values(jaxpr))


def work(jaxpr: Jaxpr) -> int:
    """Roughly the bytes that a trace touches, with each loop counted as often as it runs."""
    total = 0
    for equation in jaxpr.eqns:
        repeats = equation.params.get("length", UNKNOWN_REPEATS if equation.primitive.name == "while" else 1)
        total += sum(8 * math.prod(getattr(variable.aval, "shape", ())) for variable in equation.outvars)
        if equation.primitive.name == "dot_general":
            total += (
                sum(8 * math.prod(getattr(variable.aval, "shape", ())) for variable in equation.invars)
                // REUSE
            )
        total += repeats * sum(map(work, jaxprs_in_params(equation.params)))
    return total


def narrowest_float(jaxpr: Jaxpr, widest: np.dtype) -> np.dtype:
    """The least precise type that a trace computes in."""
    dtypes = {
        getattr(aval, "dtype", widest) for aval in _values(jaxpr) if not getattr(aval, "weak_type", False)
    }
    return narrowest(widest, *(dtype for dtype in dtypes if jnp.issubdtype(dtype, jnp.floating)))


def narrowest(*dtypes: np.dtype) -> np.dtype:
    return max(dtypes, key=lambda dtype: float(jnp.finfo(dtype).eps))


def _values(jaxpr: Jaxpr) -> Iterator[Any]:
    yield from (variable.aval for variable in jaxpr.invars)
    for equation in jaxpr.eqns:
        # A constant is shared by all points, so only its type counts.
        yield from (v.aval.update(shape=()) for v in equation.invars if hasattr(v.aval, "shape"))
        yield from (variable.aval for variable in equation.outvars)
        for inner in jaxprs_in_params(equation.params):
            yield from _values(inner)


def _as_float(value: Array) -> Array:
    return value if jnp.issubdtype(value.dtype, jnp.floating) else value.astype(float)
