"""How often a random claim gets the right verdict, the wrong one, and none.

    python benchmarks/calibration.py --seeds 200 --out benchmarks/results/calibration.json

Each case is verified at default settings under every seed. The formula is the true value times a factor: 1 is
true, 1.01 is off by the resolution, and 1.003 by less, so that `holds` is allowed there and is still counted as
wrong. A heavy tail can never be settled, so it stops at 2^18 draws. The run goes on from the cases that the file has.
"""

import argparse
import json
import math
from collections import Counter
from pathlib import Path

import jax
import jax.numpy as jnp
from jax.random import exponential, normal, uniform

import jaxbias as jb
from jaxbias.engine.evaluation.evaluator import Evaluator
from jaxbias.engine.verify.verifier import Verifier
from jaxbias.runtime.settings import DEFAULT_DRAWS, Settings
from jaxbias.store.documents import to_json
from jaxbias.store.provenance import provenance


def mean_is(observed, mean, bounds=None):
    return lambda factor: jb.Claim("calibration", "", {}, observed, jb.equals(mean * factor), bounds=bounds)


def log_normal(sigma):
    return mean_is(lambda key: jnp.exp(sigma * jax.random.normal(key) - sigma**2 / 2), 1.0)


def flat_line(factor):
    """Each step adds noise of its own with the spread 1, and falls by factor − 1."""

    def observed(step, key):
        return 100 + jnp.cumsum(jax.random.normal(key, (2,)))[step] - (factor - 1) * step

    return jb.Claim("calibration", "", {"step": jb.Integers(0, 1)}, observed, jb.increasing("step"))


LIGHT = {
    "event, chance 0.5": mean_is(lambda key: jax.random.uniform(key) < 0.5, 0.5),
    "event, chance 0.1": mean_is(lambda key: jax.random.uniform(key) < 0.1, 0.1),
    "uniform, with bounds": mean_is(lambda key: jax.random.uniform(key), 0.5, (0, 1)),
    "normal, σ = mean/10": mean_is(lambda key: 1 + jax.random.normal(key) / 10, 1.0),
    "normal, σ = mean": mean_is(lambda key: 1 + jax.random.normal(key), 1.0),
    "log-normal, σ = 1": log_normal(1.0),
    "a paired difference": flat_line,
}


def statistic_is(statistic, observed, value, **options):
    return lambda factor: jb.Claim(
        "calibration", "", {}, observed, jb.equals(value * factor), statistic=statistic, **options
    )


def paired(statistic, observed, formula):
    """The formula has the same statistic as observed, and is multiplied so that its own gains the factor."""
    power = 0.5 if statistic == jb.Variance() else 1

    def claim(factor):
        relation = jb.equals(lambda key: formula(key) * factor**power)
        return jb.Claim("calibration", "", {}, observed, relation, statistic=statistic)

    return claim


def fails_with(chance):
    """The bound fails with the allowed chance times the factor."""
    return lambda factor: jb.Claim(
        "calibration", "", {}, lambda key: uniform(key), jb.at_least(chance * factor, probability=1 - chance)
    )


def two_uniforms(key):
    return uniform(key, (2,))


OTHER_FORMS = {
    "Variance, normal": statistic_is(jb.Variance(), lambda key: 10 + normal(key), 1.0),
    "Variance, exponential": statistic_is(jb.Variance(), lambda key: exponential(key), 1.0),
    "Variance, a fair coin": statistic_is(jb.Variance(), lambda key: uniform(key) < 0.5, 0.25),
    "Quantile 0.75, Cauchy": statistic_is(jb.Quantile(0.75), lambda key: 1 + jax.random.cauchy(key), 2.0),
    "Quantile 0.99, exponential": statistic_is(
        jb.Quantile(0.99), lambda key: exponential(key), math.log(100)
    ),
    "given, 1 in 7 exponentials": statistic_is(
        None, lambda key: exponential(key), 3.0, given=lambda key: exponential(key) > 2
    ),
    "given, a Variance": statistic_is(
        jb.Variance(), lambda key: uniform(key), 1 / 48, given=lambda key: uniform(key) > 0.5
    ),
    "paired means": paired(None, lambda key: 3 * uniform(key) ** 2, lambda key: 2 * uniform(key)),
    "paired variances": paired(
        jb.Variance(), lambda key: two_uniforms(key).max(), lambda key: two_uniforms(key).min()
    ),
    "probability 0.9": fails_with(0.1),
    "probability 0.5": fails_with(0.5),
}
FEWER_DRAWS = 2**18
CASES = [
    *((name, claim, factor, DEFAULT_DRAWS) for name, claim in LIGHT.items() for factor in (1.0, 1.003, 1.01)),
    *(
        (f"log-normal, σ = {sigma}", log_normal(sigma), factor, FEWER_DRAWS)
        for sigma in (3, 8)
        for factor in (1.0, 0.5)
    ),
    *((name, claim, factor, DEFAULT_DRAWS) for name, claim in OTHER_FORMS.items() for factor in (1.0, 1.01)),
    # Its fourth moment is infinite.
    *(
        (
            "Variance, Pareto 3",
            statistic_is(jb.Variance(), lambda key: jax.random.pareto(key, 3.0), 0.75),
            factor,
            FEWER_DRAWS,
        )
        for factor in (1.0, 0.9)
    ),
]


def run_case(claim, factor, draws, seeds):
    # One evaluator for all seeds, so that the claim compiles once.
    evaluator = Evaluator(claim(factor), Settings(draws=draws))
    verdicts = Counter(Verifier(evaluator, seed).run().verdict for seed in range(seeds))
    right = verdicts["holds" if factor == 1 else "refuted"]
    return {
        "right": right,
        "wrong": seeds - right - verdicts["inconclusive"],
        "inconclusive": verdicts["inconclusive"],
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--seeds", type=int, default=200)
    parser.add_argument("--out", type=Path)
    options = parser.parse_args()
    cases = json.loads(options.out.read_text())["cases"] if options.out and options.out.exists() else []
    for name, claim, factor, draws in CASES[len(cases) :]:
        about = {"draws": name, "factor": factor, "most_draws": draws, "seeds": options.seeds}
        cases.append(about | run_case(claim, factor, draws, options.seeds))
        print(cases[-1], flush=True)
        if options.out:
            options.out.write_text(to_json({"cases": cases, "provenance": provenance(precision="float64")}))


if __name__ == "__main__":
    main()
