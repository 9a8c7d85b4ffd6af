"""The objective of a traced claim, compiled with its gradient."""

from collections.abc import Callable, Mapping
from functools import cached_property
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxbias.engine.evaluation.drawing import widened
from jaxbias.engine.evaluation.evaluator import Evaluator
from jaxbias.engine.evaluation.gradients import with_gradient
from jaxbias.engine.evaluation.program import root_key
from jaxbias.engine.evaluation.tracing import Arguments, PointFunctions
from jaxbias.engine.search.cube import Batch, Cube
from jaxbias.engine.search.objective import (
    DRAWS_OF_A_BATCH,
    Gaps,
    Objective,
    first_draw,
    row_of,
    stacked_line,
    statics_on_line,
)
from jaxbias.runtime.chunks import OverPoints
from jaxbias.runtime.precision import relative_rounding


class Differentiated(Objective):
    def __init__(self, evaluator: Evaluator, static: Mapping[str, Any], cube: Cube) -> None:
        super().__init__(evaluator, static, cube)
        self._functions = [evaluator.functions(each) for each in statics_on_line(self.claim, static)]
        self._compiled: dict[str, OverPoints] = {}
        self.batches = range(1)

    def hypotheses(self, unit: np.ndarray, batch: Batch) -> tuple[np.ndarray, np.ndarray]:
        if not self.claim.has_hypotheses:
            return super().hypotheses(unit, batch)
        gradients, (slack, _) = self._run(self._slack_at, batch, np.zeros(len(unit), bool))
        return slack, self.cube.pull_back(unit, batch, gradients)

    def gaps(self, batch: Batch, count: int) -> Gaps:
        """From the mean of the batches. One in which no draw meets `given` is NaN."""
        found = (
            self._run(self._height_at, batch, np.zeros(count, bool), at)[1][1] for at in self.batches or ()
        )
        values = jax.tree.map(
            lambda *parts: np.ma.masked_invalid(parts).mean(axis=0).filled(np.nan),
            *(more["values"] for more in found),
        )
        return self._gaps(jax.tree.map(lambda array: np.moveaxis(array, 0, -1), values), count)

    def _heights(self, unit: np.ndarray, batch: Batch, by_share: np.ndarray) -> tuple[Any, Any, Any]:
        gradients, (_, more) = self._run(self._height_at, batch, by_share, (self.batches or [0])[0])
        if self.out_of_bounds is None and more["is_outside"].any():
            self.out_of_bounds = row_of(batch, more["is_outside"].argmax())
        return more["miss"], more["share"], self.cube.pull_back(unit, batch, gradients)

    def _run(self, function: Callable[..., Any], batch: Batch, by_share: np.ndarray, draws: int = 0) -> Any:
        """It is compiled for as many points as it is first given."""
        continuous = {name: value for name, value in batch.items() if self.cube.axes[name].continuous}
        own = continuous, {name: value for name, value in batch.items() if name not in continuous}, by_share
        shared = root_key(self.seed), np.uint32(first_draw(draws))
        if function.__name__ not in self._compiled:
            example = jax.tree.map(lambda array: array[0], own)
            both: Any = with_gradient(function, *example, *shared) or (lambda *given: ({}, function(*given)))
            work = self.work * 2**15 * (function == self._height_at)
            self._compiled[function.__name__] = OverPoints(
                lambda point, *more: both(*point, *more), len(by_share), shared=2, work=work
            )
        return self._compiled[function.__name__](own, len(by_share), *shared)

    def _slack_at(
        self, continuous: Arguments, discrete: Arguments, _by_share: Array, root: Array, _first: Array
    ) -> tuple[Array, None]:
        return self._along_line(
            lambda at, point: at.hypotheses(point, root), {**continuous, **discrete}
        ).min().astype(float), None

    def _height_at(
        self, continuous: Arguments, discrete: Arguments, by_share: Array, root: Array, first: Array
    ) -> tuple[Array, Any]:
        def values_at(at: PointFunctions, point: Arguments) -> tuple[dict[str, Array], Array]:
            numbers = first + jnp.arange(DRAWS_OF_A_BATCH if self.claim.random else 1, dtype=np.uint32)
            draws = widened(jax.vmap(lambda number: at.draw(point, root, number), out_axes=-1)(numbers))
            is_outside = (draws["observed"] < self._bounds[0]) | (draws["observed"] > self._bounds[1])
            return at.formulas(point, root, draws["observed"].shape[:-1]) | self.claim.estimator.of(
                draws
            ), is_outside.any()

        values, is_outside = self._along_line(values_at, {**continuous, **discrete})
        gaps = Gaps(*(array.ravel() for array in Gaps.of(self.claim.relation, values, self.dtype)))
        miss, share = gaps.heights(self.dtype)
        more = {
            "values": values,
            "miss": jnp.where(jnp.isfinite(gaps.excess).all(), miss, np.nan),
            "share": share,
            "is_outside": is_outside.any(),
        }
        return jnp.where(by_share, share, miss), more

    @cached_property
    def _bounds(self) -> tuple[float, float]:
        low, high = self.claim.bounds or (-np.inf, np.inf)
        room = relative_rounding(self.dtype) * max(abs(low), abs(high))
        return low - room, high + room

    def _along_line(self, function: Callable[[PointFunctions, Arguments], Any], point: Arguments) -> Any:
        """The function at each point of the line that the relation runs along. One point if there is none."""
        if paired := self.cube.paired:
            return jax.vmap(lambda end: function(self._functions[0], {**point, paired: end}))(point[paired])
        return stacked_line([function(at, point) for at in self._functions], jnp)
