"""A claim's values at one point, in ball arithmetic."""

import math
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import Any

import jax
import numpy as np
from flint import arb, ctx, fmpq
from jax import Array

from jaxbias.engine.evaluation.arithmetic.balls import expected_effort
from jaxbias.engine.evaluation.bracketing import onto_equations
from jaxbias.engine.evaluation.tracing import Arguments, PointFunctions, least_slack
from jaxbias.engine.meaning.entrywise import Entrywise
from jaxbias.engine.meaning.equations import float_constants
from jaxbias.engine.meaning.library import constants_named_in
from jaxbias.engine.meaning.literals import LAST_BITS, is_exact

# Arb's precision belongs to the whole process.
_PRECISION = threading.RLock()


@contextmanager
def precise(bits: int) -> Iterator[None]:
    with _PRECISION, ctx.workprec(bits):
        yield


class ExactProgram:
    """Its outputs are `observed`, the formulas, and `slack`, which is at least 0 where the hypotheses hold.

    The equations among those count only if it is asked to go `onto` them.
    """

    def __init__(
        self, functions: PointFunctions, example: tuple[Arguments, Array], shape: tuple[int, ...]
    ) -> None:
        claim, written = functions.claim, functions.as_written()

        def at_point(given: Arguments, root: Array) -> dict[str, Array]:
            point = {**functions.static, **given}
            arguments = claim.dependence.clipped(point, given)
            assumed = least_slack(written.apart(arguments, root)[0])
            drawn = written.draw(arguments, root)
            return written.formulas(arguments, root, shape) | {
                **{
                    name: drawn[name].astype(float) if name == "given" else drawn[name]
                    for name in claim.drawn
                },
                "slack": claim.dependence.slack(point, assumed).astype(float),
            }

        self._sides = jax.make_jaxpr(lambda *given: written.apart(*given)[1])(*example)
        self.has_equations = bool(self._sides.out_avals[0].size)
        self.jaxpr, shapes = jax.make_jaxpr(at_point, return_shape=True)(*example)
        self.shapes, self._axes = {name: shapes[name].shape for name in sorted(shapes)}, claim.over

    @cached_property
    def effort(self) -> float:
        """Roughly, of one point."""
        return expected_effort(self.jaxpr)

    @cached_property
    def named(self) -> Any:
        return constants_named_in(self.jaxpr)

    @cached_property
    def _constants(self) -> np.ndarray:
        return np.unique(np.abs(np.concatenate([np.zeros(0), *map(np.ravel, float_constants(self.jaxpr))])))

    def __call__(
        self, balls: Entrywise, arguments: Arguments, root: Array, *, onto: bool = False
    ) -> dict[str, np.ndarray]:
        """Call it inside `precise`."""
        inputs = [
            self._axes[name].exact(value) if self._axes[name].continuous else value
            for name, value in self.inputs(balls, arguments).items()
        ]
        axes = [self._axes[name] for name in sorted(arguments)]
        moved = (
            onto_equations(lambda given: np.subtract(*balls.run(self._sides, *given, root)[0]), inputs, axes)
            if onto and self.has_equations
            else inputs
        )
        found = dict(zip(self.shapes, balls.run(self.jaxpr, *(moved or inputs), root), strict=True))
        return found | ({"slack": np.array(arb(-1))} if moved is None else {})

    def inputs(self, arithmetic: Entrywise, arguments: Arguments) -> dict[str, np.ndarray]:
        """A coordinate is read as a literal if it could be one: if it is typed, an end, or a constant of the trace.

        Any other is the float itself. The only value of an axis is given in full, so just its last bits are in doubt.
        """
        made: dict[tuple[float, bool], Any] = {}

        def coordinate(value: float, is_stated: bool, is_pinned: bool) -> Any:
            if is_stated or is_exact(value):
                return arithmetic.number(value)
            if (value, is_pinned) not in made:
                parts = value, is_pinned * LAST_BITS * math.ulp(value)
                made[value, is_pinned] = arithmetic.within(
                    *(fmpq(*part.as_integer_ratio()) for part in parts)
                )
            return made[value, is_pinned]

        found = {}
        for name, aval in zip(sorted(arguments), self.jaxpr.in_avals, strict=False):
            axis, value = self._axes[name], np.asarray(arguments[name])
            if axis.continuous:
                stated = np.isin(np.abs(value), self._constants) | (not axis.fixed and axis.is_end(value))
                found[name] = np.asarray(
                    np.frompyfunc(coordinate, 3, 1)(value.astype(float), stated, axis.fixed), object
                )
            else:
                found[name] = arithmetic.constant(value, aval)
        return found
