"""Work that must end on time or on Ctrl-C, though it may be inside a compilation or a user's own loop."""

import atexit
import ctypes
import threading
from collections.abc import Callable
from concurrent.futures import Future, wait
from typing import Any

SECONDS_AT_EXIT = 10

_abandoned: list[threading.Thread] = []


class Abandoned(BaseException):
    """Raised inside a job whose result is no longer wanted."""


class Job:
    """A function that runs on a thread of its own."""

    def __init__(self, work: Callable[[], Any]) -> None:
        self.outcome: Future[Any] = Future()
        self._thread = threading.Thread(target=self._run, args=(work,), daemon=True)
        self._thread.start()

    def abandon(self) -> None:
        """It stops at its next line of Python. Nothing waits for that."""
        if not self.outcome.done():
            ctypes.pythonapi.PyThreadState_SetAsyncExc(
                ctypes.c_ulong(self._thread.ident or 0), ctypes.py_object(Abandoned)
            )
            _abandoned.append(self._thread)

    def _run(self, work: Callable[[], Any]) -> None:
        try:
            self.outcome.set_result(work())
        except BaseException as error:
            if not self.outcome.done():
                self.outcome.set_exception(error)


def within(seconds: float, work: Callable[[], Any]) -> None:
    """Returns when the work is done, or the time is up."""
    job = Job(work)
    try:
        if wait([job.outcome], min(seconds, threading.TIMEOUT_MAX)).done:
            job.outcome.result()
    finally:
        job.abandon()


def has_stragglers() -> bool:
    """Whether an abandoned job is still in native code."""
    return any(thread.is_alive() for thread in _abandoned)


@atexit.register
def _wait_for_stragglers() -> None:
    """XLA may abort if Python is torn down under a compilation. But a compiled loop may never end."""
    for thread in _abandoned:
        thread.join(SECONDS_AT_EXIT)
