"""Other processes that share jobs which are mostly Python, where threads would only take turns."""

import contextlib
import math
import os
import queue
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator
from typing import Any

import psutil

from jaxbias.runtime.cores import cores

MOST_HELPERS = 7
BYTES_A_HELPER = 2 * 10**9
SECONDS_BETWEEN_LOOKS = 0.2

Tell = Callable[..., None]
Work = Callable[[Any, Tell], Any]
"""Does a job, and may tell of it on the way."""

_served: dict[str, Any] = {}
"""In a helper: its work, and the pipe for what it tells."""


class Unfit(Exception):
    """A helper has failed, or has shown that it cannot do the job as this process would."""


def spare_cores() -> int:
    return max(0, min(cores() - 1, MOST_HELPERS, psutil.virtual_memory().available // BYTES_A_HELPER - 1))


class Helper:
    def __init__(self, prepare: Callable[[], Work]) -> None:
        import loky

        context = loky.backend.get_context("loky")
        self._news, theirs = context.Pipe(duplex=False)
        self._pool = loky.ProcessPoolExecutor(
            1, context=context, initializer=_start, initargs=(os.getpid(), theirs)
        )
        self.ready = self._pool.submit(_prepare, prepare)

    def run(self, job: Any, hear: Tell) -> Any:
        outcome = self._pool.submit(_do, job)
        while not outcome.done() or self._news.poll():
            if self._news.poll(SECONDS_BETWEEN_LOOKS):
                if (news := self._news.recv()) is None:
                    break
                hear(*news)
        if outcome.exception():
            raise Unfit
        return outcome.result()

    def stop(self) -> None:
        self._pool.shutdown(kill_workers=True)


class Crew:
    """This process and its helpers. Each does one job at a time, and a helper gets none until it is ready."""

    def __init__(self) -> None:
        self.free: queue.SimpleQueue[Helper | None] = queue.SimpleQueue()
        self.free.put(None)

    def enlist(self, helper: Helper) -> None:
        def when_ready(ready: Any) -> None:
            if not (ready.cancelled() or ready.exception()):
                self.free.put(helper)

        helper.ready.add_done_callback(when_ready)

    def run(self, job: Any, hear: Tell, here: Callable[[], Any]) -> Any:
        while helper := self.free.get():
            try:
                result = helper.run(job, hear)
            except Unfit:
                # If the job was at fault, it fails again here, in plain sight.
                helper.stop()
            else:
                self.free.put(helper)
                return result
        try:
            return here()
        finally:
            self.free.put(None)


@contextlib.contextmanager
def crew(helpers: int, prepare: Callable[[], Work]) -> Iterator[Crew]:
    """`prepare` is pickled, and run once in each helper."""
    team, started = Crew(), [Helper(prepare) for _ in range(helpers)]
    try:
        for helper in started:
            team.enlist(helper)
        yield team
    finally:
        for helper in started:
            helper.stop()


def _start(parent: int, news: Any) -> None:
    import loky.process_executor

    def leave_with_parent() -> None:
        while os.getppid() == parent:
            time.sleep(SECONDS_BETWEEN_LOOKS)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    os.dup2(2, 1)
    sys.stdout, _served["news"] = sys.stderr, news
    # loky would take compiled programs for a leak, and replace this process.
    loky.process_executor._MAX_MEMORY_LEAK_SIZE = math.inf
    threading.Thread(target=leave_with_parent, daemon=True).start()


def _prepare(prepare: Callable[[], Work]) -> None:
    _served["work"] = prepare()


def _do(job: Any) -> Any:
    try:
        return _served["work"](job, lambda *news: _served["news"].send(news))
    finally:
        _served["news"].send(None)
