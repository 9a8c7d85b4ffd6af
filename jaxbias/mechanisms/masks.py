"""Attention masks. Entry (i, j) is True where query i may see key j."""

import jax.numpy as jnp
from jax import Array
from jax.typing import ArrayLike
from jaxtyping import Bool, Int


def distances(length: int) -> Int[Array, "query key"]:
    """The signed distance i − j from each query i back to each key j.

    Args:
        length: The number of tokens.

    Example:
        >>> from jaxbias import mechanisms
        >>> mechanisms.distances(2).tolist()
        [[0, -1], [1, 0]]
    """
    positions = jnp.arange(length)
    return positions[:, None] - positions[None, :]


def causal_mask(length: int) -> Bool[Array, "query key"]:
    """Each token sees itself and all before it.

    Args:
        length: The number of tokens.

    Example:
        >>> from jaxbias import mechanisms
        >>> mechanisms.causal_mask(2).tolist()
        [[True, False], [True, True]]
    """
    return distances(length) >= 0


def window_mask(length: int, window: ArrayLike) -> Bool[Array, "query key"]:
    """Each token sees the last `window` tokens, itself included.

    Args:
        length: The number of tokens.
        window: How many tokens each one sees.

    Example:
        >>> from jaxbias import mechanisms
        >>> mechanisms.window_mask(4, 2)[-1].tolist()
        [False, False, True, True]
    """
    return causal_mask(length) & (distances(length) < window)


def prefix_mask(length: int, prefix: ArrayLike) -> Bool[Array, "query key"]:
    """Causal, except that every token sees all of the first `prefix` tokens.

    Args:
        length: The number of tokens.
        prefix: How many tokens all can see.

    Example:
        >>> from jaxbias import mechanisms
        >>> mechanisms.prefix_mask(4, 2)[0].tolist()
        [True, True, False, False]
    """
    return causal_mask(length) | (jnp.arange(length)[None, :] < prefix)


def full_mask(length: int) -> Bool[Array, "query key"]:
    """Every token sees every token.

    Args:
        length: The number of tokens.

    Example:
        >>> from jaxbias import mechanisms
        >>> mechanisms.full_mask(2).tolist()
        [[True, True], [True, True]]
    """
    return jnp.ones((length, length), dtype=bool)
