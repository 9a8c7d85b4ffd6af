"""The limits of one proof, and the ways in which it can stop short."""

import math
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

from flint import fmpq

LEAST_PATIENCE = 5.0
# A check is one step, and so is an entry, or this many bits of an exact one.
STEPS_A_SECOND, BITS_A_STEP = 20_000, 64


class OutOfTime(Exception):
    """The seconds are spent."""


class TooLarge(Exception):
    """A step would pass a limit on size. The message says which."""


class NoRule(Exception):
    """The claim uses something that has no exact form here. The message says what, and where."""


class Stalled(Exception):
    """It would not end in time, so it has stopped early. The message says how that showed."""


class Budget:
    def __init__(self, seconds: float) -> None:
        self.seconds, self._start = seconds, self.now()
        self._end, self._patient_until = self._start + seconds, math.inf
        self.patience = max(seconds / 6, LEAST_PATIENCE)

    def now(self) -> float:
        return time.perf_counter()

    def charge(self, entries: Iterable[Any]) -> None:
        """Told of what unfolding has computed. A clock sees that cost by itself."""

    @property
    def spent(self) -> float:
        return self.now() - self._start

    @property
    def left(self) -> float:
        return self._end - self.now()

    def check(self, steps: float = 1) -> None:
        now = self.now()
        if now > self._end:
            raise OutOfTime
        if now > self._patient_until:
            raise Stalled(f"it made no headway for {self.patience:.3g} s")

    def expect_headway(self, expected: bool = True) -> None:
        """It stalls unless this is called again before its patience ends."""
        self._patient_until = self.now() + self.patience if expected else math.inf

    @contextmanager
    def at_most(self, seconds: float) -> Iterator[None]:
        """The block is abandoned when its own time is up. If all the time is up, that still raises."""
        outer, self._end = self._end, min(self._end, self.now() + seconds)
        try:
            yield
        except OutOfTime:
            if self.now() > outer:
                raise
        finally:
            self._end = outer


class CountedBudget(Budget):
    """Its seconds are counted in steps, so that `verify`, which borrows the prover, depends on no clock."""

    _steps = 0.0

    def now(self) -> float:
        return self._steps / STEPS_A_SECOND

    def check(self, steps: float = 1) -> None:
        self._steps += steps
        super().check()

    def charge(self, entries: Iterable[Any]) -> None:
        self._steps += sum(
            entry.height_bits() / BITS_A_STEP if type(entry) is fmpq else 1 for entry in entries
        )
