"""The mixing schedule and slopes that flatten the middle trough at one length, for the same total mixing.

It prints:
    before: the trough is 83% deep, and the middle tenth has 7.0%
    after: the trough is 8% deep, and the middle tenth has 10.5%
"""

import jax
import jax.numpy as jnp
import optax

import jaxbias as jb

LENGTH, LAYERS, HEADS, TOTAL_MIXING = 256, 12, 8, 3.0


def rollout(knobs):
    logits, log_slopes = knobs
    mixing = optax.projections.projection_simplex(logits, TOTAL_MIXING)
    return jb.rollout(length=LENGTH, mixing=jnp.minimum(mixing, 1.0), slopes=jnp.exp(log_slopes))


def unevenness(knobs):
    """The trough's depth alone could be met by emptying an end. This is least when every position counts."""
    return -jnp.mean(jnp.log(LENGTH * rollout(knobs).profile))


optimiser = optax.adam(0.03)


@jax.jit
def step(knobs, state):
    updates, state = optimiser.update(jax.grad(unevenness)(knobs), state)
    return optax.apply_updates(knobs, updates), state


start = knobs = jnp.linspace(0.3, 0.2, LAYERS), jnp.log(jb.mechanisms.alibi_slopes(HEADS))
state = optimiser.init(knobs)
for _ in range(300):
    knobs, state = step(knobs, state)

for label, result in {"before": rollout(start), "after": rollout(knobs)}.items():
    middle = result.to_dict()["mass"]["middle_tenth"]
    print(f"{label}: the trough is {result.trough_depth:.0%} deep, and the middle tenth has {middle:.1%}")
print("λ:", *(f"{share:.2f}" for share in result.to_dict()["mixing"]))
print("slopes:", *(f"{slope:.3f}" for slope in jnp.exp(knobs[1])))
