"""The platform's amplification multiplies each user's own habits.

Hypotheses: any trained keys and any query. In one user's history, tokens h and g fill the shares u_h and
u_g, both above 0.

Derivation: every occurrence of h has the logit q·k_h/√d, so its mass is proportional to
u_h·exp(q·k_h/√d). The normaliser cancels in the ratio. Here the mass comes from attention over a
written-out history, with keys from a run of SGD.
"""

import jax.numpy as jnp
from jax import Array

import jaxbias as jb
from jaxbias import mechanisms, theory
from proofs_numeric.popularity import TOKENS, sampled_keys
from proofs_numeric.sources import after_proposition

HISTORY = 24
STEPS = 40


def trained_keys(run: Array, s: Array) -> Array:
    return sampled_keys(run, s, jnp.asarray(0.5), steps=STEPS)


def mass_ratio(count_h: Array, count_g: Array, s: Array, query: Array, run: Array) -> Array:
    """Tokens 0 and 2 are h and g. Token 1 fills the rest of the history."""
    slot = jnp.arange(HISTORY)
    history = jnp.select([slot < count_h, slot < count_h + count_g], [0, 2], 1)
    weights = mechanisms.attention_weights(query[None, :], trained_keys(run, s)[history])[0]
    return jnp.sum(weights, where=history == 0) / jnp.sum(weights, where=history == 2)


def predicted_ratio(count_h: Array, count_g: Array, s: Array, query: Array, run: Array) -> Array:
    keys = trained_keys(run, s)
    return theory.exposure_ratio(count_h.astype(float) / count_g, query, keys[0] - keys[2])


echo_chamber = jb.Claim(
    id="popularity.echo-chamber",
    statement="In one user's history, M_h/M_g = (u_h/u_g)·exp(q·(k_h − k_g)/√d) exactly.",
    over={
        "count_h": jb.Integers(1, HISTORY - 1, points=12),
        "count_g": jb.Integers(1, HISTORY - 1, points=6),
        "s": jb.Range(0.0, 40.0, points=3),
        "query": jb.Box(-2.0, 2.0, TOKENS, points=4),
        "run": jb.Seeds(4),
    },
    assume=lambda count_h, count_g: (jnp.minimum(count_h, count_g) > 0) & (count_h + count_g <= HISTORY),
    observed=mass_ratio,
    relation=jb.equals(predicted_ratio),
    notes=after_proposition(2, __doc__),
)
