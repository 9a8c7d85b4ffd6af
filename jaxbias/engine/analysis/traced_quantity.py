"""The quantity of a claim that JAX can trace, and so compile and differentiate."""

import math
from collections.abc import Callable, Mapping
from functools import cached_property
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxbias.engine.analysis.quantity import RISK, Index, Quantity, affordable_draws
from jaxbias.engine.claims.claim import Claim
from jaxbias.engine.claims.relations import equals
from jaxbias.engine.claims.statistics import Draws, Groups, Mean, Summary
from jaxbias.engine.evaluation.arithmetic.shake import Rounding
from jaxbias.engine.evaluation.compiled import CompiledProgram
from jaxbias.engine.evaluation.costs import footprint, work
from jaxbias.engine.evaluation.drawing import widened
from jaxbias.engine.evaluation.gradients import with_gradient
from jaxbias.engine.evaluation.program import Points
from jaxbias.engine.evaluation.tracing import Arguments, PointFunctions
from jaxbias.runtime.chunks import OverPoints, rows_of
from jaxbias.runtime.devices import chunk_bytes, device_count
from jaxbias.runtime.settings import Settings

DRAWS_AT_ONCE = 128
MOST_POINTS_AT_ONCE = 2**13
# The work of putting a draw in order, for a quantile.
SORTING = 2**11


def expectation(
    function: Callable[[Array], Array], work: int, settings: Settings, **options: Any
) -> tuple[Summary, Groups]:
    """The mean of function(key), or what a claim's `options` ask for, and what was kept of the draws."""
    claim = Claim("expectation", "", {}, lambda key: function(key), equals(0), **options)
    program = CompiledProgram(claim, {}, settings, 1)
    groups = claim.estimator.empty(1, math.prod(program.trace.shape))
    program.draw(
        Points.listed({}, 1, settings.seed),
        range(affordable_draws(work)),
        groups,
        np.zeros(1, int),
        lambda: None,
    )
    own = {name: kept[0] for name, kept in groups.items()}
    return claim.estimator.summarise(own, RISK, None, settings.dtype), own


class TracedQuantity(Quantity):
    def __init__(self, claim: Claim, static: Mapping[str, Any], index: Index, settings: Settings) -> None:
        super().__init__(claim, static, index, settings)
        self.root = jax.random.key(np.uint32(settings.seed))
        self._functions = PointFunctions(claim, static)
        self._example = {name: claim.over[name].centre(shape) for name, shape in claim.shapes(static).items()}
        self._roundings: dict[int, Rounding] = {}
        self._sweeps: dict[Any, OverPoints] = {}
        self._draw = jax.jit(
            lambda point, number: self._entries(self._functions.draw(point, self.root, number))
        )

    @property
    def is_plain_mean(self) -> bool:
        """Its derivative is then the mean of the draws' own, unless they jump."""
        return self.claim.estimator == Mean() and not self.claim.given

    def hypotheses(self, point: Arguments) -> Array:
        return self._functions.hypotheses(jax.tree.map(jnp.asarray, dict(point)), self.root)

    def at_key(self, point: Arguments, key: Array) -> Draws:
        """One draw of a random claim."""
        return self._entries(self._functions.draw_at(jax.tree.map(jnp.asarray, dict(point)), self.root, key))

    def mean(self, point: Arguments, first: Array | int, draws: int) -> Array:
        """`means` at one point, in pure JAX."""
        if not self.claim.random:
            return self._value(point, np.uint32(0))
        numbers = jnp.asarray(first, np.uint32) + jnp.arange(draws, dtype=np.uint32)
        batches, estimator = numbers.reshape(-1, math.gcd(draws, DRAWS_AT_ONCE)), self.claim.estimator

        def of_batch(batch: Array) -> Any:
            drawn = jax.vmap(self._draw, (None, 0))(point, batch)
            # A mean of means keeps no draw.
            return estimator.of(drawn) if self.is_plain_mean else drawn

        return estimator.of(jax.tree.map(jnp.ravel, jax.lax.map(jax.checkpoint(of_batch), batches)))[
            "observed"
        ]

    @cached_property
    def work(self) -> int:
        return max(work(self._trace), 64) + SORTING * (not self.claim.estimator.on_device)

    def meets_hypotheses(self, batch: Arguments, count: int) -> np.ndarray:
        if not self.claim.has_hypotheses:
            return np.ones(count, dtype=bool)
        return self._sweep("hypotheses", lambda point, _: self.hypotheses(point), batch, count, 0) >= 0

    def means(self, batch: Arguments, count: int, first: int, draws: int) -> np.ndarray:
        return self._sweep(
            ("means", draws), lambda point, first: self.mean(point, first, draws), batch, count, first
        )

    def estimate(self, point: Arguments) -> Summary:
        event = {"given": lambda key: self.at_key(point, key)["given"]} if self.claim.given else {}
        return expectation(
            lambda key: self.at_key(point, key)["observed"],
            self.work,
            self.settings,
            statistic=self.claim.statistic,
            **event,
        )[0]

    def rounding(self, batch: Arguments, count: int) -> np.ndarray:
        if count not in self._roundings:
            self._roundings[count] = Rounding(self._value, (self._example, np.uint32(0)), count, 0)
        return self._roundings[count](rows_of(dict(batch)), count, np.uint32(0))

    def gradients(self, batch: Arguments, count: int, first: int, draws: int) -> dict[str, np.ndarray]:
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
        return self._draw.trace(self._example, np.uint32(0)).jaxpr.jaxpr

    def _sweep(
        self, kind: Any, at_point: Callable[..., Any], batch: Arguments, count: int, first: int
    ) -> Any:
        bytes_a_point = (
            8
            if kind == "hypotheses"
            else footprint(self._trace) * (DRAWS_AT_ONCE if self.claim.random else 1)
        )
        bytes_a_point += 0 if kind == "hypotheses" or self.is_plain_mean else 32 * kind[1]
        fits = min(max(chunk_bytes() // max(bytes_a_point, 1), 1), MOST_POINTS_AT_ONCE)
        size = min(fits * device_count(), 1 << (count - 1).bit_length())
        # A program already compiled for somewhat larger chunks serves as well.
        size = next(
            (known for other, known in self._sweeps if other == kind and size <= known <= 8 * size), size
        )
        if (kind, size) not in self._sweeps:
            self._sweeps[kind, size] = OverPoints(at_point, size, shared=1)
        return self._sweeps[kind, size](dict(batch), count, np.uint32(first))

    def _value(self, point: Arguments, number: Any) -> Array:
        return self._draw(point, number)["observed"]

    def _entries(self, drawn: Draws) -> Draws:
        return {name: array[self._entry(array.shape)] for name, array in widened(drawn).items()}
