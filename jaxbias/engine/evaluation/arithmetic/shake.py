"""Each value's own rounding error: how far it moves when every float operation on the way is shaken a little."""

import math
from collections.abc import Callable
from functools import cache, partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxbias.engine.meaning.approximations import approximation_in
from jaxbias.engine.meaning.equations import NEVER_ROUNDED, SUMS, all_jaxprs, bind
from jaxbias.engine.meaning.interpreter import Staged
from jaxbias.engine.meaning.literals import relative_error
from jaxbias.runtime.chunks import OverPoints, Take

# In units of ε. A shake of 1 would round away to nothing.
STRENGTH = 16
OFFSETS = 4_093

# Every entry of their result has an error in proportion to the largest.
_NORMWISE = frozenset("eig eigh svd qr geqrf householder_product fft".split())


class Shaken(Staged):
    def __init__(self, noise: Array) -> None:
        self._noise, self._used = noise, 0

    def constant(self, value: Any, aval: Any) -> Any:
        if (
            not jnp.issubdtype(aval.dtype, jnp.floating)
            or not (error := relative_error(value, aval.dtype)).any()
        ):
            return value
        return (value * (1 + STRENGTH * error * self._draw(aval.shape))).astype(aval.dtype)

    def apply(self, equation: Any, inputs: list[Any]) -> list[Any]:
        name, results = equation.primitive.name, bind(equation, inputs)
        if name in NEVER_ROUNDED or not any(map(_rounds, results)):
            return results
        if name == "convert_element_type" and not _narrows_to_float32(equation):
            return results
        if name in SUMS and jnp.isdtype(results[0].dtype, "real floating"):
            return [self.shaken(results[0], *bind(equation, [jnp.abs(term) for term in inputs]))]
        return [
            self.shaken(result, jnp.abs(result).max() if name in _NORMWISE and _rounds(result) else None)
            for result in results
        ]

    def _step(self, equation: Any, inputs: list[Any]) -> list[Any]:
        """A library's series or solver is shaken by its own error. A solver's is absolute near 0."""
        if (found := approximation_in(equation)) is None:
            return super()._step(equation, inputs)
        return [
            self.shaken(
                x, (jnp.abs(x) + found.is_solver) * max(found.error / float(jnp.finfo(x.dtype).eps), 1)
            )
            if _rounds(x)
            else x
            for x in bind(equation, inputs)
        ]

    def shaken(self, value: Array, scale: Array | None = None) -> Array:
        """By a few roundings of `scale`, which is by default the value itself."""
        if not _rounds(value):
            return value
        step = (STRENGTH * float(jnp.finfo(value.dtype).eps) * self._draw(value.shape)).astype(value.dtype)
        return (
            value * (1 + step)
            if scale is None
            else value + step * jnp.minimum(scale, jnp.finfo(scale.dtype).max)
        )

    def _draw(self, shape: tuple[int, ...]) -> Array:
        size = math.prod(shape)
        start, self._used = self._used % OFFSETS, self._used + size
        return jax.lax.reshape(jax.lax.slice(self._noise, [start], [start + size]), shape)


class Rounding:
    """Estimates the rounding error of each output of a function of one point and of some shared arguments."""

    def __init__(
        self, function: Callable[..., Any], example: tuple[Any, ...], size: int, work: float
    ) -> None:
        jaxpr, shapes = jax.make_jaxpr(function, return_shape=True)(*example)
        arrays = (
            atom
            for each in all_jaxprs(jaxpr)
            for equation in each.eqns
            for atom in (*equation.invars, *equation.outvars)
        )
        ends = [*jaxpr.in_avals, *jaxpr.out_avals, *(atom.aval for atom in arrays)]
        self._numbers = OFFSETS + max(math.prod(getattr(aval, "shape", ())) for aval in ends)

        def at_point(point: Any, noise: Array, *shared: Any) -> Any:
            arithmetic = Shaken(noise)
            results = arithmetic.run(jaxpr, *map(arithmetic.shaken, jax.tree.leaves((point, *shared))))
            return jax.tree.unflatten(jax.tree.structure(shapes), results)

        self._sweep = OverPoints(at_point, size, shared=len(example), work=work)

    def __call__(self, take: Take, count: int, *shared: Any, smooth: bool = False) -> Any:
        """The widest of four tries, scaled back to one rounding. NaN if every try leaves a function's domain.

        Two of them only mirror the others, which tells nothing new of a function that is `smooth`.
        """
        noise = _noise(self._numbers)
        tables = 0 * noise[0], *noise, *(() if smooth else -noise)
        return _widest([self._sweep.start(take, count, each, *shared) for each in tables])


def from_inputs_alone(start: Callable[[Take], Callable[[], Any]], take: Take, eps: float) -> Any:
    """The part of the rounding error that shaking the point explains. The function as it is compiled can give that."""

    def shaken(seed: int, rows: Any) -> Any:
        random = np.random.default_rng(seed)
        return jax.tree.map(
            lambda x: (
                x * (1 + STRENGTH * eps * random.uniform(-1, 1, x.shape[1:])) if x.dtype.kind == "f" else x
            ),
            take(rows),
        )

    return _widest([start(each) for each in (take, partial(shaken, 0), partial(shaken, 1))])


def _widest(started: list[Callable[[], Any]]) -> Any:
    """The first is at rest."""
    return jax.tree.map(
        lambda at_rest, *moved: np.fmax.reduce(np.abs(np.array(moved) - at_rest)) / STRENGTH,
        *(wait() for wait in started),
    )


@cache
def _noise(size: int) -> np.ndarray:
    """Each is also tried with its sign turned, so that a value on the edge of a jump is shaken over it."""
    random = np.random.default_rng(0)
    return random.uniform(0.25, 1, (size, 2)).T * np.random.default_rng(1).choice([-1, 1], (size, 2)).T


def _rounds(value: Any) -> bool:
    return bool(jnp.issubdtype(value.dtype, jnp.inexact) and np.size(value))


def _narrows_to_float32(equation: Any) -> bool:
    """A cast to anything narrower is the subject of a claim, and no accident."""
    return bool(equation.params["new_dtype"] == np.float32 and equation.invars[0].aval.dtype != bool)
