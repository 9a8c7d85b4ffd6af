"""The landscape of a traced claim, compiled with its gradient."""

from collections.abc import Callable, Mapping
from functools import cache, cached_property
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxbias.engine.evaluation.costs import work
from jaxbias.engine.evaluation.cube import Batch
from jaxbias.engine.evaluation.drawing import widened
from jaxbias.engine.evaluation.evaluator import Evaluator
from jaxbias.engine.evaluation.gradients import with_gradient
from jaxbias.engine.evaluation.program import root_key
from jaxbias.engine.evaluation.terrain import Gaps, statics_on_line
from jaxbias.engine.evaluation.tracing import Arguments, ClaimFailure, PointFunctions
from jaxbias.engine.falsify.gliding import Glide, glide
from jaxbias.engine.falsify.landscape import ASSESSING_BATCHES, DRAWS, Landscape, Reading, first_draw
from jaxbias.runtime.chunks import OverPoints
from jaxbias.runtime.compiling import compiler_options
from jaxbias.runtime.concurrency import calls_at_once

# On a CPU, a smaller round is over before its own program would have compiled.
NUMBERS_WORTH_A_GLIDE = 2**20


class GradientLandscape(Landscape):
    def __init__(self, evaluator: Evaluator, static: Mapping[str, Any]) -> None:
        super().__init__(evaluator, static)
        self._functions = [evaluator.compiled(each).functions for each in statics_on_line(self.claim, static)]
        example = {
            name: values[0] for name, values in self.cube.values(np.full((1, self.cube.size), 0.5)).items()
        }
        self._example = *self._split(example), jax.random.key(0)
        self._gliders: dict[int, OverPoints] = {}
        self._values = jax.jit(self._values_at)
        self._gaps = jax.jit(jax.vmap(self._gaps_of), compiler_options=compiler_options(0))

    @cached_property
    def work(self) -> int:
        return work(self._values.trace(*self._example, np.uint32(0)).jaxpr.jaxpr) + 8 * self.cube.size

    def hypotheses(self, batch: Batch, count: int, seed: int) -> tuple[np.ndarray, Batch]:
        if not self.claim.has_hypotheses:
            return np.zeros(count), {}
        gradients, (slack, _) = self._hypotheses(batch, count, root_key(seed))
        return slack, gradients

    def read(self, batch: Batch, count: int, seed: int, draw_batch: int = 0) -> Reading:
        gradients, (objective, (gaps, values)) = self._climb(
            batch, count, root_key(seed), np.uint32(first_draw(draw_batch))
        )
        return Reading(objective, gradients, gaps, values["overshoot"].max(axis=1))

    def _assessed(self, batch: Batch, count: int, seed: int) -> Gaps:
        results = (
            self._climb(batch, count, root_key(seed), np.uint32(first_draw(at))) for at in ASSESSING_BATCHES
        )
        more = [values for _, (_, (_, values)) in results]
        # A batch in which no draw meets `given` is NaN.
        mean = jax.tree.map(lambda *parts: np.ma.masked_invalid(parts).mean(axis=0).filled(np.nan), *more)
        return jax.device_get(self._gaps(mean))

    @cached_property
    def _hypotheses(self) -> Callable[..., Any]:
        def slack(
            continuous: Arguments, discrete: Arguments, root: Array, _start: Array
        ) -> tuple[Array, None]:
            line = self._along_line(lambda at, point: at.hypotheses(point, root), {**continuous, **discrete})
            return line.min().astype(float), None

        return self._compile(self._differentiated(slack), 0, 0)

    def glide(self, unit: np.ndarray, lengths: np.ndarray, seed: int, draw_batch: int) -> Glide | None:
        pays = jax.default_backend() != "cpu" or unit.size * lengths.shape[1] >= NUMBERS_WORTH_A_GLIDE
        if self.claim.has_hypotheses or not (pays and self.cube.affine):
            return None
        if len(unit) not in self._gliders:
            size = -(-len(unit) // calls_at_once())
            self._gliders[len(unit)] = OverPoints(self._glide_one, size, shared=2, is_a_loop=True)
        own, shared = (
            (unit, lengths, np.arange(len(unit))),
            (root_key(seed), np.uint32(first_draw(draw_batch))),
        )
        return self._gliders[len(unit)](own, len(unit), *shared)

    def _glide_one(self, own: tuple[Array, Array, Array], root: Array, first: Array) -> Glide:
        unit, lengths, start = own

        def read(point: Batch) -> tuple[Batch, Array, Any]:
            gradients, (objective, (gaps, values)) = self._climbing(point, {}, root, start, first)
            is_outside = self.out_of_bounds(Reading(objective, gradients, gaps, values["overshoot"].max()))
            return gradients, self.closeness(gaps, start), jnp.isfinite(gaps.excess).all() & ~is_outside

        return glide(read, self.cube, unit, lengths)

    @cached_property
    def _climb(self) -> Callable[..., Any]:
        return self._compile(self._climbing, 1, self.work * 2**15)

    @cached_property
    def _climbing(self) -> Callable[..., Any]:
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

        return self._differentiated(objective, np.uint32(0))

    def _differentiated(self, function: Callable[..., Any], *shared: Any) -> Callable[..., Any]:
        return with_gradient(function, *self._example, 0, *shared) or (lambda *given: ({}, function(*given)))

    def _compile(self, differentiated: Callable[..., Any], shared: int, work: int) -> Callable[..., Any]:
        def at_point(own: tuple[Any, ...], root: Array, *more: Array) -> Any:
            continuous, discrete, start = own
            return differentiated(continuous, discrete, root, start, *more)

        for_count = cache(lambda count: OverPoints(at_point, count, shared=1 + shared, work=work))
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
            draws = widened(jax.vmap(lambda number: at.draw(point, root, number), out_axes=-1)(numbers))
            observed, (low, high) = draws["observed"], self.claim.bounds or (0, 0)
            overshoot = (
                jnp.maximum(observed.max() - high, low - observed.min())
                if self.claim.bounds
                else jnp.zeros(())
            )
            formulas = at.formulas(point, root, observed.shape[:-1])
            return formulas | self.claim.estimator.of(draws) | {"overshoot": overshoot}

        return self._along_line(values, {**continuous, **discrete})

    def _gaps_of(self, values: Mapping[str, Array]) -> Gaps:
        return Gaps(*(array.ravel() for array in Gaps.of(self.claim.relation, values, self._dtype)))
