"""Moving points onto the equations of `assume`, which no grid or search would meet by itself."""

from collections.abc import Callable, Mapping
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax.flatten_util import ravel_pytree

from jaxbias.engine.claims.axes import Axis
from jaxbias.engine.claims.ends import Point, in_float64
from jaxbias.engine.claims.functions import ByName
from jaxbias.engine.meaning.hypotheses import apart, count_equations
from jaxbias.runtime.chunks import chunks, rows_of
from jaxbias.runtime.compiling import compiler_options

POINTS_AT_ONCE, MOST_STEPS = 128, 200
# A step goes at most this share of the way to an end.
TOWARDS_AN_END = 0.9
# In roundings of an equation's terms. A point is moved until it is within the first, and counts within the second.
NEAR_ENOUGH, ON_AN_EQUATION = 1, 8


class Equations:
    def __init__(self, assume: ByName | None, over: Mapping[str, Axis], along: str | None) -> None:
        """A line `along` a parameter must hold the others still, so an equation in that one moves nothing."""
        self._assume, self._over, self._along = assume, over, along
        self._compiled: dict[Any, Any] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        return Equations, (self._assume, self._over, self._along)

    def onto(self, over: Mapping[str, Axis], static: Point, batch: Point) -> dict[str, Any]:
        """Only the entries of a Range or Box move, and they stay in it. A point that cannot get there is left near."""
        names = [name for name in self._assume.names if name in batch] if self._assume else []
        moving = [
            name for name in names if over[name].continuous and over[name].separable and not over[name].fixed
        ]
        if not moving or not (count := len(batch[moving[0]])):
            return dict(batch)
        # A trend has two values of its parameter at each point.
        own = {
            name: batch[name].reshape(count, -1)[:, 0] if name == self._along else batch[name]
            for name in names
        }
        moving = [name for name in moving if name != self._along]
        key = (
            tuple(moving),
            *(id(static.get(name)) for name in self._over),
            *(x.shape[1:] for x in own.values()),
        )
        with in_float64():
            if key not in self._compiled:
                # The values are kept, so that no others can take their ids.
                self._compiled[key] = self._mover(static, rows_of(own)(0), moving), static
            if (mover := self._compiled[key][0]) is None:
                return dict(batch)
            parts = [mover(rows_of(own)(rows)) for rows in chunks(count, POINTS_AT_ONCE)]
        return {**batch, **jax.tree.map(lambda *arrays: np.concatenate(arrays)[:count], *parts)}

    def _mover(self, static: Point, example: Point, moving: list[str]) -> Callable[[Point], Point] | None:
        def assumed(point: Point) -> Any:
            assert self._assume
            return jnp.asarray(self._assume({**static, **point}))

        def moved(point: Point) -> Point:
            start, unflatten = ravel_pytree({name: point[name] for name in moving})
            low, high = (
                ravel_pytree({name: self._over[name].limits[side] + 0 * point[name] for name in moving})[0]
                for side in (0, 1)
            )
            return unflatten(
                _newton(lambda x: apart(assumed, {**point, **unflatten(x)})[1], start, low, high)
            )

        try:
            if not moving or not count_equations(assumed, example) or self._has_the_line(assumed, example):
                return None
            return jax.jit(jax.vmap(moved), compiler_options=compiler_options(0))
        except (Exception, SystemExit):
            # Running the claim will say what is wrong with it.
            return None

    def _has_the_line(self, assumed: Callable[[Point], Any], example: Point) -> bool:
        if self._along is None or self._along not in example:
            return False
        line = np.asarray(example[self._along])[None]
        sides = jax.vmap(lambda value: apart(assumed, {**example, self._along: value})[1], out_axes=None)
        try:
            jax.eval_shape(sides, line)
        except ValueError:
            return True
        return False


def misses(sides_at: Callable[[Any], Any], x: Any) -> tuple[Any, Any, Any]:
    """Each equation's residual, its gradient, and the rounding of its terms."""
    slopes, (left, right) = jax.jacfwd(lambda x: (jnp.subtract(*(both := sides_at(x))), both), has_aux=True)(
        x
    )
    slopes = jnp.nan_to_num(slopes, posinf=0, neginf=0)
    return left - right, slopes, jnp.finfo(left.dtype).eps * (abs(left) + abs(right) + abs(slopes) @ abs(x))


def _newton(sides_at: Callable[[Any], Any], start: Any, low: Any, high: Any) -> Any:
    """The shortest steps, with each entry measured by its size, or by its distance from an end."""

    def step(state: tuple[Any, Any, Any]) -> tuple[Any, Any, Any]:
        x, count, _ = state
        residual, slopes, rounding = misses(sides_at, x)
        room = jnp.minimum(x - low, high - x)
        scale = jnp.where(jnp.isfinite(room), room, abs(x) + (x == 0))
        sizes = jnp.linalg.norm(slopes * scale, axis=1) + jnp.finfo(float).tiny
        rows = slopes * scale / sizes[:, None]
        damped = rows @ rows.T + 1e-12 * jnp.eye(len(rows))
        moved = x - scale * jnp.nan_to_num(
            rows.T @ jnp.linalg.solve(damped, residual / sizes), posinf=0, neginf=0
        )
        moved = jnp.clip(moved, x - TOWARDS_AN_END * (x - low), x + TOWARDS_AN_END * (high - x))
        going = (abs(residual) > NEAR_ENOUGH * rounding).any() & jnp.isfinite(moved).all()
        return jnp.where(going, moved, x), count + 1, going & (moved != x).any()

    return jax.lax.while_loop(lambda state: state[2] & (state[1] < MOST_STEPS), step, (start, 0, True))[0]
