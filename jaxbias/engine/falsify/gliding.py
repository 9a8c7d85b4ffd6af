"""A whole round of descent in one call on the device, where the host would have nothing to decide between steps."""

from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jax import Array

from jaxbias.engine.evaluation.cube import Batch, Cube

# Short memories, because the gradient is rescaled at every step and a round is brief.
ADAM = optax.scale_by_adam(b1=0.6, b2=0.9)

Read = Callable[[dict[str, Any]], tuple[Batch, Array, Array]]
"""At one point: the gradient, the closeness to a miss, and whether all is finite and within bounds."""


class Glide(NamedTuple):
    unit: Any
    """Each start's point that came closest."""
    history: Any
    """Its closeness so far, at each reading."""
    is_smooth: Any
    """Whether it met no flat place and no fault. Otherwise the host must do the round."""


def glide(read: Read, cube: Cube, unit: Array, lengths: Array) -> Glide:
    """For one start, in a cube that is `affine`."""
    lows, highs = (cube.values(np.full((1, cube.size), end)) for end in (0.0, 1.0))
    low, high = (np.concatenate([ends[name].ravel() for name in cube.shapes]) for ends in (lows, highs))
    splits = np.cumsum([np.prod(shape, dtype=int) for shape in cube.shapes.values()])[:-1]

    def step(carried: tuple[Any, ...], length: Array) -> tuple[tuple[Any, ...], Array]:
        unit, state, best, closest, is_smooth = carried
        parts = jnp.split(jnp.clip(low + (high - low) * unit, low, high), splits)
        gradients, closeness, is_sound = read(
            {
                name: part.reshape(shape)
                for (name, shape), part in zip(cube.shapes.items(), parts, strict=True)
            }
        )
        slope = jnp.concatenate([gradients[name].ravel() for name in cube.shapes]) * (high - low)
        largest = jnp.abs(slope).max()
        update, state = ADAM.update(slope / largest, state)
        is_smooth &= is_sound & (largest > 0) & jnp.isfinite(largest)
        best, closest = jnp.where(closeness >= closest, unit, best), jnp.maximum(closeness, closest)
        return (jnp.clip(unit + length * update, 0, 1), state, best, closest, is_smooth), closest

    start = unit, ADAM.init(unit), unit, jnp.array(-np.inf, float), jnp.array(True)
    (_, _, best, _, is_smooth), history = jax.lax.scan(step, start, jnp.append(lengths, 0.0))
    return Glide(best, history, is_smooth)
