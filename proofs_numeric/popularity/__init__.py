"""Popularity bias. Keys start at 0 and SGD trains them for N steps at rate η, so for a time s = ηN.

Token h has frequency p_h and sends queries w_h + τξ. AR is two tokens' ratio of attention mass, over their
ratio of frequencies.
"""

import jax.numpy as jnp
import numpy as np
from jax import Array

import jaxbias as jb
from jaxbias import mechanisms

TOKENS = 4
FREQUENCIES = np.array([0.5, 0.3, 0.15, 0.05])
ORTHONORMAL = np.eye(TOKENS)
SMALL_TIMES = jb.Range(1e-4, 1.0, log=True)
SAMPLED_TIMES = jb.Range(0.02, 0.4, points=5, log=True)
SAMPLED_STEPS = 8


def mean_keys(
    s: Array, p: Array, w: Array | np.ndarray, tau: Array, steps: int = 20, nodes: int = 3
) -> Array:
    """Keys trained on the expected gradient, which has no sampling noise to hide a remainder."""
    return mechanisms.train_keys_on_mean_loss(
        jnp.asarray(p), jnp.asarray(w), noise=tau, learning_rate=s / steps, steps=steps, nodes=nodes
    )


def sampled_keys(key: Array, s: Array, tau: Array, steps: int = SAMPLED_STEPS) -> Array:
    """Keys from one run of SGD, with FREQUENCIES and orthonormal embeddings."""
    return mechanisms.train_keys(
        key,
        jnp.asarray(FREQUENCIES),
        jnp.asarray(ORTHONORMAL),
        noise=tau,
        learning_rate=s / steps,
        steps=steps,
    )


def neutral_query(first: Array | int, second: Array | int) -> Array:
    return jnp.eye(TOKENS)[first] + jnp.eye(TOKENS)[second]


def remainder_constant(tau: Array) -> Array:
    """C in a remainder of C·s², for orthonormal embeddings. It is derived in popularity.drift."""
    return (1 / TOKENS + tau**2) ** 1.5 / 8**0.5
