"""Timing a workload beside its baselines."""

import time
from collections.abc import Callable
from functools import partial
from typing import Any

import jax
import numpy as np

from jaxbias.bench.result import Baseline, Timing
from jaxbias.bench.workload import Workload
from jaxbias.runtime.compiling import compiler_options

# A BLAS's threads spin for a while after their work, and would take a core from whichever side came next.
SETTLING_SECONDS = 0.2


def compile_function(workload: Workload) -> Any:
    return (
        jax.jit(workload.function, compiler_options=compiler_options()).lower(*workload.arguments).compile()
    )


def time_workload(workload: Workload, repeats: int) -> Timing:
    if workload.job:
        compile_seconds, _ = _timed(run := workload.job)
    else:
        arguments = jax.device_put(workload.arguments)
        compile_seconds, compiled = _timed(lambda: compile_function(workload))
        run = partial(compiled, *arguments)
    contenders = [lambda: jax.block_until_ready(run()), *workload.baselines.values()]
    # The first call warms each side up and gives the results. The sides then take turns, so that a
    # busy spell on the machine slows them alike.
    ours, *theirs = (jax.device_get(contender()) for contender in contenders)
    seconds = np.array(
        [
            [_timed(contender, SETTLING_SECONDS * bool(theirs))[0] for contender in contenders]
            for _ in range(repeats)
        ]
    ).T
    baselines = []
    for name, result, times in zip(workload.baselines, theirs, seconds[1:], strict=True):
        agreement = workload.compare(ours, result)
        speedup = np.median(times) / np.median(seconds[0])
        baselines.append(
            Baseline(
                name=name,
                **_summary(times),
                speedup=speedup,
                agrees=agreement.gap <= agreement.limit,
                **agreement._asdict(),
            )
        )
    return Timing(
        description=workload.description,
        size=workload.size,
        compile_seconds=max(compile_seconds - bool(workload.job) * np.median(seconds[0]), 0),
        **_summary(seconds[0]),
        baselines=baselines,
    )


def _timed(call: Callable[[], Any], pause: float = 0.0) -> tuple[float, Any]:
    time.sleep(pause)
    start = time.perf_counter()
    result = call()
    return time.perf_counter() - start, result


def _summary(seconds: np.ndarray) -> dict[str, Any]:
    return {"seconds": np.median(seconds), "fastest_seconds": seconds.min(), "slowest_seconds": seconds.max()}
