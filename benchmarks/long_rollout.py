"""The rollout of 32 layers of 32 heads, and its gradient, as the context grows.

python benchmarks/long_rollout.py --out benchmarks/results/long-rollout.json
"""

import argparse
import multiprocessing
import resource
import sys
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import jax
import numpy as np

import jaxbias as jb
from jaxbias.bench.timing import time_workload
from jaxbias.bench.workload import Workload, numerically
from jaxbias.store.documents import to_json
from jaxbias.store.provenance import provenance

LAYERS = HEADS = 32


def measure(length, gradient):
    def profile(mixing, slopes):
        return jb.rollout(length=length, mixing=mixing, slopes=slopes).profile

    with jax.enable_x64(True):
        arguments = np.full(LAYERS, 0.1), np.tile(jb.mechanisms.alibi_slopes(HEADS), (LAYERS, 1))
        function = jax.grad(lambda *a: profile(*a)[-1000:].sum(), argnums=(0, 1)) if gradient else profile
        workload = Workload(
            description="",
            size=length,
            function=function,
            arguments=arguments,
            baselines={},
            compare=numerically,
        )
        timing = time_workload(workload, repeats=1 if gradient else 3)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    seconds = {name: round(getattr(timing, name), 3) for name in ("compile_seconds", "seconds")}
    return {"length": length, "gradient": gradient, **seconds, "peak_gigabytes": round(peak / 1e9, 2)}


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--out", type=Path)
    out, cases = parser.parse_args().out, []
    # A new process for each case, so that its peak memory is its own.
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), max_tasks_per_child=1) as pool:
        for case in [(2**16, False), (2**18, False), (2**20, False), (2**20, True)]:
            cases.append(pool.submit(measure, *case).result())
            print(cases[-1], flush=True)
    if out:
        out.write_text(to_json({"cases": cases, "provenance": provenance(precision="float64")}))


if __name__ == "__main__":
    main()
