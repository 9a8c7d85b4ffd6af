"""Running jobs on a few threads, so that one compiles while another runs."""

import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor
from typing import Any, TypeVar

import jax

from jaxbias.runtime.devices import device_count
from jaxbias.runtime.settings import Progress

CALLS_AT_ONCE = 4

Job = TypeVar("Job")
Result = TypeVar("Result")


def in_order(
    run: Callable[[Job, Progress], Result],
    jobs: Sequence[Job],
    progress: Callable[[Job, float], None],
    *,
    threads: int,
) -> Iterator[Result]:
    """Each job's result, in the jobs' order. `progress` is told the share of all the jobs that is done."""
    shares = [0.0] * len(jobs)
    abandoned = threading.Event()

    def run_one(number: int) -> Result:
        def report(share: float) -> None:
            # After Ctrl-C, this is where a running job stops.
            if abandoned.is_set():
                raise CancelledError
            shares[number] = share
            progress(jobs[number], sum(shares) / len(jobs))

        report(0.0)
        result = run(jobs[number], report)
        shares[number] = 1.0
        return result

    # Several hosts must run their programs in the same order.
    if threads == 1 or len(jobs) == 1 or jax.process_count() > 1:
        yield from map(run_one, range(len(jobs)))
        return
    with ThreadPoolExecutor(threads) as pool:
        try:
            yield from pool.map(run_one, range(len(jobs)))
        finally:
            abandoned.set()


def side_by_side(program: Any, shared: tuple[Any, ...], calls: Sequence[tuple[Any, ...]]) -> Iterator[Any]:
    """A jitted program's result for each call, in order. On a CPU, a loop of small steps keeps only one core busy."""
    if len(calls) < 2 or jax.default_backend() != "cpu" or device_count() > 1:
        yield from (jax.device_get(program(*shared, *call)) for call in calls)
        return
    # JAX's settings do not reach other threads, so they get a program and arrays that are fixed already.
    shared = jax.device_put(shared)
    compiled = program.lower(*shared, *calls[0]).compile()
    pool = ThreadPoolExecutor(CALLS_AT_ONCE)
    try:
        for first in range(0, len(calls), 4 * CALLS_AT_ONCE):
            some = calls[first : first + 4 * CALLS_AT_ONCE]
            yield from pool.map(lambda call: jax.device_get(compiled(*shared, *call)), some)
    finally:
        pool.shutdown(cancel_futures=True)
