"""How near a claim is to breaking, as a compiled function of a batch of points, with its gradient."""

from collections.abc import Callable, Mapping
from functools import cache, cached_property
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxbias.engine.evaluation.costs import work
from jaxbias.engine.evaluation.cube import Batch, Cube
from jaxbias.engine.evaluation.drawing import FIRST_SEARCH_DRAW
from jaxbias.engine.evaluation.evaluator import Evaluator
from jaxbias.engine.evaluation.gradients import with_gradient
from jaxbias.engine.evaluation.program import root_key
from jaxbias.engine.evaluation.terrain import Gaps, Terrain, statics_on_line
from jaxbias.engine.evaluation.tracing import Arguments, ClaimFailure, PointFunctions
from jaxbias.engine.verify.looks import RESOLUTION
from jaxbias.engine.verify.referee import WITHIN_ROUNDING
from jaxbias.engine.verify.sheet import in_tolerances
from jaxbias.runtime.chunks import OverPoints
from jaxbias.runtime.compiling import compiler_options
from jaxbias.runtime.precision import relative_rounding, underflow

DRAWS = 256
ASSESSING_BATCHES = 32


class Reading(NamedTuple):
    objective: np.ndarray
    """What each start climbs."""
    gradients: Batch
    gaps: Gaps
    values: Batch


