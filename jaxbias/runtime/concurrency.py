"""Running jobs on a few threads, so that one compiles while another runs."""

import contextlib
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cache, partial
from typing import Any, TypeVar

import jax

from jaxbias.runtime import deadlines
from jaxbias.runtime.compiling import CALLS_AT_ONCE
from jaxbias.runtime.devices import device_count
from jaxbias.runtime.programs import Compiled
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

    def run_one(number: int) -> Result:
        def report(share: float) -> None:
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
    waiting, results = deque(range(len(jobs))), [Future[Result]() for _ in jobs]

    def work() -> None:
        with contextlib.suppress(IndexError):
            while True:
                number = waiting.popleft()
                try:
                    results[number].set_result(run_one(number))
                except (Exception, KeyboardInterrupt, SystemExit) as error:
                    results[number].set_exception(error)

    workers = [deadlines.Job(work) for _ in range(min(threads, len(jobs)))]
    try:
        yield from (result.result() for result in results)
    finally:
        waiting.clear()
        for worker in workers if not all(result.done() for result in results) else ():
            worker.abandon()


def calls_at_once() -> int:
    """How many `side_by_side` runs together."""
    return CALLS_AT_ONCE if jax.default_backend() == "cpu" and device_count() == 1 else 1


def side_by_side(program: Compiled, calls: Sequence[tuple[Any, ...]]) -> list[Callable[[], Any]]:
    """Starts a program on each call's arguments. Calling an entry waits for its result.

    On a CPU, a loop of small steps keeps only one core busy, so the calls get threads of their own.
    """
    if len(calls) < 2 or calls_at_once() == 1 or program.is_exclusive(*calls[0]):
        return [partial(jax.device_get, program(*call)) for call in calls]
    # JAX's settings do not reach other threads, so they get a program that is fixed already, and its precision.
    compiled, wide = program.jitted.lower(*calls[0]).compile(), jax.config.values["jax_enable_x64"]

    def run(call: tuple[Any, ...]) -> Any:
        with jax.enable_x64(wide):
            return jax.device_get(compiled(*call))

    return [_callers().submit(run, call).result for call in calls]


@cache
def _callers() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(CALLS_AT_ONCE)
