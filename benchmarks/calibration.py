"""How often a random claim gets the wrong verdict, and how often none.

    python benchmarks/calibration.py --seeds 2000 --out benchmarks/results/calibration.json

Each case is one point, verified at default settings under every seed. The formula is the true mean
times a factor: 1 is true, and the others are past the 1% tolerance. 1.0102 is as close to it as makes no
difference, and is the hardest test of the error budget. That case can never be settled, so it stops at
2^18 draws, and so do the heavy tails but for the one that comes nearest to a verdict.
"""

import argparse
from collections import Counter
from pathlib import Path

import jax
import jax.numpy as jnp

import jaxbias as jb
from jaxbias.engine.evaluation.evaluator import Evaluator
from jaxbias.engine.verify.sweep import Sweep
from jaxbias.runtime.settings import DEFAULT_DRAWS, Settings
from jaxbias.store.documents import to_json
from jaxbias.store.provenance import provenance


def bernoulli(chance, bounds=None):
    return (lambda key: jax.random.uniform(key) < chance), chance, bounds


def log_normal(sigma):
    return (lambda key: jnp.exp(sigma * jax.random.normal(key) - sigma**2 / 2)), 1.0, None


LIGHT = {
    "Bernoulli 0.5, with bounds": bernoulli(0.5, (0, 1)),
    "Bernoulli 0.1, with bounds": bernoulli(0.1, (0, 1)),
    "Bernoulli 0.3": bernoulli(0.3),
    "normal, σ = mean": ((lambda key: 1 + jax.random.normal(key)), 1.0, None),
    "log-normal, σ = 0.5": log_normal(0.5),
    "log-normal, σ = 1": log_normal(1.0),
}
FEWER_DRAWS = 2**18
CASES = [
    *((name, law, factor, DEFAULT_DRAWS) for name, law in LIGHT.items() for factor in (1.0, 1.05)),
    ("log-normal, σ = 3", log_normal(3.0), 1.0, DEFAULT_DRAWS),
    ("log-normal, σ = 3", log_normal(3.0), 0.5, FEWER_DRAWS),
    *(("log-normal, σ = 8", log_normal(8.0), factor, FEWER_DRAWS) for factor in (1.0, 0.5)),
    ("normal, σ = mean/4", ((lambda key: 1 + jax.random.normal(key) / 4), 1.0, None), 1.0102, FEWER_DRAWS),
]


def run_case(name, law, factor, draws, seeds):
    observed, mean, bounds = law
    claim = jb.Claim("calibration", name, {}, observed, jb.equals(mean * factor), bounds=bounds)
    # One evaluator for all seeds, so that the claim compiles once.
    evaluator = Evaluator(claim, Settings(draws=draws))
    verdicts = Counter(Sweep(evaluator, seed).run().verdict for seed in range(seeds))
    wrong = verdicts["error"] + verdicts["refuted" if factor == 1 else "holds"]
    return {
        "draws": name,
        "factor": factor,
        "most_draws": draws,
        "seeds": seeds,
        "wrong": wrong,
        "inconclusive": verdicts["inconclusive"],
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--seeds", type=int, default=2000)
    parser.add_argument("--out", type=Path)
    options = parser.parse_args()
    cases = []
    for case in CASES:
        cases.append(run_case(*case, options.seeds))
        print(cases[-1], flush=True)
    if options.out:
        options.out.write_text(to_json({"cases": cases, "provenance": provenance(precision="float64")}))


if __name__ == "__main__":
    main()
