"""The noise level past which the wrong item wins one time in ten, and a person should review.

It prints:
    with a lead of 0.5, review once σ passes 0.39
    with a lead of 2.0, review once σ passes 1.56
"""

import jax.numpy as jnp

import jaxbias as jb


def runner_up_wins(sigma, gap, key):
    logits = jb.mechanisms.noisy_logits(key, jnp.array([gap, 0.0]), sigma / 2**0.5 * jnp.eye(2))
    return jb.mechanisms.log_odds(logits, 1, 0) > 0


upsets = jb.Claim(
    id="recipe.upsets",
    statement="The runner-up wins more often as the logits get noisier.",
    over={"sigma": jb.Range(0.1, 4.0), "gap": jb.Range(0.25, 2.0)},
    observed=runner_up_wins,
    relation=jb.increasing("sigma"),
    bounds=(0, 1),
)

if __name__ == "__main__":
    for gap in (0.5, 2.0):
        sigma = jb.solve(upsets, "sigma", 0.1, at={"gap": gap}).solution["sigma"]
        print(f"with a lead of {gap}, review once σ passes {sigma:.2f}")
