"""Gauss–Hermite quadrature: Gaussian expectations with no sampling noise."""

import jax.numpy as jnp
import numpy as np
from jax import Array
from jaxtyping import Float
from scipy.special import roots_hermitenorm

MAX_NODES = 2**22


def normal_quadrature(nodes: int, dimensions: int) -> tuple[Float[Array, "node dim"], Float[Array, " node"]]:
    """Points and log weights of the product rule for a standard normal vector.

    It is exact for polynomials of degree below 2 · `nodes` in each component. Weights come as
    logarithms because the outer ones underflow float32 where a growing integrand still needs them.
    """
    if nodes**dimensions > MAX_NODES:
        raise ValueError(
            f"{nodes} nodes in each of {dimensions} dimensions is past the limit of {MAX_NODES:,} in all: "
            "use fewer nodes or fewer sources of noise"
        )
    points, weights = roots_hermitenorm(nodes)
    points, weights = points[weights > 0], weights[weights > 0]
    index = np.indices((len(points),) * dimensions).reshape(dimensions, -1).T
    return jnp.asarray(points[index]), jnp.asarray(np.log(weights / weights.sum())[index].sum(axis=1))
