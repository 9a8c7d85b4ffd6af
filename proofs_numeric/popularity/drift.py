"""Early in training, each key drifts towards its token's queries, at a speed set by its frequency.

Hypotheses: keys start at 0, and s = ηN is small.

Derivation: N steps add N first steps (popularity.first-step), apart from the change in the gradient on
the way. With m = E‖q‖²/d, the mean gradient changes by at most m/2 for each unit that the keys move, and
they move at most √(2m) in a unit of time. Integrating, the remainder is at most m^(3/2)·s²/√8.

Sampling noise would hide a remainder this small, so its order is established on the expected gradient.
Sampled SGD is then held within the bound, where m = 1/d + τ² for orthonormal embeddings. That bound is loose:
the error is about a quarter of it at most, so half the constant would pass too.
"""

import jaxbias as jb
from jaxbias import theory
from proofs_numeric.popularity import (
    FREQUENCIES,
    ORTHONORMAL,
    SAMPLED_TIMES,
    TOKENS,
    mean_keys,
    remainder_constant,
    sampled_keys,
)
from proofs_numeric.sources import after_proposition

NOTES = after_proposition(2, __doc__)

drift = jb.Claim(
    id="popularity.drift",
    statement="E k_h = s p_h (w_h − w̄)/√d + O(s²).",
    over={
        "s": jb.Range(1e-6, 1.0, points=25, log=True),
        "tau": jb.Range(0.0, 1.0, points=3),
        "p": jb.Simplex(TOKENS, points=8),
        "w": jb.Box(-1.0, 1.0, (TOKENS, 2), points=4),
    },
    observed=lambda s, p, w, tau: mean_keys(s, p, w, tau),
    relation=jb.approximates(lambda s, p, w: theory.key_drift(s, p, w), small="s", order=2),
    notes=NOTES,
)

sampled = jb.Claim(
    id="popularity.drift.sampled",
    statement="The mean keys of sampled SGD are within the remainder of that formula.",
    over={"s": SAMPLED_TIMES, "tau": jb.Range(0.0, 0.5, points=2)},
    observed=lambda s, tau, key: sampled_keys(key, s, tau),
    relation=jb.approximates(
        lambda s: theory.key_drift(s, FREQUENCIES, ORTHONORMAL),
        small="s",
        order=2,
        constant=remainder_constant,
    ),
    notes=NOTES,
)
