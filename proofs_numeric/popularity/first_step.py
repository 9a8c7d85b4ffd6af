"""The first step of SGD already favours frequent tokens.

Hypotheses: keys start at 0; any frequencies, embeddings and noise.

Derivation: the gradient of −log M_X(q) in k_h is (M_h − [X = h])·q/√d, and M = p while the keys are 0. So
the step is η([X = h] − p_h)·q/√d, whose mean is η(p_h w_h − p_h w̄)/√d.
"""

from math import inf

import jaxbias as jb
from jaxbias import mechanisms, theory
from proofs_numeric.popularity import FREQUENCIES, ORTHONORMAL, TOKENS, mean_keys, sampled_keys
from proofs_numeric.sources import after_proposition

NOTES = after_proposition(2, __doc__)

first_step = jb.Claim(
    id="popularity.first-step",
    statement="After one step, E k_h = η p_h (w_h − w̄)/√d exactly.",
    over={
        "eta": jb.Range(0.0, 2.0, points=9),
        "tau": jb.Range(0.0, 2.0, points=5),
        "p": jb.Simplex(TOKENS, points=16),
        "w": jb.Box(-1.0, 1.0, (TOKENS, 3), points=8),
    },
    observed=lambda eta, p, w, tau: mean_keys(eta, p, w, tau, steps=1),
    relation=jb.equals(lambda eta, p, w: theory.key_drift(eta, p, w)),
    notes=NOTES,
)

sampled = jb.Claim(
    id="popularity.first-step.sampled",
    statement="One sampled step has the same mean.",
    over={"eta": jb.Range(0.25, 1.0, points=4), "tau": jb.Range(0.0, 1.0, points=3)},
    observed=lambda eta, tau, key: sampled_keys(key, eta, tau, steps=1),
    relation=jb.equals(lambda eta: theory.key_drift(eta, FREQUENCIES, ORTHONORMAL)),
    notes=NOTES,
)

exact = jb.Claim(
    id="popularity.first-step.exact",
    statement="Over its own draws, a real first step of SGD has E k_h = η p_h (w_h − w̄)/√d, for every η, τ, p > 0 "
    "and w. There are 3 tokens, and d = 2.",
    over={
        "eta": jb.Range(0.0, inf, points=3),
        "tau": jb.Range(0.0, inf, points=3),
        "p": jb.Simplex(3, points=2),
        "w": jb.Box(-inf, inf, (3, 2), points=2),
    },
    assume=lambda p: p > 0,
    observed=lambda eta, tau, p, w, key: mechanisms.train_keys(
        key, p, w, noise=tau, learning_rate=eta, steps=1
    ),
    relation=jb.equals(lambda eta, p, w: theory.key_drift(eta, p, w)),
    notes=NOTES,
)
