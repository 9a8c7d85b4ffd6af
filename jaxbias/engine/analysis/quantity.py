"""One number of a claim's `observed`, at a chosen point or at many."""

import math
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxbias.engine.claims.axes import Axis
from jaxbias.engine.claims.claim import Claim
from jaxbias.engine.claims.overrides import check_names, override
from jaxbias.engine.evaluation.arithmetic.shake import Rounding
from jaxbias.engine.evaluation.costs import footprint, work
from jaxbias.engine.evaluation.gradients import with_gradient
from jaxbias.engine.evaluation.program import CHUNK_BYTES
from jaxbias.engine.evaluation.tracing import Arguments, PointFunctions
from jaxbias.errors import InputError
from jaxbias.runtime.checks import whole_number
from jaxbias.runtime.chunks import OverPoints, rows_of
from jaxbias.runtime.devices import device_count
from jaxbias.runtime.wording import format_point, format_value

Index = int | Sequence[int] | None
DRAWS_AT_ONCE = 128
MOST_POINTS_AT_ONCE = 2**13


def choose_point(claim: Claim, at: Mapping[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
    """The static and the traced parameters: those of `at`, and the domain's centre for the rest."""
    check_names(at, [claim])

    def value(name: str, shape: tuple[int, ...]) -> Any:
        axis = claim.over[name]
        try:
            return _given(axis, at[name], shape) if name in at else axis.centre(shape)
        except InputError as error:
            raise InputError(f"{claim.id}: cannot hold {name} at {at[name]}: {error}") from None

    static = {name: value(name, ()) for name in claim.choices}
    return static, {name: value(name, shape) for name, shape in claim.shapes(static).items()}


class Quantity:
    """At one static choice. Its methods need the settings to be active."""

    def __init__(self, claim: Claim, static: Mapping[str, Any], index: Index, seed: int) -> None:
        self.claim, self.static = claim, static
        self.root = jax.random.key(np.uint32(seed))
        self._functions = PointFunctions(claim, static)
        self._index = (
            None if index is None else tuple(whole_number(at, "the index") for at in np.atleast_1d(index))
        )
        self._example = {name: claim.over[name].centre(shape) for name, shape in claim.shapes(static).items()}
        self._sweeps: dict[Any, OverPoints] = {}
        self.value = jax.jit(self._value)

    def describe(self, point: Arguments) -> dict[str, Any]:
        """All the parameters, as JSON can hold them."""
        return self.claim.label({**point, **self.static})

    def require_hypotheses(self, point: Arguments) -> None:
        if not self.hypotheses(point) >= 0:
            where = format_point(self.describe(point))
            raise InputError(
                f"{self.claim.id}: the point {where} is outside the hypotheses. Choose another with --at"
            )

    def hypotheses(self, point: Arguments) -> Array:
        return self._functions.hypotheses(jax.tree.map(jnp.asarray, dict(point)), self.root)

    def at_key(self, point: Arguments, key: Array) -> Array:
        """One draw of a random claim."""
        return self._entry(self._functions.drawn(jax.tree.map(jnp.asarray, dict(point)), self.root, key))

    def mean(self, point: Arguments, first: Array | int, draws: int) -> Array:
        """The value, or if it is random its mean over the numbered draws."""
        if not self.claim.random:
            return self.value(point, np.uint32(0))
        numbers = jnp.asarray(first, np.uint32) + jnp.arange(draws, dtype=np.uint32)
        batches = numbers.reshape(-1, math.gcd(draws, DRAWS_AT_ONCE))
        return jax.lax.map(
            jax.checkpoint(lambda batch: jax.vmap(self.value, (None, 0))(point, batch).mean()), batches
        ).mean()

    @cached_property
    def work(self) -> int:
        """Of one value or draw."""
        return max(work(self._trace), 64)

    def meets_hypotheses(self, batch: Arguments, count: int) -> np.ndarray:
        if self.claim.assume is None:
            return np.ones(count, dtype=bool)
        return self._sweep("hypotheses", lambda point, _: self.hypotheses(point), batch, count, 0) >= 0

    def means(self, batch: Arguments, count: int, first: int, draws: int) -> np.ndarray:
        return self._sweep(
            ("means", draws), lambda point, first: self.mean(point, first, draws), batch, count, first
        )

    def rounding(self, batch: Arguments, count: int) -> np.ndarray:
        """The rounding error of the value, or of one draw."""
        estimate = Rounding(self.value, (self._example, np.uint32(0)), count, 0)
        return estimate(rows_of(dict(batch)), count, np.uint32(0))

    def gradients(self, batch: Arguments, count: int, first: int, draws: int) -> dict[str, np.ndarray]:
        """By automatic differentiation, in each continuous parameter. Empty if JAX has no rule for it."""

        def at_point(point: Arguments, first: Array) -> Any:
            def mean(continuous: Arguments, point: Arguments, first: Array) -> tuple[Array, None]:
                return self.mean({**point, **continuous}, first, draws), None

            arguments = (
                {name: x for name, x in point.items() if self.claim.over[name].continuous},
                point,
                first,
            )
            differentiated = with_gradient(mean, *arguments)
            return differentiated(*arguments)[0] if differentiated else {}

        return self._sweep(("gradients", draws), at_point, batch, count, first)

    @cached_property
    def _trace(self) -> Any:
        return self.value.trace(self._example, np.uint32(0)).jaxpr.jaxpr

    def _sweep(
        self, kind: Any, at_point: Callable[..., Any], batch: Arguments, count: int, first: int
    ) -> Any:
        bytes_a_point = (
            8
            if kind == "hypotheses"
            else footprint(self._trace) * (DRAWS_AT_ONCE if self.claim.random else 1)
        )
        fits = min(max(CHUNK_BYTES // max(bytes_a_point, 1), 1), MOST_POINTS_AT_ONCE)
        size = min(fits * device_count(), 1 << (count - 1).bit_length())
        # A program already compiled for somewhat larger chunks serves as well.
        size = next(
            (known for other, known in self._sweeps if other == kind and size <= known <= 8 * size), size
        )
        if (kind, size) not in self._sweeps:
            self._sweeps[kind, size] = OverPoints(at_point, size, shared=1)
        return self._sweeps[kind, size](dict(batch), count, np.uint32(first))

    def _value(self, point: Arguments, draw: Array) -> Array:
        return self._entry(self._functions.observed(point, self.root, draw))

    def _entry(self, observed: Array) -> Array:
        observed = observed.astype(float)
        if self._index is None and observed.size == 1:
            return observed.reshape(())
        index, shape = self._index or (), observed.shape
        if len(index) != len(shape) or not all(
            -size <= at < size for at, size in zip(index, shape, strict=True)
        ):
            example = ",".join(["0"] * len(shape))
            remedy = f"Choose one entry, as in --index {example}" if shape else "Leave out --index"
            given = f", which has no index {list(index)}" if index else ""
            raise InputError(f"{self.claim.id}: observed has shape {shape}{given}. {remedy}")
        return observed[index]


def repeated(point: Arguments, count: int) -> dict[str, np.ndarray]:
    return {name: np.broadcast_to(value, (count, *np.shape(value))) for name, value in point.items()}


def _given(axis: Axis, given: Any, shape: tuple[int, ...]) -> Any:
    if any(isinstance(leaf, jax.core.Tracer) for leaf in jax.tree.leaves(given)):
        if axis.static:
            raise InputError("a Choice is static, and cannot be traced")
        return jnp.broadcast_to(jnp.asarray(given), shape)
    one = override(axis, given)
    if one.size != 1:
        raise InputError("give one value")
    value = one.only_value(shape)
    if not axis.contains(value):
        raise InputError(
            f"{format_value(np.asarray(value).tolist())} is outside the domain, {axis}. Change that with --set"
        )
    return value
