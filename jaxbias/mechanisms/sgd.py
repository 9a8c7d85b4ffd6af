"""SGD on attention keys.

Token h has frequency p_h and sends queries w_h + τξ, with ξ standard normal. Keys start at 0, and each
step lowers −log M_X(q): the attention mass that a query gives to the token X that sent it.
"""

import math
from collections.abc import Callable

import chex
import jax
import jax.numpy as jnp
import optax
from jax import Array
from jax.typing import ArrayLike
from jaxtyping import Float

from jaxbias.mechanisms.quadrature import normal_quadrature


def token_mass(
    keys: Float[Array, "token width"], query: Float[Array, " width"], shares: Float[Array, " token"]
) -> Float[Array, " token"]:
    """Each token's attention mass in a history where it fills the given share.

    Args:
        keys: Each token's attention key.
        query: The query that attends to them.
        shares: The share of the history that each token fills.

    Example:
        >>> import jax.numpy as jnp
        >>> from jaxbias import mechanisms
        >>> found = mechanisms.token_mass(jnp.eye(2), jnp.array([1.0, 0.0]), jnp.array([0.75, 0.25]))
        >>> print(jnp.array_str(found, precision=3))
        [0.859 0.141]
    """
    return jnp.exp(_log_token_mass(keys, query, shares))


def log_amplification(
    keys: Float[Array, "token width"],
    query: Float[Array, " width"],
    shares: Float[Array, " token"],
    first: ArrayLike,
    second: ArrayLike,
) -> Float[Array, ""]:
    """log AR, where AR is two tokens' ratio of attention mass over their ratio of shares.

    Args:
        keys: Each token's attention key.
        query: The query that attends to them.
        shares: The share of the history that each token fills.
        first: The token above the fraction.
        second: The token below it.

    Example:
        >>> import jax.numpy as jnp
        >>> from jaxbias import mechanisms
        >>> keys, query, shares = jnp.eye(2), jnp.array([1.0, 0.0]), jnp.array([0.75, 0.25])
        >>> print(f"{mechanisms.log_amplification(keys, query, shares, 0, 1):.3f}")
        0.707
    """
    gain = _log_token_mass(keys, query, shares) - jnp.log(shares)
    return gain[first] - gain[second]


def train_keys(
    key: Array,
    frequencies: Float[Array, " token"],
    embeddings: Float[Array, "token width"],
    *,
    noise: ArrayLike,
    learning_rate: ArrayLike,
    steps: ArrayLike,
) -> Float[Array, "token width"]:
    """The keys after `steps` steps of SGD, each on one sampled token and query.

    Args:
        key: A JAX random key.
        frequencies: p, how often each token occurs.
        embeddings: w, each token's mean query.
        noise: τ, the deviation of a query about its mean.
        learning_rate: η, the size of a step.
        steps: How many steps to take.

    Example:
        >>> import jax, jax.numpy as jnp
        >>> from jaxbias import mechanisms
        >>> key, p, w = jax.random.key(0), jnp.array([0.75, 0.25]), jnp.eye(2)
        >>> found = mechanisms.train_keys(key, p, w, noise=0.0, learning_rate=0.1, steps=1)[0]
        >>> print(jnp.array_str(found, precision=3))
        [0.018 0.   ]
    """
    chex.assert_shape(embeddings, (len(frequencies), None))

    def loss(keys: Array, step: Array) -> Array:
        token_key, noise_key = jax.random.split(jax.random.fold_in(key, step))
        token = jax.random.choice(token_key, len(frequencies), p=frequencies)
        query = jnp.asarray(embeddings)[token] + noise * jax.random.normal(noise_key, embeddings.shape[1:])
        # A mask, since the gradient of an index is a scatter, which is slow.
        return -jnp.sum(
            _log_token_mass(keys, query, frequencies), where=jnp.arange(len(frequencies)) == token
        )

    return descend(loss, jnp.zeros(embeddings.shape), learning_rate, steps)


