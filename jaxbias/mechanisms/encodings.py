"""Position encodings: four additive biases b(d) of the distance d = i − j, and RoPE."""

import math

import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.typing import ArrayLike
from jaxtyping import Float


def linear_bias(distance: ArrayLike) -> Array:
    """ALiBi (Press et al., arXiv 2108.12409) at slope 1: b = −d, signed for keys after the query.

    Args:
        distance: d, the query's position less the key's.

    Example:
        >>> import jax.numpy as jnp
        >>> from jaxbias import mechanisms
        >>> print(jnp.array_str(mechanisms.linear_bias(jnp.arange(1, 4)), precision=3))
        [-1. -2. -3.]
    """
    return -jnp.asarray(distance, dtype=float)


def log_bias(distance: ArrayLike) -> Array:
    """b = −log(1 + |d|), so that attention decays as a power of the distance.

    Args:
        distance: d, the query's position less the key's.

    Example:
        >>> import jax.numpy as jnp
        >>> from jaxbias import mechanisms
        >>> print(jnp.array_str(mechanisms.log_bias(jnp.arange(1, 4)), precision=3))
        [-0.693 -1.099 -1.386]
    """
    return -jnp.log1p(jnp.abs(jnp.asarray(distance, dtype=float)))


def table_bias(distance: ArrayLike, table: ArrayLike) -> Array:
    """b = table[|d|]. The last entry stands for every longer distance.

    Args:
        distance: d, the query's position less the key's.
        table: One bias for each distance, from 0 up.

    Example:
        >>> import jax.numpy as jnp
        >>> from jaxbias import mechanisms
        >>> print(jnp.array_str(mechanisms.table_bias(jnp.arange(4), jnp.array([0.0, -1.0])), precision=3))
        [ 0. -1. -1. -1.]
    """
    return jnp.take(jnp.asarray(table), jnp.abs(distance), axis=0, mode="clip")


def t5_bias(
    distance: ArrayLike, table: ArrayLike, *, max_distance: int = 128, bidirectional: bool = False
) -> Array:
    """b = table[bucket(d)] (Raffel et al., arXiv 1910.10683).

    Half of the buckets hold one distance each, and the rest widen geometrically up to `max_distance`.
    If `bidirectional`, the second half of the table is for keys after the query.

    Args:
        distance: d, the query's position less the key's.
        table: One bias for each bucket.
        max_distance: From here on, distances share the last bucket.
        bidirectional: Whether keys after the query have buckets of their own.

    Example:
        >>> import jax.numpy as jnp
        >>> from jaxbias import mechanisms
        >>> found = mechanisms.t5_bias(jnp.array([0, 1, 2, 100]), jnp.arange(4.0))
        >>> print(jnp.array_str(found, precision=3))
        [0. 1. 2. 3.]
    """
    table, distance = jnp.asarray(table), jnp.asarray(distance)
    buckets = len(table) // 2 if bidirectional else len(table)
    exact = buckets // 2
    if not 0 < exact < max_distance:
        raise ValueError(f"{len(table)} T5 buckets do not fit max_distance={max_distance}")
    # A constant table of edges, because a traced logarithm rounds some distances into the wrong bucket.
    growth = np.geomspace(exact, max_distance, buckets - exact + 1)[:-1]
    edges = np.concatenate([np.arange(1, exact), np.ceil(growth.round(9))]).astype(np.int32)
    reach = jnp.abs(distance) if bidirectional else distance
    bucket = jnp.searchsorted(edges, reach, side="right", method="compare_all")
    return table[bucket + buckets * (distance < 0) * bidirectional]


def alibi_slopes(heads: int) -> Float[Array, " head"]:
    """ALiBi's slopes: geometric for a power of two, then every other slope of the next power.

    Args:
        heads: The number of heads in a layer.

    Example:
        >>> import jax.numpy as jnp
        >>> from jaxbias import mechanisms
        >>> print(jnp.array_str(mechanisms.alibi_slopes(4), precision=3))
        [0.25  0.062 0.016 0.004]
    """
    whole = 2 ** math.floor(math.log2(heads))
    steps = np.concatenate([np.arange(1, whole + 1), np.arange(heads - whole) + 0.5])
    return jnp.asarray(2.0 ** (-8 * steps / whole))


def rope(
    vectors: Float[Array, "... token width"],
    positions: ArrayLike,
    *,
    base: ArrayLike = 10_000.0,
    frequencies: ArrayLike | None = None,
) -> Float[Array, "... token width"]:
    """Rotate queries or keys by their positions (Su et al., arXiv 2104.09864).

    Components c and c + width/2 turn together, by the angle position · base^(−2c/width), or by
    position · frequencies[c] if those are given.

    Args:
        vectors: Queries or keys, of even width.
        positions: The position of each token.
        base: A larger one turns the later pairs more slowly.
        frequencies: The angle of each pair for one position, in place of `base`.

    Example:
        >>> import jax.numpy as jnp
        >>> from jaxbias import mechanisms
        >>> print(jnp.array_str(mechanisms.rope(jnp.array([[1.0, 0.0]]), jnp.array([1])), precision=3))
        [[0.54  0.841]]
    """
    width = vectors.shape[-1]
    if width % 2:
        raise ValueError(f"RoPE turns pairs of components, so the width must be even, not {width}")
    if frequencies is None:
        frequencies = base ** (-jnp.arange(0, width, 2, dtype=float) / width)
    angles = jnp.asarray(positions, dtype=float)[..., None] * frequencies
    first, second = jnp.split(vectors, 2, axis=-1)
    cos, sin = jnp.cos(angles), jnp.sin(angles)
    return jnp.concatenate([first * cos - second * sin, second * cos + first * sin], axis=-1)
