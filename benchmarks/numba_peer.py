"""The four sweeps of `bench` against Numba, both on every core, taking turns. It needs `pip install numba`.

    python benchmarks/numba_peer.py --out benchmarks/results/numba-peer.json

Numba gets `parallel`, `fastmath`, derivatives that are worked out by hand, and our ways to share draws and count them.
The results must agree: to rounding, or for random sweeps within 5 standard errors.
"""

import argparse
from dataclasses import replace
from pathlib import Path

import numba
import numpy as np
from numba import prange

from jaxbias.bench import latent, retraining, sgd, softmax
from jaxbias.bench.suite import builder
from jaxbias.bench.timing import time_workload
from jaxbias.runtime.settings import Settings
from jaxbias.store.documents import to_json

compiled = numba.njit(parallel=True, fastmath=True, error_model="numpy")
# Sizes that are constants let the compiler unroll.
TOKENS, KEYS, LATENT_TOKENS = softmax.TOKENS, len(sgd.FREQUENCIES), latent.TOKENS
RECENT, STEPS, NOISE, EVENTS, ROUNDS = (
    softmax.RECENT,
    sgd.STEPS,
    sgd.NOISE,
    retraining.EVENTS,
    retraining.ROUNDS,
)


@compiled
def softmax_sweep(alphas, scores, bias):
    masses, slopes = np.empty(len(alphas)), np.empty(len(alphas))
    for at in prange(len(alphas)):
        alpha, top = alphas[at], -1e300
        for token in range(TOKENS):
            top = max(top, scores[token] + alpha * bias[token])
        recent = recent_biased = rest = rest_biased = 0.0
        for token in range(RECENT):
            weight = np.exp(scores[token] + alpha * bias[token] - top)
            recent += weight
            recent_biased += weight * bias[token]
        for token in range(RECENT, TOKENS):
            weight = np.exp(scores[token] + alpha * bias[token] - top)
            rest += weight
            rest_biased += weight * bias[token]
        masses[at] = recent / (recent + rest)
        slopes[at] = (recent_biased - masses[at] * (recent_biased + rest_biased)) / (recent + rest)
    return masses, slopes


@compiled
def sgd_sweep(runs, rates, frequencies, embeddings):
    tokens, width, found = KEYS, KEYS, np.empty((runs, len(rates)))
    prior, edges, scale = np.log(frequencies), np.cumsum(frequencies), width**-0.5
    for run in prange(runs):
        keys, query, mass = np.zeros((len(rates), tokens, width)), np.empty(width), np.empty(tokens)
        for _ in range(STEPS):
            drawn = min(np.searchsorted(edges, np.random.random()), tokens - 1)
            for entry in range(width):
                query[entry] = (embeddings[drawn, entry] + NOISE * np.random.standard_normal()) * scale
            for at in range(len(rates)):
                top, total = -1e300, 0.0
                for token in range(tokens):
                    mass[token] = prior[token]
                    for entry in range(width):
                        mass[token] += keys[at, token, entry] * query[entry]
                    top = max(top, mass[token])
                for token in range(tokens):
                    mass[token] = np.exp(mass[token] - top)
                    total += mass[token]
                for token in range(tokens):
                    step = rates[at] * (mass[token] / total - (token == drawn))
                    for entry in range(width):
                        keys[at, token, entry] -= step * query[entry]
        for at in range(len(rates)):
            found[run, at] = np.sum((keys[at, 0] - keys[at, 2]) * (embeddings[0] + embeddings[2])) * scale
    return found


@compiled
def latent_sweep(draws, levels, mean, factor):
    found = np.empty((draws, len(levels)))
    for draw in prange(draws):
        noise = np.zeros(LATENT_TOKENS)
        for source in range(factor.shape[1]):
            size = np.random.standard_normal()
            for token in range(LATENT_TOKENS):
                noise[token] += factor[token, source] * size
        for at in range(len(levels)):
            top, total, squares = -1e300, 0.0, 0.0
            for token in range(LATENT_TOKENS):
                top = max(top, mean[token] + levels[at] * noise[token])
            for token in range(LATENT_TOKENS):
                weight = np.exp(mean[token] + levels[at] * noise[token] - top)
                total += weight
                squares += weight * weight
            found[draw, at] = squares / total**2
    return found


@compiled
def retraining_sweep(runs, organic, shares):
    found = np.empty((runs, len(shares)))
    for run in prange(runs):
        models, arrivals = np.empty((len(shares), len(organic))), np.empty(EVENTS + 1)
        for at in range(len(shares)):
            models[at] = organic
        for _ in range(ROUNDS):
            time = 0.0
            for event in range(EVENTS + 1):
                time += np.random.standard_exponential()
                arrivals[event] = time
            for at in range(len(shares)):
                edge, counted = 0.0, 0
                for item in range(len(organic)):
                    edge += ((1 - shares[at]) * organic[item] + shares[at] * models[at, item]) * time
                    first = counted
                    while counted < EVENTS and arrivals[counted] < edge:
                        counted += 1
                    models[at, item] = (counted - first) / EVENTS
        for at in range(len(shares)):
            found[run, at] = np.sum(models[at] ** 2)
    return found


PEERS = {"softmax": softmax_sweep, "sgd": sgd_sweep, "latent": latent_sweep, "retraining": retraining_sweep}


def study(name, repeats):
    settings, build = builder(name, Settings())
    with settings.active():
        workload = build(1.0)
        points, *shared = workload.arguments
        given = (points if name == "softmax" else len(points), *shared)
        return time_workload(replace(workload, baselines={"Numba": lambda: PEERS[name](*given)}), repeats)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("names", nargs="*", default=list(PEERS))
    parser.add_argument("--repeats", type=int, default=41)
    parser.add_argument("--out", type=Path)
    options = parser.parse_args()
    results = {name: study(name, options.repeats) for name in options.names}
    for name, found in results.items():
        (peer,) = found.baselines
        print(
            f"{name}: {found.seconds:.3f} s against {peer.seconds:.3f} s, {peer.speedup:.2f}×, agrees: {peer.agrees}"
        )
    if options.out:
        options.out.write_text(
            to_json({"numba": numba.__version__, "threads": numba.get_num_threads(), **results})
        )


if __name__ == "__main__":
    main()
