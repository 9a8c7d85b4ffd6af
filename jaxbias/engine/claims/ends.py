"""The two ends of a dependent range, at one point or at many."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from jaxbias.engine.claims.axes import Axis
from jaxbias.engine.claims.functions import ByName, why_raised
from jaxbias.errors import InputError, users_line
from jaxbias.runtime.chunks import chunks, rows_of
from jaxbias.runtime.compiling import compiler_options

# One size, so that one program gives a point the same ends whatever it comes with.
POINTS_AT_ONCE = 512

Point = Mapping[str, Any]


class Ends:
    def __init__(self, name: str, over: Mapping[str, Axis], given_at: str | None, *, traced: bool) -> None:
        self.line, self._over, self._traced = over[name], over, traced
        self._functions = [
            ByName(end, f"the {side} end of `{name}`", list(over), given_at)
            for side, end in zip(("low", "high"), self.line.limits, strict=True)
        ]
        self.parents = list(dict.fromkeys(name for function in self._functions for name in function.names))
        self._compiled: dict[tuple[Any, ...], Callable[..., Any]] = {}

    def at(self, point: Point) -> Any:
        """Low and high. Traced parameters give a traced result."""
        library = jnp if self._traced else np
        if not self._traced:
            point = {name: self._over[name].plain_argument(point[name], 0, name) for name in self.parents}
        return library.stack([self._value(function, point, library) for function in self._functions])

    def at_points(self, static: Point, batch: Point, count: int) -> np.ndarray:
        """Shape (end, point)."""
        own = {name: batch[name] for name in self.parents if name not in static}
        if not (self._traced and own):
            with in_float64():
                points = (
                    {**static, **{name: x[row] for name, x in own.items()}}
                    for row in range(count if own else 1)
                )
                return np.broadcast_to(np.array([self.at(point) for point in points]).T, (2, count))
        return self._mapped("ends", lambda point: self.at({**static, **point}), static, own, count).T

    def slopes(self, static: Point, batch: Point, weights: np.ndarray) -> dict[str, np.ndarray]:
        """The gradient of weights · (low, high) in each continuous parent, at each point."""
        own = {name: batch[name] for name in self.parents if name not in static}
        moving = [name for name in own if self._over[name].continuous]

        def gradient(given: tuple[Point, Any]) -> Any:
            point, weight = given
            return jax.grad(lambda moved: weight @ self.at({**static, **point, **moved}))(
                {name: point[name] for name in moving}
            )

        try:
            return self._mapped("slopes", gradient, static, (own, weights), len(weights)) if moving else {}
        except (ValueError, TypeError, NotImplementedError):
            return {}

    def _mapped(self, kind: str, function: Callable[..., Any], static: Point, batch: Any, count: int) -> Any:
        key = kind, *(id(static.get(name)) for name in self.parents)
        with in_float64():
            if key not in self._compiled:
                self._compiled[key] = jax.jit(jax.vmap(function), compiler_options=compiler_options(0))
            parts = [self._compiled[key](rows_of(batch)(rows)) for rows in chunks(count, POINTS_AT_ONCE)]
            return jax.tree.map(lambda *arrays: np.concatenate(arrays)[:count], *parts)

    def _value(self, function: ByName, point: Point, library: Any) -> Any:
        try:
            value = library.asarray(function(point), dtype=float)
        except Exception as error:
            # Plain Python raises where NumPy gives NaN, and `assume` may yet exclude the point.
            if isinstance(error, ArithmeticError) or (isinstance(error, ValueError) and not self._traced):
                return library.asarray(np.nan)
            raise InputError(
                function.blamed(why_raised(error, traced=self._traced), users_line(error))
            ) from error
        if value.size != 1:
            raise InputError(function.blamed(f"must be one number, and has shape {value.shape}"))
        return value.reshape(())


@contextmanager
def in_float64() -> Iterator[None]:
    """In float64, and outside any trace that is under way."""
    with jax.enable_x64(True), jax.core.eval_context(), np.errstate(all="ignore"):
        yield
