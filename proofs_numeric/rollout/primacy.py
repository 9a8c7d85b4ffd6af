"""Depth moves influence towards the first tokens.

Hypotheses: monotone kernels, under a causal or sliding mask.

Derivation: a product of monotone kernels is monotone, so no row of P has less mass on positions 1 to k
than the last. A further layer makes the last row an average of P's rows.
"""

import jaxbias as jb
from jaxbias import mechanisms
from proofs_numeric.rollout import LOGITS, MIXING, TOKENS, WINDOW, masses_by_depth, monotone_kernels
from proofs_numeric.sources import through_depth

primacy = jb.Claim(
    id="rollout.primacy",
    statement="With monotone kernels, one more layer on top never lowers F(k).",
    over={"window": WINDOW, "logits": LOGITS, "mixing": MIXING},
    observed=lambda logits, window, mixing: masses_by_depth(
        monotone_kernels(logits, mechanisms.window_mask(TOKENS, window)), mixing
    ),
    relation=jb.increasing(axis=0),
    notes=through_depth("Proposition 4.2", __doc__),
)
