"""A causal layer on a row far longer than its heads reach.

Past some position, every query's softmax has the same total, to rounding. From there on the layer is a convolution,
which a few matrix products do.
"""

import jax
import jax.numpy as jnp
from jax import Array

from jaxbias.mechanisms.fast_rollout import alibi_layer
from jaxbias.mechanisms.metrics import normalise
from jaxbias.mechanisms.recurrence import across_runs

# e^−40 is below float64's rounding.
DECAY_TO_SETTLE = 40
BLOCK = 128


def settled_layer(
    row: Array, share: Array, slopes: Array, diagonal: Array, weights: Array, *, settled: int
) -> Array:
    """`alibi_layer` under the causal mask, if every slope is at least DECAY_TO_SETTLE / `settled`."""
    # The weights of a query's own position and of the one before it, as shares of the whole layer.
    logits = jnp.stack([diagonal, -slopes - jnp.log(-jnp.expm1(-slopes))])
    own, back = share * normalise(weights) * jax.nn.softmax(logits, axis=0)
    back *= -jnp.expm1(-slopes)

    def decays(count: int) -> Array:
        return jnp.exp(-slopes * jnp.arange(count)[:, None])

    late = row[settled:]
    blocks = jnp.pad(late, (0, -len(late) % BLOCK)).reshape(-1, BLOCK)
    by_distance = jnp.append(1 - share + own.sum(), decays(BLOCK - 1) @ back)
    within = jnp.tril(jax.scipy.linalg.toeplitz(by_distance))
    leaving, entering = across_runs(jnp.exp(-slopes * BLOCK), blocks @ decays(BLOCK))
    late = (blocks @ within + (entering * back) @ decays(BLOCK)[::-1].T).ravel()[: len(late)]
    early = alibi_layer(row[:settled], share, slopes, diagonal, weights, window=None, prefix=0, tilted=False)
    return jnp.append(early + (decays(settled) @ (leaving * back))[::-1], late)
