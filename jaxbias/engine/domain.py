"""A claim's domain as a continuum: every value between the ends of its axes, and not only their grids."""

import itertools
import math
from collections.abc import Callable, Mapping
from typing import Any

import jax
import numpy as np

from jaxbias.engine.axes import Axis, Box, Choice, Integers, Range, Seeds, Simplex, VectorAxis
from jaxbias.engine.claim import Claim

# Keeps a probability off the simplex's faces, which the verifier never samples either.
OFF_THE_FACE = 1e-9
FEW_NUMBERS = 4


def static_choices(claim: Claim, *, keep: str | None = None) -> list[dict[str, Any]]:
    """Every combination of the Choices but `keep`, with the smallest numbers first."""
    choices = {
        name: sorted(axis.values) if axis.numeric else axis.values
        for name, axis in claim.over.items()
        if isinstance(axis, Choice) and name != keep
    }
    return [dict(zip(choices, values, strict=True)) for values in itertools.product(*choices.values())]


def traced_shapes(claim: Claim, static: Mapping[str, Any]) -> dict[str, tuple[int, ...]]:
    return {
        name: axis.shape_at(static) if isinstance(axis, VectorAxis) else ()
        for name, axis in claim.over.items()
        if not isinstance(axis, Choice)
    }


def is_continuous(axis: Axis) -> bool:
    return isinstance(axis, Range | VectorAxis)


def is_fixed(axis: Axis) -> bool:
    return (
        axis.size == 1
        and not isinstance(axis, Simplex)
        and not (isinstance(axis, Box) and np.any(axis.low < axis.high))
    )


def from_unit(axis: Axis, unit: np.ndarray) -> np.ndarray:
    """Values spread evenly over the axis, or over its logarithm. A Choice gives its index."""
    if isinstance(axis, VectorAxis):
        return axis.from_unit(
            np.clip(unit, OFF_THE_FACE, 1 - OFF_THE_FACE) if isinstance(axis, Simplex) else unit
        )
    if isinstance(axis, Range):
        return np.clip(_between(axis.low, axis.high, axis.log, unit), axis.low, axis.high)
    if isinstance(axis, Integers):
        return np.clip(
            np.floor(_between(axis.low, axis.high + 1, axis.log, unit)), axis.low, axis.high
        ).astype(int)
    return np.minimum(unit * axis.size, axis.size - 1).astype(int) + (
        axis.first if isinstance(axis, Seeds) else 0
    )


def per_unit(axis: Axis, value: np.ndarray, gradient: np.ndarray) -> np.ndarray:
    """A gradient as the change over the axis's whole range. On a simplex, the part that keeps the sum."""
    if isinstance(axis, Simplex):
        return gradient - gradient.mean(axis=-1, keepdims=True)
    assert isinstance(axis, Range | Box)
    log = isinstance(axis, Range) and axis.log
    return gradient * (value * math.log(axis.high / axis.low) if log else axis.high - axis.low)


def with_gradient(function: Callable[..., Any], *example: Any) -> Callable[..., Any] | None:
    """From f(x, …) -> (y, more), a function that gives (∂y/∂x, (y, more)). None if JAX has no rule for it."""

    def again(*arguments: Any) -> Any:
        result = function(*arguments)
        return result[0], result

    # Forward mode is cheaper for a few numbers, and is all that a loop of traced length has.
    few = sum(np.size(leaf) for leaf in jax.tree.leaves(example[0])) <= FEW_NUMBERS
    for transform in (jax.jacfwd, jax.grad) if few else (jax.grad, jax.jacfwd):
        differentiated = jax.jit(transform(again, has_aux=True))
        try:
            differentiated.trace(*example)
        except (ValueError, TypeError, NotImplementedError):
            continue
        return differentiated
    return None


def _between(low: float, high: float, log: bool, unit: np.ndarray) -> np.ndarray:
    return low * (high / low) ** unit if log else low + (high - low) * unit