class Landscape:
    def __init__(self, evaluator: Evaluator, static: Mapping[str, Any]) -> None:
        claim, self._dtype = evaluator.claim, evaluator.settings.dtype
        self.claim, self.static, self.cube = claim, static, Cube(claim, static, widened=True)
        self._evaluator = evaluator
        self._functions = [evaluator.program(each).functions for each in statics_on_line(claim, static)]
        self._rounding, self._tiny = relative_rounding(self._dtype), underflow(self._dtype)
        example = {
            name: values[0] for name, values in self.cube.values(np.full((1, self.cube.size), 0.5)).items()
        }
        self._example = *self._split(example), jax.random.key(0)
        self._values = jax.jit(self._values_at)
        self._gaps = jax.jit(jax.vmap(self._gaps_of), compiler_options=compiler_options(0))

    @cached_property
    def work(self) -> int:
        """Of one evaluation."""
        return work(self._values.trace(*self._example, np.uint32(0)).jaxpr.jaxpr) + 8 * self.cube.size

    def terrain(self, seed: int) -> Terrain:
        return Terrain(self._evaluator, self.static, self.cube, seed)

    def hypotheses(self, batch: Batch, count: int, seed: int) -> tuple[np.ndarray, Batch]:
        """The value of `assume`, and its gradient."""
        if self.claim.assume is None:
            return np.zeros(count), {}
        gradients, (slack, _) = self._hypotheses(batch, count, root_key(seed))
        return slack, gradients

    def read(self, batch: Batch, count: int, seed: int, draw_batch: int = 0) -> Reading:
        first = np.uint32(FIRST_SEARCH_DRAW + draw_batch * DRAWS)
        result = self._climb(batch, count, root_key(seed), first)
        gradients, (objective, (gaps, values)) = result
        return Reading(objective, gradients, gaps, values)

    def closeness(self, gaps: Gaps) -> np.ndarray:
        """Above 0 where the relation looks broken, and below 0 by the room that is left."""
        beyond = gaps.excess - gaps.allowed - self._rounding * gaps.size - self._tiny
        return np.where(beyond > 0, beyond / (gaps.size + self._tiny), beyond).max(axis=1)

    def margins(self, batch: Batch, count: int, seed: int) -> tuple[np.ndarray, np.ndarray]:
        """Each point's least margin: in tolerances, and as a plain gap."""
        if not self.claim.random:
            gaps = self.read(batch, count, seed).gaps
        else:
            more = [self.read(batch, count, seed, 2**12 + at).values for at in range(ASSESSING_BATCHES)]
            gaps = jax.device_get(self._gaps(jax.tree.map(lambda *parts: np.mean(parts, axis=0), *more)))
        met, allowed = self.hypotheses(batch, count, seed)[0] >= 0, gaps.allowed
        if self.claim.random:
            allowed = allowed + RESOLUTION * gaps.size / 2
        elif np.any(met[:, None] & (gaps.excess > allowed)):
            # A search is drawn to where rounding is worst.
            allowed = allowed + WITHIN_ROUNDING * np.nan_to_num(self.terrain(seed).rounding(batch, count))
        margin = in_tolerances(gaps.excess, allowed, self._dtype)
        return np.where(met, margin.min(axis=1), np.inf), np.where(met, -gaps.excess.max(axis=1), np.inf)

    def out_of_bounds(self, values: Batch) -> np.ndarray:
        """Which points have had a draw outside the declared bounds."""
        low, high = self.claim.bounds or (-np.inf, np.inf)
        slack = self._rounding * max(abs(low), abs(high))
        return np.any(values["overshoot"].reshape(len(values["overshoot"]), -1) > slack, axis=1)

    @cached_property
    def _hypotheses(self) -> Callable[..., Any]:
        def slack(
            continuous: Arguments, discrete: Arguments, root: Array, _start: Array
        ) -> tuple[Array, None]:
            line = self._along_line(lambda at, point: at.hypotheses(point, root), {**continuous, **discrete})
            return line.min().astype(float), None

        return self._compile(slack, (), 0)

    @cached_property
    def _climb(self) -> Callable[..., Any]:
        def objective(
            continuous: Arguments, discrete: Arguments, root: Array, start: Array, first: Array
        ) -> Any:
            values = self._values(continuous, discrete, root, first)
            gaps = self._gaps_of(values)
            # Starts differ in what they climb: the gap as it is or relative to the formula, in the worst
            # entry or in one of their own. An entry that is always tight would otherwise hold them all.
            scale = jnp.where((start % 2 == 1) & (gaps.allowed > 2 * self._tiny), gaps.allowed, 1.0)
            beyond = (gaps.excess - gaps.allowed) / scale
            own = beyond[(start // 4 * 7_919) % len(beyond)]
            return jnp.where(start % 4 < 2, beyond.max(), own), (gaps, values)

        return self._compile(objective, (np.uint32(0),), self.work * 2**15)

    def _compile(
        self, function: Callable[..., Any], shared: tuple[Any, ...], work: int
    ) -> Callable[..., Any]:
        differentiated: Any = with_gradient(function, *self._example, 0, *shared) or (
            lambda *given: ({}, function(*given))
        )

        def at_point(own: tuple[Any, ...], root: Array, *more: Array) -> Any:
            continuous, discrete, start = own
            return differentiated(continuous, discrete, root, start, *more)

        for_count = cache(lambda count: OverPoints(at_point, count, shared=1 + len(shared), work=work))
        return lambda batch, count, *more: for_count(count)(
            (*self._split(batch), np.arange(count)), count, *more
        )

    def _split(self, batch: Arguments) -> tuple[Batch, Batch]:
        continuous = {name: value for name, value in batch.items() if self.cube.axes[name].continuous}
        return continuous, {name: value for name, value in batch.items() if name not in continuous}

    def _along_line(self, function: Callable[[PointFunctions, Arguments], Any], point: Arguments) -> Any:
        """The function at each point of the line that the relation runs along. One point if there is none."""
        if paired := self.cube.paired:
            return jax.vmap(lambda end: function(self._functions[0], {**point, paired: end}))(point[paired])
        results = [function(at, point) for at in self._functions]
        if len({jnp.shape(jax.tree.leaves(result)[0]) for result in results}) > 1:
            raise ClaimFailure("observed changes shape along the line")
        return jax.tree.map(lambda *parts: jnp.stack(parts), *results)

    def _values_at(
        self, continuous: Arguments, discrete: Arguments, root: Array, first: Array
    ) -> dict[str, Array]:
        def values(at: PointFunctions, point: Arguments) -> dict[str, Array]:
            numbers = first + jnp.arange(DRAWS if self.claim.random else 1, dtype=np.uint32)
            draws = jax.vmap(lambda number: at.observed(point, root, number))(numbers).astype(float)
            observed, (low, high) = self.claim.statistic.of(draws), self.claim.bounds or (0, 0)
            overshoot = (
                jnp.maximum(draws.max() - high, low - draws.min()) if self.claim.bounds else jnp.zeros(())
            )
            return {"observed": observed, "overshoot": overshoot, **at.formulas(point, root, observed.shape)}

        return self._along_line(values, {**continuous, **discrete})

    def _gaps_of(self, values: Mapping[str, Array]) -> Gaps:
        return Gaps(*(array.ravel() for array in Gaps.of(self.claim.relation, values, self._dtype)))
