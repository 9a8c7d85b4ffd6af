"""Retraining on everything so far.

Hypotheses: the pool starts with N organic events, and round r adds n from p_(r−1), so it then holds
m_r = N + rn.

Derivation: p_r moves from p_(r−1) by n/m_r times the sampling error of n draws. That error has mean 0 and
mean square (1 − S_(r−1))/n, so S_r = S_(r−1) + (1 − S_(r−1))·n/m_r². The start is S_0 = S* + (1 − S*)/N.
"""

import jax.numpy as jnp
from jax import Array

import jaxbias as jb
from jaxbias import mechanisms, theory
from proofs_numeric import feedback as setting
from proofs_numeric.sources import after_proposition

NOTES = after_proposition(4, __doc__)


def simulated(N: Array, n: Array, key: Array) -> Array:
    models = mechanisms.retrain_accumulated(
        key,
        jnp.asarray(setting.SAMPLED_ORGANIC),
        events=N,
        synthetic=n,
        rounds=setting.SAMPLED_ROUNDS,
        max_events=setting.MAX_SAMPLED_EVENTS,
    )
    return mechanisms.hhi(models)


accumulated = jb.Claim(
    id="feedback.accumulated",
    statement="With nothing dropped, 1 − S_r = (1 − S_(r−1))(1 − n/m_r²).",
    over={"r": setting.ROUND, "n": jb.Integers(0, 3), "N": jb.Integers(1, 3), "organic": setting.ORGANIC},
    assume=lambda N, n, r: setting.enumerable(N, n, r=r) & (jnp.maximum(N, n) <= 3),
    observed=lambda organic, N, n, r: setting.exact_path("accumulated", organic, N, n, max_events=3)[r],
    relation=jb.equals(lambda organic, N, n, r: theory.accumulated_concentration(organic @ organic, N, n, r)),
    notes=NOTES,
)

sampled = jb.Claim(
    id="feedback.accumulated.sampled",
    statement="Simulated runs have the same mean at each round, with more events than can be enumerated.",
    over={"n": jb.Integers(0, setting.MAX_SAMPLED_EVENTS, points=5), "N": setting.SAMPLED_EVENTS},
    observed=simulated,
    bounds=(0.0, 1.0),
    relation=jb.equals(
        lambda N, n: theory.accumulated_concentration(
            setting.SAMPLED_CONCENTRATION, N, n, jnp.arange(setting.SAMPLED_ROUNDS + 1)
        )
    ),
    notes=NOTES,
)
