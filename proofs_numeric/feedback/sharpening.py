"""An agent that favours its top choices concentrates the data, with no sampling noise at all.

This is a conjecture, from random trials. We have no derivation.

Hypotheses: unlimited data, p_0 = p*, and p_r = (1 − a)p* + a·normalise(p_(r−1)^(1/T)) with T < 1.

Why it is plausible: a power above 1 keeps the items' order and moves mass up it, and mixing with p*, which
has the same order, keeps that direction.
"""

import jaxbias as jb
from jaxbias import mechanisms
from proofs_numeric.feedback import SHARE
from proofs_numeric.sources import after_proposition

sharpening = jb.Claim(
    id="feedback.sharpening",
    statement="Conjecture: under an agent at temperature T < 1, ‖p_r‖² never falls.",
    over={
        "share": SHARE,
        "temperature": jb.Range(0.05, 0.99, points=8),
        "items": jb.Choice(3, 20),
        "organic": jb.Simplex("items", points=32),
    },
    assume=lambda temperature: (temperature > 0) & (temperature < 1),
    observed=lambda organic, share, temperature: mechanisms.hhi(
        mechanisms.retrain_sharpened(organic, share=share, temperature=temperature, rounds=16)
    ),
    relation=jb.increasing(axis=0),
    notes=after_proposition(4, __doc__),
)
