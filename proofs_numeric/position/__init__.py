"""Position bias. A query attends to n tokens with p = softmax(s + α·b(d)), where d = 0 is the newest."""

import jax.numpy as jnp
from jax import Array

import jaxbias as jb
from jaxbias import mechanisms

LENGTH = 32
ALPHA = jb.Range(0.0, 8.0, points=33)
RECENT = jb.Integers(1, LENGTH - 1)
ENCODINGS = jb.Choice("linear", "log", "t5", "table")


def bias_by_distance(encoding: str, table: Array) -> Array:
    """b(d) over the history. T5 reads its 16 buckets from the start of the table."""
    distance = jnp.arange(LENGTH)
    return {
        "linear": lambda: mechanisms.linear_bias(distance),
        "log": lambda: mechanisms.log_bias(distance),
        "t5": lambda: mechanisms.t5_bias(distance, table[:16], max_distance=LENGTH),
        "table": lambda: mechanisms.table_bias(distance, table),
    }[encoding]()


def linear_weights(alpha: Array, n: int) -> Array:
    """Attention with no content scores, under b = −d."""
    return mechanisms.history_weights(0.0, mechanisms.linear_bias(jnp.arange(n)), alpha)
