"""Running jobs on a few threads, so that one compiles while another runs."""

import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor
from typing import TypeVar

import jax

from jaxbias.runtime.settings import Progress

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
