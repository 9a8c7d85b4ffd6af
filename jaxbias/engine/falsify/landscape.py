"""How near a claim is to breaking, as a compiled function of a batch of points, with its gradient."""

from collections.abc import Callable, Mapping
from functools import cache, cached_property, lru_cache
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxbias.engine.claims.claim import Claim
from jaxbias.engine.evaluation.cube import Batch, Cube
from jaxbias.engine.evaluation.gradients import with_gradient
from jaxbias.engine.evaluation.tolerance import RANDOM_RTOL, default_rtol, relative_rounding
from jaxbias.engine.evaluation.tracing import Arguments, ClaimFailure, PointFunctions, work
from jaxbias.runtime.chunks import OverPoints
from jaxbias.runtime.compiling import compiler_options
from jaxbias.runtime.settings import Settings

DRAWS = 256
# The verifier's draws have lower numbers, so it confirms a find on draws that the search never saw.
FIRST_DRAW = 2**31
ASSESSING_BATCHES = 32
NEIGHBOURS = 4
NOISE_ALLOWED = 16


class Gaps(NamedTuple):
    """For each entry that the relation judges. It is broken where the excess passes what is allowed."""

    excess: Any
    allowed: Any
    size: Any


class Reading(NamedTuple):
    objective: np.ndarray
    """What each start climbs."""
    gradients: Batch
    gaps: Gaps
    values: Batch


class Landscape:
    def __init__(self, claim: Claim, static: Mapping[str, Any], settings: Settings) -> None:
        self.claim, self.static, self.cube = claim, static, Cube(claim, static)
        along = claim.relation.along or ""
        line = claim.choices.get(along)
        statics = [{**static, along: value} for value in line.values] if line else [static]
        self._functions = [PointFunctions(claim, each) for each in statics]
        self._rounding, self._tiny = (
            relative_rounding(settings.dtype),
            64 * float(jnp.finfo(settings.dtype).tiny),
        )
        self._rtol = RANDOM_RTOL if claim.random else default_rtol(settings.dtype)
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

    def hypotheses(self, batch: Batch, count: int, seed: int) -> tuple[np.ndarray, Batch]:
        """The value of `assume`, and its gradient."""
        if self.claim.assume is None:
            return np.zeros(count), {}
        gradients, (slack, _) = self._hypotheses(batch, count, _root(seed))
        return slack, gradients

    def read(self, batch: Batch, count: int, seed: int, draw_batch: int = 0) -> Reading:
        first = np.uint32(FIRST_DRAW + draw_batch * DRAWS)
        result = self._climb(batch, count, _root(seed), first)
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
        allowed = (
            gaps.allowed + self._tiny + (0 if self.claim.random else self._rounding_at(batch, gaps, seed))
        )
        margin = np.clip(1 - gaps.excess / allowed, -1e300, 1e300)
        met = self.hypotheses(batch, count, seed)[0] >= 0
        return np.where(met, margin.min(axis=1), np.inf), np.where(met, -gaps.excess.max(axis=1), np.inf)

    def _rounding_at(self, batch: Batch, gaps: Gaps, seed: int) -> np.ndarray:
        """A search is drawn to where rounding is worst, so it is judged in two ways.

        As on a grid, from the size of neighbours; and from how far the excess moves when the point barely does.
        """
        count, random = len(gaps.size), np.random.default_rng(seed)
        scale, noise = gaps.size, np.zeros_like(gaps.size)
        for jitter in np.geomspace(self._rounding, self._rounding**0.5, NEIGHBOURS):
            nearby = self.cube.neighbours(batch, count, random)
            size, met = self.read(nearby, count, seed).gaps.size, self.hypotheses(nearby, count, seed)[0] >= 0
            scale = np.maximum(scale, np.where(met[:, None] & np.isfinite(size), size, 0.0))
            shaken = {
                name: x * (1 + jitter * random.normal(size=x.shape))
                for name, x in self._split(batch)[0].items()
            }
            noise = np.fmax(
                noise, np.abs(self.read({**batch, **shaken}, count, seed).gaps.excess - gaps.excess)
            )
        return self._rounding * scale + NOISE_ALLOWED * noise * (gaps.excess > gaps.allowed)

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
            scale = jnp.where((start % 2 == 1) & (gaps.allowed > self._tiny), gaps.allowed, 1.0)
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
            observed = self.claim.statistic.of(
                jax.vmap(lambda number: at.observed(point, root, number))(numbers).astype(float)
            )
            return {"observed": observed, **at.formulas(point, root, observed.shape)}

        return self._along_line(values, {**continuous, **discrete})

    def _gaps_of(self, values: Mapping[str, Array]) -> Gaps:
        relation = self.claim.relation
        pairs = relation.pairs(values)
        observed, predicted = pairs["observed"], pairs["predicted"]
        size = jnp.maximum(jnp.abs(predicted), jnp.abs(observed))
        return Gaps(
            relation.excess(observed, predicted).ravel(),
            relation.allowed(pairs, self._rtol).ravel(),
            size.ravel(),
        )


@lru_cache(maxsize=8)
def _root(seed: int) -> Array:
    return jax.random.key(np.uint32(seed))
