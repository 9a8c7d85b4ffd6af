"""Residual-aware rollout (Herasimchyk et al., arXiv 2602.16837), for any kernels.

Layer t mixes its input with attention: R_t = (1 − λ_t)I + λ_t·A_t, and P = R_T ⋯ R_1. Row i of P says how
much each input position contributes to output i.
"""

import chex
import jax
import jax.numpy as jnp
from jax import Array
from jax.typing import ArrayLike
from jaxtyping import Bool, Float

from jaxbias.mechanisms.encodings import linear_bias
from jaxbias.mechanisms.masks import distances
from jaxbias.mechanisms.metrics import normalise


def rollout_matrix(kernels: Float[Array, "layer query key"], mixing: ArrayLike) -> Float[Array, "query key"]:
    """P. `mixing` is λ, for each layer or for all. The kernels' rows are normalised to sum to 1.

    Args:
        kernels: Each layer's attention matrix, the first layer first.
        mixing: λ, the share of a layer's output that comes from attention.

    Example:
        >>> import jax.numpy as jnp
        >>> from jaxbias import mechanisms
        >>> kernel = mechanisms.alibi_kernel(mechanisms.causal_mask(3), 0.0)
        >>> found = mechanisms.rollout_matrix(jnp.stack([kernel, kernel]), 0.2)[1]
        >>> print(jnp.array_str(found, precision=3))
        [0.19 0.81 0.  ]
    """
    return _through_layers(jnp.eye(kernels.shape[-1]), kernels, mixing)


def rollout_row(
    kernels: Float[Array, "layer query key"], mixing: ArrayLike, *, row: ArrayLike = -1
) -> Float[Array, " key"]:
    """One row of P, by vector–matrix products alone. The last row is the profile.

    Args:
        kernels: Each layer's attention matrix, the first layer first.
        mixing: λ, the share of a layer's output that comes from attention.
        row: The output position whose sources are wanted.

    Example:
        >>> import jax.numpy as jnp
        >>> from jaxbias import mechanisms
        >>> kernel = mechanisms.alibi_kernel(mechanisms.causal_mask(3), 0.0)
        >>> print(jnp.array_str(mechanisms.rollout_row(jnp.stack([kernel, kernel]), 0.5), precision=3))
        [0.319 0.236 0.444]
    """
    return _through_layers(jnp.zeros(kernels.shape[-1]).at[row].set(1.0), kernels, mixing)


def alibi_kernel(
    mask: Bool[Array, "query key"],
    slopes: ArrayLike,
    *,
    diagonal: ArrayLike = 0.0,
    head_weights: ArrayLike = 1.0,
    temperature: ArrayLike = 1.0,
) -> Float[Array, "query key"]:
    """One layer's kernel: the weighted mean over heads of softmax((diagonal·[i = j] − slope·(i − j))/τ).

    Args:
        mask: True where a query may see a key.
        slopes: Each head's penalty for a unit of distance.
        diagonal: Each head's extra score for a token's own position.
        head_weights: How much each head counts. They are scaled to sum to 1.
        temperature: τ, which divides the logits.

    Example:
        >>> import jax.numpy as jnp
        >>> from jaxbias import mechanisms
        >>> print(jnp.array_str(mechanisms.alibi_kernel(mechanisms.causal_mask(3), 1.0)[-1], precision=3))
        [0.09  0.245 0.665]
    """
    slopes, diagonal, head_weights = jnp.broadcast_arrays(
        *map(jnp.atleast_1d, (slopes, diagonal, head_weights))
    )
    chex.assert_rank(mask, 2)
    distance = distances(len(mask))[None]
    logits = slopes[:, None, None] * linear_bias(distance) + diagonal[:, None, None] * (distance == 0)
    heads = jax.nn.softmax(logits / temperature, axis=-1, where=mask[None])
    return jnp.tensordot(normalise(head_weights), heads, axes=1)


def _through_layers(rows: Array, kernels: Array, mixing: ArrayLike) -> Array:
    chex.assert_shape(kernels, (None, rows.shape[-1], rows.shape[-1]))

    def layer(rows: Array, inputs: tuple[Array, Array]) -> tuple[Array, None]:
        kernel, share = inputs
        return (1 - share) * rows + share * (rows @ normalise(kernel)), None

    return jax.lax.scan(layer, rows, (kernels, jnp.broadcast_to(mixing, len(kernels))), reverse=True)[0]
