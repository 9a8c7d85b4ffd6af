"""Other processes that share jobs which are mostly Python, where threads would only take turns."""

import contextlib
import multiprocessing
import os
import queue
import signal
import sys
import threading
from collections.abc import Callable, Iterator
from typing import Any

import psutil

MOST_HELPERS = 7
BYTES_A_HELPER = 2 * 10**9

Tell = Callable[..., None]
Work = Callable[[Any, Tell], Any]
"""Does a job, and may tell of it on the way."""


def spare_cores() -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return max(0, min(cores - 1, MOST_HELPERS, psutil.virtual_memory().available // BYTES_A_HELPER - 1))


class Helper:
    def __init__(self, prepare: Callable[[], Work]) -> None:
        context = multiprocessing.get_context("spawn")
        self._pipe, theirs = context.Pipe()
        self.process = context.Process(target=_serve, args=(theirs, prepare), daemon=True)
        self.process.start()
        theirs.close()

    def run(self, job: Any, hear: Tell) -> Any:
        """Raises `EOFError` or `OSError` if the helper has failed."""
        self._pipe.send(job)
        while not (message := self._pipe.recv())[0]:
            hear(*message[1])
        return message[1]

    def join(self, free: "queue.SimpleQueue[Helper | None]") -> None:
        with contextlib.suppress(EOFError, OSError):
            self._pipe.recv()
            free.put(self)


class Crew:
    """This process and its helpers. Each does one job at a time, and a helper gets none until it is ready."""

    def __init__(self) -> None:
        self.free: queue.SimpleQueue[Helper | None] = queue.SimpleQueue()
        self.free.put(None)

    def run(self, job: Any, hear: Tell, here: Callable[[], Any]) -> Any:
        while helper := self.free.get():
            # A helper that fails is dropped. If the job was at fault, it fails again here, in plain sight.
            with contextlib.suppress(EOFError, OSError):
                result = helper.run(job, hear)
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
            threading.Thread(target=helper.join, args=(team.free,), daemon=True).start()
        yield team
    finally:
        for helper in started:
            helper.process.kill()
            helper.process.join()


def _serve(pipe: Any, prepare: Callable[[], Work]) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    sys.stdout = sys.stderr
    with contextlib.suppress(Exception):
        work = prepare()
        pipe.send("ready")
        while True:
            pipe.send((True, work(pipe.recv(), lambda *news: pipe.send((False, news)))))