def train_keys_on_mean_loss(
    frequencies: Float[Array, " token"],
    embeddings: Float[Array, "token width"],
    *,
    noise: ArrayLike,
    learning_rate: ArrayLike,
    steps: ArrayLike,
    nodes: int = 5,
) -> Float[Array, "token width"]:
    """`train_keys` on the expected gradient: every token, and `nodes` quadrature points a component.

    Args:
        frequencies: p, how often each token occurs.
        embeddings: w, each token's mean query.
        noise: τ, the deviation of a query about its mean.
        learning_rate: η, the size of a step.
        steps: How many steps to take.
        nodes: Quadrature points for each component of a query.

    Example:
        >>> import jax.numpy as jnp
        >>> from jaxbias import mechanisms
        >>> p, w = jnp.array([0.75, 0.25]), jnp.eye(2)
        >>> found = mechanisms.train_keys_on_mean_loss(p, w, noise=0.0, learning_rate=1.0, steps=1)[0]
        >>> print(jnp.array_str(found, precision=3))
        [ 0.133 -0.133]
    """
    chex.assert_rank([frequencies, embeddings], [1, 2])
    offsets, log_weights = normal_quadrature(nodes, embeddings.shape[1])
    queries = embeddings[:, None, :] + noise * offsets[None, :, :]
    chances = frequencies[:, None] * jax.nn.softmax(log_weights)[None, :]

    def loss(keys: Array, _step: Array) -> Array:
        # The log of a token's own frequency has no gradient, and is left out: it may be −∞.
        scores = queries @ keys.T / math.sqrt(keys.shape[1])
        own = jnp.diagonal(scores, axis1=0, axis2=2).T
        return jnp.sum(chances * (jax.nn.logsumexp(scores, axis=-1, b=frequencies[None, None, :]) - own))

    return descend(loss, jnp.zeros(embeddings.shape), learning_rate, steps)


def fit_softmax_table(
    counts: Float[Array, "context item"], *, learning_rate: ArrayLike, steps: ArrayLike
) -> Float[Array, "context item"]:
    """p(item | context) after gradient descent from zero logits on each context's mean cross-entropy.

    Args:
        counts: How often each item follows each context.
        learning_rate: η, the size of a step.
        steps: How many steps to take.

    Example:
        >>> import jax.numpy as jnp
        >>> from jaxbias import mechanisms
        >>> found = mechanisms.fit_softmax_table(jnp.array([[3.0, 1.0]]), learning_rate=1.0, steps=100)
        >>> print(jnp.array_str(found, precision=3))
        [[0.75 0.25]]
    """
    events = jnp.sum(counts, axis=-1)

    def loss(logits: Array, _step: Array) -> Array:
        return jnp.sum(optax.softmax_cross_entropy(logits, counts) / jnp.where(events > 0, events, 1))

    return jax.nn.softmax(descend(loss, jnp.zeros(counts.shape), learning_rate, steps), axis=-1)


def descend(
    loss: Callable[[Array, Array], Array], start: Array, learning_rate: ArrayLike, steps: ArrayLike
) -> Array:
    """Plain SGD on loss(parameters, step). A traced number of steps leaves forward-mode derivatives only."""
    optimiser = optax.sgd(learning_rate)

    def update(step: Array, carry: tuple[Array, optax.OptState]) -> tuple[Array, optax.OptState]:
        parameters, state = carry
        updates, state = optimiser.update(jax.grad(loss)(parameters, step), state)
        return optax.apply_updates(parameters, updates), state

    return jax.lax.fori_loop(0, steps, update, (start, optimiser.init(start)))[0]


def _log_token_mass(keys: Array, query: Array, shares: Array) -> Array:
    scores = jnp.sum(keys * query[None, :], axis=1) / math.sqrt(len(query))
    return jax.nn.log_softmax(jnp.log(shares) + scores)
