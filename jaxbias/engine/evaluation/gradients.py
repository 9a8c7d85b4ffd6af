"""Differentiating users' code, in whichever mode JAX can."""

from collections.abc import Callable
from typing import Any

import jax
import numpy as np

FEW_NUMBERS = 4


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
