"""Claims as a user wrote them for the first release, whose run folder is beside this file."""

import jax
import jax.numpy as jnp

import jaxbias as jb

X = jb.Range(0.0, 2.0, points=5)

CLAIMS = [
    jb.Claim(
        "true", "", {"x": X}, lambda x: jnp.sin(x), jb.at_most(lambda x: x, atol=1e-12), notes="A note."
    ),
    jb.Claim(
        "vectors",
        "",
        {"n": jb.Choice(2, 3), "p": jb.Simplex("n", points=4), "v": jb.Box(-1.0, 1.0, "n", points=2)},
        lambda p, v: p @ v,
        jb.at_least(0.0),
        expect="refuted",
    ),
    jb.Claim(
        "line",
        "",
        {"k": jb.Integers(1, 6), "f": jb.Choice(jnp.exp, lambda x: -x, lambda x: x), "x": X},
        lambda f, k, x: f(k * x),
        jb.increasing("k"),
        assume=lambda x: x > 0,
        expect="refuted",
    ),
    jb.Claim(
        "runs",
        "",
        {"run": jb.Seeds(4)},
        lambda run: jax.random.uniform(run),
        jb.at_most(0.2),
        expect="refuted",
    ),
    jb.Claim(
        "random",
        "",
        {"x": X},
        lambda x, key: jax.random.uniform(key) < x / 2,
        jb.equals(lambda x: x / 3),
        bounds=(0, 1),
        expect="refuted",
    ),
    jb.Claim(
        "order",
        "",
        {"h": jb.Range(1e-4, 0.1, points=7, log=True)},
        lambda h: jnp.sin(h),
        jb.approximates(lambda h: h, small="h", order=4),
        expect="refuted",
    ),
]
