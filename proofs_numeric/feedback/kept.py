"""Retraining on the organic events and the latest synthetic ones.

Hypotheses: N organic events are kept. Each round draws n synthetic events afresh from p_(r−1), so the
share is a = n/(N + n). p_0 fits the organic events alone.

Derivation: p_r = (1 − a)p_0 + a·f, where f holds the frequencies of n draws from p_(r−1). Given p_0, every
p_r has the mean p_0, and E‖f‖² = S_(r−1) + (1 − S_(r−1))/n. So
S_r = (1 − a²)S_0 + a²/n + a²(1 − 1/n)S_(r−1). The last coefficient is β = a((1 + 1/N)a − 1/N), and the
recurrence solves to the formula, with D = 1 + (1 + 1/N)a. It follows Seddik et al., arXiv 2404.05090.
"""

import jax.numpy as jnp
from jax import Array

import jaxbias as jb
from jaxbias import mechanisms, theory
from proofs_numeric import feedback as setting
from proofs_numeric.sources import after_proposition

NOTES = after_proposition(4, __doc__)


def simulated(N: Array, n: Array, key: Array) -> Array:
    models = mechanisms.retrain_kept(
        key,
        jnp.asarray(setting.SAMPLED_ORGANIC),
        events=N,
        synthetic=n,
        rounds=setting.SAMPLED_ROUNDS,
        max_events=setting.MAX_SAMPLED_EVENTS,
    )
    return mechanisms.hhi(models)


kept = jb.Claim(
    id="feedback.kept",
    statement="With the organic events kept, S_r = 1 − (1 − 1/N)(1 − S*)(1 + a + aβ^r/N)/D.",
    over={"r": setting.ROUND, "n": setting.SYNTHETIC, "N": setting.EVENTS, "organic": setting.ORGANIC},
    assume=lambda N, n, r: setting.enumerable(N, n, r=r),
    observed=lambda organic, N, n, r: setting.exact_path("kept", organic, N, n)[r],
    relation=jb.equals(
        lambda organic, N, n, r: theory.kept_concentration(organic @ organic, N, setting.share_of(n, N), r)
    ),
    notes=NOTES,
)

sampled = jb.Claim(
    id="feedback.kept.sampled",
    statement="Simulated runs have the same mean at each round, with more events than can be enumerated.",
    over={"n": jb.Integers(0, setting.MAX_SAMPLED_EVENTS, points=5), "N": setting.SAMPLED_EVENTS},
    observed=simulated,
    bounds=(0.0, 1.0),
    relation=jb.equals(
        lambda N, n: theory.kept_concentration(
            setting.SAMPLED_CONCENTRATION, N, setting.share_of(n, N), jnp.arange(setting.SAMPLED_ROUNDS + 1)
        )
    ),
    notes=NOTES,
)
