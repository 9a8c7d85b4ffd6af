"""Retraining on new events alone, a share of which the model makes.

Hypotheses: each round draws N events from (1 − a)p* + a·p_(r−1), and p_0 = p*.

Derivation: every p_r has the mean p*, so the source of round r has the mean square
(1 − a²)S* + a²S_(r−1). A fit to N draws turns a concentration S into 1/N + (1 − 1/N)S. So S_r is linear in
S_(r−1), with the ratio ρ = (1 − 1/N)a² and the fixed point S∞ = (1/N + (1 − 1/N)(1 − a²)S*)/(1 − ρ). At a = 1
that is 1: total collapse, as in Seddik et al., arXiv 2404.05090.
"""

from math import inf

import jax
import jax.numpy as jnp
from jax import Array

import jaxbias as jb
from jaxbias import mechanisms, theory
from proofs_numeric import feedback as setting
from proofs_numeric.sources import after_proposition

NOTES = after_proposition(4, __doc__)


def simulated_models(
    N: Array, share: Array | float, key: Array, rounds: int = setting.SAMPLED_ROUNDS
) -> Array:
    return mechanisms.retrain_fresh(
        key,
        jnp.asarray(setting.SAMPLED_ORGANIC),
        events=N,
        share=share,
        rounds=rounds,
        max_events=setting.MAX_SAMPLED_EVENTS,
    )


def refitted(key: Array, organic: Array, model: Array, share: Array, N: int) -> Array:
    """One round, with each event drawn by itself."""
    events = jax.random.choice(key, len(organic), (N,), p=(1 - share) * organic + share * model)
    return jax.nn.one_hot(events, len(organic)).mean(axis=0)


def after_rounds(key: Array, organic: Array, share: Array, N: int, r: Array) -> Array:
    def one_round(_: Array, state: tuple[Array, Array]) -> tuple[Array, Array]:
        key, own = jax.random.split(state[0])
        return key, refitted(own, organic, state[1], share, N)

    return jax.lax.fori_loop(0, r, one_round, (key, organic))[1]


def after_one_round(organic: Array, model: Array, share: Array, N: int) -> Array:
    source = (1 - share) * organic + share * model
    return theory.sampled_concentration(source @ source, N)


fresh = jb.Claim(
    id="feedback.fresh",
    statement="With fresh events each round, S_r = S∞ − (S∞ − S*)ρ^r.",
    over={"r": setting.ROUND, "share": setting.SHARE, "N": setting.EVENTS, "organic": setting.ORGANIC},
    assume=lambda N, r: setting.enumerable(N, r=r),
    observed=lambda organic, N, share, r: setting.exact_path("fresh", organic, N, share)[r],
    relation=jb.equals(
        lambda organic, N, share, r: theory.fresh_concentration(organic @ organic, N, share, r)
    ),
    notes=NOTES,
)

sampled = jb.Claim(
    id="feedback.fresh.sampled",
    statement="Simulated runs have the same mean at each round, with more events than can be enumerated.",
    over={"share": jb.Range(0.0, 1.0, points=5), "N": setting.SAMPLED_EVENTS},
    observed=lambda N, share, key: mechanisms.hhi(simulated_models(N, share, key)),
    bounds=(0.0, 1.0),
    relation=jb.equals(
        lambda N, share: theory.fresh_concentration(
            setting.SAMPLED_CONCENTRATION, N, share, jnp.arange(setting.SAMPLED_ROUNDS + 1)
        )
    ),
    notes=NOTES,
)

one_round = jb.Claim(
    id="feedback.fresh.one-round",
    statement="A round drawn from q = (1 − a)p* + a·p has E‖p′‖² = 1/N + (1 − 1/N)‖q‖², for any p*, p and a. There "
    "are 3 items, and N is 2 or 3.",
    over={
        "share": jb.Range(0.0, 1.0, points=3),
        "N": jb.Choice(2, 3),
        "organic": jb.Simplex(3, points=2),
        "model": jb.Simplex(3, points=2),
    },
    observed=lambda organic, model, share, N, key: mechanisms.hhi(refitted(key, organic, model, share, N)),
    bounds=(0.0, 1.0),
    relation=jb.equals(after_one_round),
    notes=NOTES,
)

every_round = jb.Claim(
    id="feedback.fresh.every-round",
    statement="Drawn round after round, S_r = S∞ − (S∞ − S*)ρ^r for every r, any p* and any a. There are 3 items, "
    "and N is 2 or 3.",
    over={
        "r": jb.Integers(0, inf, points=7),
        "share": jb.Range(0.0, 1.0, points=3),
        "N": jb.Choice(2, 3),
        "organic": jb.Simplex(3, points=2),
    },
    observed=lambda organic, share, N, r, key: mechanisms.hhi(after_rounds(key, organic, share, N, r)),
    bounds=(0.0, 1.0),
    relation=jb.equals(
        lambda organic, N, share, r: theory.fresh_concentration(organic @ organic, jnp.array(N), share, r)
    ),
    notes=NOTES,
)
