"""RoPE is not a bias that decays.

Hypotheses: one query and one key, the key repeated at every distance d and rotated by RoPE.

Why it fails: the logit is a sum of cosines of d, one for each pair of components, with phases set by the
query and the key. A sum of cosines oscillates.
"""

import jax.numpy as jnp
from jax import Array

import jaxbias as jb
from jaxbias import mechanisms
from proofs_numeric.sources import beyond_proposition


def attention_by_distance(query: Array, content: Array, n: int) -> Array:
    positions = jnp.arange(n)[::-1]
    keys = mechanisms.rope(jnp.tile(content, (n, 1)), positions)
    return mechanisms.attention_weights(mechanisms.rope(query[None, :], positions[:1]), keys)[0]


rope_decay = jb.Claim(
    id="position.rope-decay",
    statement="With RoPE and any fixed query and key, attention never rises with distance.",
    over={
        "query": jb.Box(-2.0, 2.0, 8, points=16),
        "content": jb.Box(-2.0, 2.0, 8, points=16),
        "n": jb.Choice(2, 32),
    },
    observed=attention_by_distance,
    relation=jb.decreasing(axis=0),
    expect="refuted",
    notes=beyond_proposition(1, __doc__),
)
