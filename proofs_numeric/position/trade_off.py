"""Responsiveness is bought with instability.

Hypotheses: s = 0, b(d) = −d and α ≥ 0. The output is y = Σ p_d x_d.

Derivation: y is linear in x. Shifting the K newest x by 1 moves it by their mass M, and independent unit
noise gives it the variance Σp². That is a geometric sum in e^(−2α) over the square of one in e^(−α),
which reduces to tanh(α/2)/tanh(nα/2). M rises by position.monotone, and Σp² rises because
x/sinh(x) falls.
"""

import jax
import jax.numpy as jnp
from jax import Array

import jaxbias as jb
from jaxbias import mechanisms, theory
from proofs_numeric.position import ALPHA, LENGTH, RECENT
from proofs_numeric.sources import after_proposition

NOTES = after_proposition(1, __doc__)
LENGTHS = jb.Choice(2, 32, 256)


def output(alpha: Array, x: Array) -> Array:
    """A real attention head, whose zero query leaves only the bias."""
    bias = alpha * mechanisms.linear_bias(jnp.arange(len(x)))
    return mechanisms.attention(jnp.zeros((1, 1)), jnp.zeros((len(x), 1)), x[:, None], bias=bias[None, :])[
        0, 0
    ]


def response(alpha: Array, K: Array, x: Array) -> Array:
    return output(alpha, x + (jnp.arange(len(x)) < K)) - output(alpha, x)


def variance(alpha: Array, n: int) -> Array:
    """Exact for a linear map: the squared norm of its gradient."""
    return jnp.sum(jax.grad(output, argnums=1)(alpha, jnp.zeros(n)) ** 2)


SHIFTS = {"alpha": ALPHA, "K": RECENT, "x": jb.Box(-1.0, 1.0, LENGTH, points=4)}

responsiveness = jb.Claim(
    id="position.trade-off.responsiveness",
    statement="When the K newest values shift by 1, the output moves by the recent mass M.",
    over=SHIFTS,
    observed=response,
    relation=jb.equals(lambda alpha, K: theory.recent_mass(alpha, K, LENGTH)),
    notes=NOTES,
)

responsiveness_rises = jb.Claim(
    id="position.trade-off.responsiveness-rises",
    statement="Responsiveness rises with α.",
    over=SHIFTS,
    observed=response,
    relation=jb.increasing("alpha"),
    notes=NOTES,
)

instability = jb.Claim(
    id="position.trade-off.instability",
    statement="Under unit noise, the output's variance is tanh(α/2)/tanh(nα/2), and 1/n at α = 0.",
    over={"alpha": ALPHA, "n": LENGTHS},
    observed=variance,
    relation=jb.equals(lambda alpha, n: theory.instability(alpha, n)),
    notes=NOTES,
)

instability_sampled = jb.Claim(
    id="position.trade-off.instability-sampled",
    statement="Sampled noise gives the same variance.",
    over={"alpha": jb.Range(0.0, 8.0), "n": jb.Choice(8)},
    observed=lambda alpha, n, key: output(alpha, jax.random.normal(key, (n,))) ** 2,
    relation=jb.equals(lambda alpha, n: theory.instability(alpha, n)),
    notes=NOTES,
)

instability_rises = jb.Claim(
    id="position.trade-off.instability-rises",
    statement="Instability rises with α.",
    over={"alpha": ALPHA, "n": LENGTHS},
    observed=variance,
    relation=jb.increasing("alpha"),
    notes=NOTES,
)
