"""The gradient of the rollout's middle mass, in every layer's λ and every head's slope."""

from collections.abc import Callable
from functools import partial

import jax
import numpy as np
from jax import Array

from jaxbias import mechanisms
from jaxbias.bench.workload import Workload, numerically

LAYERS = 24
HEADS = 16
LENGTH = 512


def build(seed: int, dtype: np.dtype, scale: float) -> Workload:
    length = max(round(LENGTH * scale**0.5), 8)
    mixing = np.random.default_rng(seed).uniform(0.01, 0.2, LAYERS).astype(dtype)
    slopes = np.tile(mechanisms.alibi_slopes(HEADS), (LAYERS, 1)).astype(dtype)
    dense = jax.jit(_gradient(partial(_dense_profile, length)))
    return Workload(
        description=f"The gradient for {LAYERS} layers of {HEADS} heads over {length:,} tokens",
        size=length,
        function=_gradient(partial(mechanisms.alibi_profile, length)),
        arguments=(mixing, slopes),
        baselines={"dense JAX": lambda: jax.block_until_ready(dense(mixing, slopes))},
        compare=numerically,
    )


def _gradient(profile: Callable[[Array, Array], Array]) -> Callable[..., tuple[Array, Array]]:
    def middle(mixing: Array, slopes: Array) -> Array:
        row = profile(mixing, slopes)
        return row[len(row) // 4 : -len(row) // 4].sum()

    return jax.grad(middle, argnums=(0, 1))


def _dense_profile(length: int, mixing: Array, slopes: Array) -> Array:
    kernel = jax.checkpoint(partial(mechanisms.alibi_kernel, mechanisms.causal_mask(length)))
    return mechanisms.rollout_row(jax.lax.map(kernel, slopes), mixing)
