"""The mass on the K newest tokens, under a linear bias.

Hypotheses: content scores s = 0, b(d) = −d, and 0 < K < n.

Derivation: p_d is proportional to e^(−αd), so M is the ratio of two geometric sums, of K and of n
terms. At α = 0 attention is uniform.
"""

import jaxbias as jb
from jaxbias import mechanisms, theory
from proofs_numeric.position import ALPHA, linear_weights
from proofs_numeric.sources import after_proposition

recent_mass = jb.Claim(
    id="position.recent-mass",
    statement="The K newest of n tokens get the mass (1 − e^(−αK)) / (1 − e^(−αn)), and K/n at α = 0.",
    over={"alpha": ALPHA, "K": jb.Integers(1, 255, points=32, log=True), "n": jb.Choice(2, 32, 256)},
    assume=lambda K, n: (K > 0) & (n > K),
    observed=lambda alpha, K, n: mechanisms.recent_mass(linear_weights(alpha, n), K),
    relation=jb.equals(lambda alpha, K, n: theory.recent_mass(alpha, K, n)),
    notes=after_proposition(1, __doc__),
)
