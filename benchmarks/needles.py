"""Planted needles: the falsifier against random search and Hypothesis, given equal time.

    python benchmarks/needles.py --out benchmarks/results/needles.json

A needle is a ball of radius 0.1·√d, at a random place in [−1, 1]^d, where the claim fails. Outside it the
margin is a smooth bowl, a rippled bowl, or flat. Each peer gets the time that the falsifier took on that
needle, its compilation included.
"""

import argparse
import time
from pathlib import Path

import hypothesis
import jax.numpy as jnp
import numpy as np
from hypothesis import strategies

import jaxbias as jb
from jaxbias.store.documents import to_json
from jaxbias.store.provenance import provenance


class Stop(BaseException):
    """Not an Exception, so that Hypothesis spends no time shrinking."""


def margin(xp, ground, v, centre):
    distance = xp.mean((v - centre) ** 2, axis=-1) / 0.1**2
    if ground == "flat":
        return xp.where(distance < 1, -1.0, 1.0)
    ripples = 4 * xp.mean(xp.sin(3 * xp.pi * (v - centre)) ** 2, axis=-1) if ground == "rippled" else 0
    return xp.log((distance + ripples + 1) / 2)


def random_search(ground, centre, seconds, seed):
    random, end = np.random.default_rng([seed, 1]), time.perf_counter() + seconds
    while time.perf_counter() < end:
        if margin(np, ground, random.uniform(-1, 1, (4096, len(centre))), centre).min() < 0:
            return True
    return False


def targeted_search(ground, centre, seconds, seed):
    end = time.perf_counter() + seconds

    # Hypothesis turns to `target` only after half of its examples, so it runs in bouts that it can finish.
    def bout(number):
        @hypothesis.seed(seed * 1000 + number)
        @hypothesis.settings(
            max_examples=max(int(seconds * 4000 / len(centre)), 50),
            database=None,
            deadline=None,
            suppress_health_check=list(hypothesis.HealthCheck),
        )
        @hypothesis.given(strategies.tuples(*[strategies.floats(-1, 1)] * len(centre)))
        def attempt(v):
            room = margin(np, ground, np.array(v), centre)
            if room < 0 or time.perf_counter() > end:
                raise Stop(room < 0)
            hypothesis.target(-float(room))

        attempt()

    try:
        for number in range(1000):
            bout(number)
    except Stop as stop:
        return bool(stop.args[0])
    return False


def trial(ground, size, seed):
    centre = np.random.default_rng([seed, size]).uniform(-0.8, 0.8, size)
    claim = jb.Claim(
        "needle",
        "",
        {"v": jb.Box(-1.0, 1.0, size)},
        lambda v: margin(jnp, ground, v, centre),
        jb.at_least(0.0),
    )
    start = time.perf_counter()
    found = jb.falsify(claim, seed=seed).verdict == "refuted"
    seconds = time.perf_counter() - start
    return (
        found,
        random_search(ground, centre, seconds, seed),
        targeted_search(ground, centre, seconds, seed),
        seconds,
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--needles", type=int, default=20)
    parser.add_argument("--out", type=Path)
    options, cases = parser.parse_args(), []
    for ground in ("smooth", "rippled", "flat"):
        for size in (10, 30, 100):
            needles = options.needles if ground != "flat" else options.needles // 4
            *found, seconds = np.array([trial(ground, size, seed) for seed in range(needles)]).T
            counts = dict(
                zip(("jaxbias", "random", "hypothesis"), (int(row.sum()) for row in found), strict=True)
            )
            cases.append(
                {
                    "ground": ground,
                    "size": size,
                    "needles": needles,
                    **counts,
                    "seconds": round(np.median(seconds), 2),
                }
            )
            print(cases[-1], flush=True)
    if options.out:
        options.out.write_text(to_json({"cases": cases, "provenance": provenance(precision="float64")}))


if __name__ == "__main__":
    main()
