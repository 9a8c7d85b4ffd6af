"""Prints results that must not depend on the number of devices. No size here divides by 3 or 8."""

import json
import sys

import jax
import jax.numpy as jnp

import jaxbias as jb

over = {"x": jb.Range(0.0, 1.0, points=7), "n": jb.Integers(1, 5)}
claims = [
    jb.Claim(
        "true",
        "",
        over,
        lambda x, n: jax.lax.fori_loop(0, n, lambda _, s: s + x, 0.0),
        jb.equals(lambda x, n: n * x),
    ),
    jb.Claim("false", "", over, lambda x, n: jnp.sin(n * x), jb.increasing("x"), assume=lambda x: 0.9 - x),
    jb.Claim(
        "random",
        "",
        over,
        lambda x, key: jax.random.uniform(key) < x,
        jb.at_most(lambda x, n: x / n),
        bounds=(0, 1),
    ),
    jb.Claim("no axes", "", {}, lambda: 1.0, jb.equals(1.0)),
]
needle = jb.Claim(
    "needle", "", {"v": jb.Box(-1.0, 1.0, 5)}, lambda v: jnp.sum((v - 0.3) ** 2), jb.at_least(0.01)
)


def main(model=None, text=None, log=None):
    results = [*jb.verify(claims), *jb.falsify(needle, starts=13)]
    knobs = jb.sensitivity(jb.Claim("knobs", "", over, lambda x, n: n * x**2, jb.at_least(0)), samples=256)
    numbers = list(knobs.to_dict()["sobol_total"].values())
    if model:
        numbers += jb.measure(model, text=text, length=8, prompts=5).influence.tolist()
        numbers.append(
            jb.rec.train(log, epochs=1, width=32, history=4).to_dict()["curve"][0]["validation_loss"]
        )
    verdicts = [[result.verdict, result.points, result.counterexample] for result in results]
    print(json.dumps({"devices": jax.device_count(), "verdicts": verdicts, "numbers": numbers}))


if __name__ == "__main__":
    main(*sys.argv[1:])
