"""The α that puts a chosen share of attention on the last K events, and the stability that it costs.

It prints:
    home feed: α = 0.056 puts 20% on the last 4 events, and the output is as noisy as a mean of 35.9 events
    search: α = 0.402 puts 80% on the last 4 events, and the output is as noisy as a mean of 5.0 events
"""

import jaxbias as jb

HISTORY, RECENT = 256, 4
at = {"n": HISTORY, "K": RECENT}

for surface, share in {"home feed": 0.2, "search": 0.8}.items():
    alpha = jb.solve("position.recent-mass", "alpha", share, at=at).solution["alpha"]
    variance = jb.theory.instability(alpha, HISTORY)
    print(
        f"{surface}: α = {alpha:.3f} puts {share:.0%} on the last {RECENT} events, and the output "
        f"is as noisy as a mean of {1 / variance:.1f} events"
    )
