"""JAX's random bits, from a hash that is written out. On a CPU its own is a loop that goes through memory."""

from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jax.extend.random import threefry_prng_impl

from jaxbias.engine.meaning.equations import bind
from jaxbias.engine.meaning.interpreter import Staged

GENERATOR = "threefry2x32"
# Threefry-2x32 with 20 rounds, from Salmon and others, "Parallel random numbers: as easy as 1, 2, 3" (2011).
ROTATIONS = (13, 15, 26, 6), (17, 29, 16, 24)
KEY_PARITY = np.uint32(0x1BD11BDA)


def hashes(equation: Any) -> bool:
    uses_keys = equation.primitive.name in ("random_bits", "random_fold_in", "random_split")
    return uses_keys and equation.invars[0].aval.dtype == jax.random.key_dtype(GENERATOR)


@partial(jax.jit, static_argnames=["name", "bit_width", "shape"])
def hashed(name: str, keys: Array, *numbers: Array, bit_width: int = 0, shape: tuple[int, ...] = ()) -> Array:
    """The result of a primitive that `hashes`. JAX still says what is hashed, and how the bits are laid out."""
    own: Any = {
        "random_bits": lambda key: threefry_prng_impl.random_bits(key, bit_width, shape),
        "random_split": lambda key: threefry_prng_impl.split(key, shape),
        "random_fold_in": threefry_prng_impl.fold_in,
    }[name]
    batch = jnp.broadcast_shapes(keys.shape, *map(jnp.shape, numbers))
    for _ in batch:
        own = jax.vmap(own)
    inputs = [jnp.broadcast_to(jax.random.key_data(keys), (*batch, 2))]
    inputs += [jnp.broadcast_to(number, batch) for number in numbers]
    (result,) = _WithOurHash().run(jax.make_jaxpr(own)(*inputs), *inputs)
    return result if name == "random_bits" else jax.random.wrap_key_data(result, impl=GENERATOR)


class _WithOurHash(Staged):
    def apply(self, equation: Any, inputs: list[Any]) -> list[Any]:
        if equation.primitive.name != GENERATOR:
            return bind(equation, inputs)
        # Or XLA would hash again inside everything that reads the result.
        return lax.optimization_barrier(_hash(*jnp.broadcast_arrays(*inputs)))


@jax.jit
def _hash(key: Array, other_key: Array, left: Array, right: Array) -> list[Array]:
    keys = key, other_key, key ^ other_key ^ KEY_PARITY
    left, right = left + key, right + other_key
    for turn in range(1, 6):
        for by in ROTATIONS[(turn - 1) % 2]:
            left += right
            right = left ^ (right << np.uint32(by) | right >> np.uint32(32 - by))
        left, right = left + keys[turn % 3], right + keys[(turn + 1) % 3] + np.uint32(turn)
    return [left, right]
