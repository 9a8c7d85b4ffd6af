"""Depth favours the first tokens only if the kernels are monotone.

Hypotheses: those of rollout.primacy, without monotone kernels. Three tokens and two layers are enough.

Why it fails: let token 3 attend to token 1 in the first layer, while token 2 attends to itself. A second
layer that sends token 3 to token 2 then takes mass away from token 1.
"""

import jaxbias as jb
from jaxbias import mechanisms
from proofs_numeric.rollout import any_kernels, masses_by_depth
from proofs_numeric.sources import through_depth

any_kernel = jb.Claim(
    id="rollout.any-kernel",
    statement="One more layer on top never lowers F(k), for any causal kernels.",
    over={"logits": jb.Box(-4.0, 4.0, (2, 3, 3)), "mixing": jb.Box(0.0, 1.0, 2, points=8)},
    observed=lambda logits, mixing: masses_by_depth(any_kernels(logits, mechanisms.causal_mask(3)), mixing),
    relation=jb.increasing(axis=0),
    expect="refuted",
    notes=through_depth("Proposition 4.2", __doc__, beyond=True),
)
