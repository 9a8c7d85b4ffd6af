"""Correlated Gaussian noise in attention logits.

Logits are Z = mean + factor·ξ with ξ standard normal, so their covariance is factor·factorᵀ. Unlike a
Cholesky factor taken inside, this stays differentiable where the covariance is singular, as at σ = 0.
"""

from collections.abc import Callable

import chex
import jax
import jax.numpy as jnp
from jax import Array
from jax.typing import ArrayLike
from jaxtyping import Float

from jaxbias.mechanisms.quadrature import normal_quadrature


def noisy_logits(
    key: Array, mean: Float[Array, " token"], factor: Float[Array, "token source"]
) -> Float[Array, " token"]:
    """One draw of the logits.

    Args:
        key: A JAX random key.
        mean: Each token's mean logit.
        factor: How much each source of noise moves each logit.

    Example:
        >>> import jax, jax.numpy as jnp
        >>> from jaxbias import mechanisms
        >>> mean, factor = jnp.zeros(2), jnp.array([[1.0], [0.0]])
        >>> print(jnp.array_str(mechanisms.noisy_logits(jax.random.key(0), mean, factor), precision=3))
        [1.623 0.   ]
    """
    chex.assert_rank(factor, 2)
    return mean + jnp.sum(factor * jax.random.normal(key, (1, factor.shape[1])), axis=1)


def log_odds(logits: Float[Array, "... token"], first: ArrayLike, second: ArrayLike) -> Float[Array, "..."]:
    """log(p_first / p_second) under the softmax, in logarithms so that two tiny weights are not 0/0.

    Args:
        logits: One for each token.
        first: The token above the fraction.
        second: The token below it.

    Example:
        >>> import jax.numpy as jnp
        >>> from jaxbias import mechanisms
        >>> print(f"{mechanisms.log_odds(jnp.array([2.0, 0.5, 0.0]), 0, 1):.3f}")
        1.500
    """
    log_weights = jax.nn.log_softmax(logits, axis=-1)
    return log_weights[..., first] - log_weights[..., second]


def expect_over_logits(
    statistic: Callable[[Array], Array],
    mean: Float[Array, " token"],
    factor: Float[Array, "token source"],
    *,
    nodes: int = 96,
) -> Array:
    """E statistic(Z), by quadrature with `nodes` points for each source of noise.

    Args:
        statistic: Any function of one vector of logits.
        mean: Each token's mean logit.
        factor: How much each source of noise moves each logit.
        nodes: Quadrature points for each source of noise.

    Example:
        >>> import jax.numpy as jnp
        >>> from jaxbias import mechanisms
        >>> mean, factor = jnp.zeros(2), jnp.array([[1.0], [0.0]])
        >>> print(jnp.array_str(mechanisms.expect_over_logits(jnp.square, mean, factor), precision=3))
        [1. 0.]
    """
    logits, log_weights = _logits_at_nodes(mean, factor, nodes)
    return jnp.tensordot(jnp.exp(log_weights), jax.vmap(statistic)(logits), axes=1)


def expected_odds(
    mean: Float[Array, " token"],
    factor: Float[Array, "token source"],
    first: ArrayLike,
    second: ArrayLike,
    *,
    nodes: int = 96,
) -> Float[Array, ""]:
    """E[p_first / p_second], by quadrature. Summed in logarithms: the outer nodes' odds overflow float32.

    Args:
        mean: Each token's mean logit.
        factor: How much each source of noise moves each logit.
        first: The token above the fraction.
        second: The token below it.
        nodes: Quadrature points for each source of noise.

    Example:
        >>> import jax.numpy as jnp
        >>> from jaxbias import mechanisms
        >>> mean, factor = jnp.zeros(2), jnp.array([[1.0], [0.0]])
        >>> print(f"{mechanisms.expected_odds(mean, factor, 0, 1):.3f}")
        1.649
    """
    logits, log_weights = _logits_at_nodes(mean, factor, nodes)
    return jnp.sum(jnp.exp(log_weights + log_odds(logits, first, second)))


def _logits_at_nodes(mean: Array, factor: Array, nodes: int) -> tuple[Array, Array]:
    chex.assert_rank([mean, factor], [1, 2])
    noise, log_weights = normal_quadrature(nodes, factor.shape[1])
    return mean[None, :] + noise @ factor.T, log_weights
