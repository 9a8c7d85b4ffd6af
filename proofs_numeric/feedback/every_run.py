"""Concentration rises on average, and not in each run.

Hypotheses: the fresh regime, one run at a time.

Why it fails: each fit is a random sample. It is as free to be flatter than the last as sharper, and
only the mean square gains.
"""

import jaxbias as jb
from jaxbias import mechanisms
from proofs_numeric.feedback import MAX_SAMPLED_EVENTS
from proofs_numeric.feedback.fresh import simulated_models
from proofs_numeric.sources import beyond_proposition

every_run = jb.Claim(
    id="feedback.every-run",
    statement="‖p_r‖² rises in every single run.",
    over={
        "share": jb.Range(0.0, 1.0, points=5),
        "N": jb.Integers(8, MAX_SAMPLED_EVENTS, points=3),
        "run": jb.Seeds(8),
    },
    observed=lambda N, share, run: mechanisms.hhi(simulated_models(N, share, run, rounds=10)),
    relation=jb.increasing(axis=0),
    expect="refuted",
    notes=beyond_proposition(4, __doc__),
)
