"""Latent drivers. The logits are Gaussian, and Z_j − Z_k has mean `gap` and deviation `sigma`."""

import jax.numpy as jnp
from jax import Array

import jaxbias as jb

SIGMA = jb.Range(0.0, 8.0, points=33)


def three_tokens(gap: Array, sigma: Array, correlation: Array | float) -> tuple[Array, Array]:
    """The mean and noise factor of three logits. j and k come first; k is half as noisy as j."""
    shape = jnp.array([[1.0, 0.0], [correlation / 2, jnp.sqrt(1 - correlation**2) / 2], [-0.3, 0.6]])
    return jnp.array([gap, 0.0, 0.5]), sigma * shape / jnp.linalg.norm(shape[0] - shape[1])
