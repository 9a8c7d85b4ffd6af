"""Sobol indices against SALib: accuracy, agreement, and time at equal accuracy.

    python benchmarks/sobol_peer.py --out benchmarks/results/sobol-peer.json

Both sides sample, evaluate, and give first-order and total indices with intervals, at their default
settings. SALib is timed at the smallest sample whose typical error is within a quarter of ours: the median
over seeds, since a scrambled sequence now and then errs far more.
"""

import argparse
import time
from pathlib import Path

import numpy as np
from SALib.analyze import sobol as salib_analysis
from SALib.sample import sobol as salib_design

from jaxbias.bench.sobol import g_function, ishigami
from jaxbias.engine.analysis.sobol import MOST_SAMPLES, DomainAnalysis
from jaxbias.runtime.settings import Settings, no_progress
from jaxbias.store.documents import to_json
from jaxbias.store.provenance import provenance

SEEDS = 9


def over_seeds(indices, known):
    """Each seed's errors, and the median time."""
    errors, seconds = [], []
    for seed in range(1, SEEDS + 1):
        start = time.perf_counter()
        errors.append(np.array(indices(seed)) - [known.first, known.total])
        seconds.append(time.perf_counter() - start)
    return np.array(errors), np.median(seconds)


def typical(errors):
    return np.median(np.sqrt(np.mean(errors**2, axis=(1, 2))))


def compare(known):
    settings, size = Settings(), len(known.first)
    problem = {"num_vars": size, "names": list(map(str, range(size))), "bounds": [known.ends] * size}

    def ours(seed):
        found = analysis.run(MOST_SAMPLES, seed, no_progress)
        return [[index[0] for index in part.values()] for part in (found.first, found.total)]

    def salib(samples, seed):
        design = salib_design.sample(problem, samples, calc_second_order=False, seed=seed)
        found = salib_analysis.analyze(
            problem, known.function(np, design.T), calc_second_order=False, seed=seed
        )
        return found["S1"], found["ST"]

    with settings.active():
        start, analysis = time.perf_counter(), DomainAnalysis(known.claim(), None, settings)
        ours(0)
        first_run = time.perf_counter() - start
        errors, seconds = over_seeds(ours, known)
    for samples in 2 ** np.arange(12, 19):
        their_errors, their_seconds = over_seeds(lambda seed, n=int(samples): salib(n, seed), known)
        if typical(their_errors) <= 1.25 * typical(errors):
            break
    return {
        "largest_error": np.abs(errors).max(),
        "typical_error": typical(errors),
        "seconds": seconds,
        "compile_seconds": first_run - seconds,
        "salib_samples": samples,
        "salib_typical_error": typical(their_errors),
        "salib_seconds": their_seconds,
        "largest_disagreement": np.abs(errors - their_errors).max(),
        "speedup": their_seconds / seconds,
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--out", type=Path)
    out = parser.parse_args().out
    cases = {build.__name__: compare(build()) for build in (ishigami, g_function)}
    print(to_json(cases))
    if out:
        out.write_text(to_json({"cases": cases, "provenance": provenance(precision="float64")}))


if __name__ == "__main__":
    main()
