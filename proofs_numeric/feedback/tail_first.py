"""The rarest items vanish first.

Hypotheses: the first round of the fresh regime, at any share.

Derivation: p_0 = p*, so the N events come from p* whatever the share. Each misses item i with chance
1 − p*_i, and an item with no event has weight 0 in the fit.
"""

import jax.numpy as jnp
from jax import Array

import jaxbias as jb
from jaxbias import mechanisms, theory
from proofs_numeric.feedback import EVENTS, MAX_EVENTS, MAX_SAMPLED_EVENTS, SAMPLED_ORGANIC, enumerable
from proofs_numeric.feedback.fresh import simulated_models
from proofs_numeric.sources import after_proposition

NOTES = after_proposition(4, __doc__)
OVER = {"N": EVENTS, "organic": jb.Simplex(4, points=16), "share": jb.Range(0.0, 1.0, points=3)}


def vanishing(organic: Array, N: Array, share: Array) -> Array:
    outcomes = mechanisms.enumerate_fresh(organic, events=N, share=share, rounds=1, max_events=MAX_EVENTS)
    return outcomes.expect(lambda model: (model == 0).astype(float))[1]


tail_first = jb.Claim(
    id="feedback.tail-first",
    statement="In the first fresh round, item i vanishes with probability (1 − p*_i)^N.",
    over=OVER,
    assume=lambda N: enumerable(N),
    observed=vanishing,
    relation=jb.equals(lambda organic, N: theory.vanishing_chance(organic, N)),
    notes=NOTES,
)

order = jb.Claim(
    id="feedback.tail-first.order",
    statement="Listed from the rarest item up, the chance of vanishing never rises.",
    over=OVER,
    assume=lambda N: enumerable(N),
    observed=lambda organic, N, share: vanishing(jnp.sort(organic), N, share),
    relation=jb.decreasing(axis=0),
    notes=NOTES,
)

sampled = jb.Claim(
    id="feedback.tail-first.sampled",
    statement="Simulated rounds lose each item as often.",
    over={"N": jb.Integers(1, MAX_SAMPLED_EVENTS, points=6, log=True)},
    observed=lambda N, key: simulated_models(N, 0.5, key, rounds=1)[1] == 0,
    bounds=(0.0, 1.0),
    relation=jb.equals(lambda N: theory.vanishing_chance(SAMPLED_ORGANIC, N)),
    notes=NOTES,
)
