"""The most agent-made data that keeps long-run concentration within 10% of the organic level.

It prints:
    100 events a round: at most 53.8% may be agent-made
    1,000 events a round: at most 87.1% may be agent-made
    10,000 events a round: at most 98.4% may be agent-made
"""

import numpy as np

import jaxbias as jb

zipf = 1 / np.arange(1, 1001)
ORGANIC = float(np.sum((zipf / zipf.sum()) ** 2))

growth = jb.Claim(
    id="recipe.growth",
    statement="Long-run concentration, over what it is with no agent, rises with the agent's share.",
    over={"share": jb.Range(0.0, 1.0), "events": jb.Integers(100, 100_000, points=4, log=True)},
    # `jaxbias verify feedback.levels-off` holds this limit against real retraining.
    observed=lambda share, events: (
        jb.theory.fresh_limit(ORGANIC, events, share) / jb.theory.fresh_limit(ORGANIC, events, 0.0)
    ),
    relation=jb.increasing("share"),
)

if __name__ == "__main__":
    for events in (100, 1_000, 10_000):
        share = jb.solve(growth, "share", 1.1, at={"events": events}).solution["share"]
        print(f"{events:,} events a round: at most {share:.1%} may be agent-made")
