"""The checkpoint of several long jobs: how far each slow one has come. Quick ones just run again.

A sweep's checkpoint records the rules that judged it, and a claim that was begun under other rules starts again
when it is resumed. A change in what a claim computes is refused. With `traced=False`, only a change in its file, or
in its values at five points, is seen.
"""

import threading
import time
from collections.abc import Callable
from typing import Any

import numpy as np

from jaxbias.runtime import hosts
from jaxbias.store.checkpoints import Checkpoint
from jaxbias.store.snapshots import group, ungroup

SECONDS_BETWEEN_CHECKPOINTS = 5.0

Entry = tuple[dict[str, Any], dict[str, np.ndarray]]
"""A job's state as JSON can hold it, and its arrays."""


class Journal:
    def __init__(self, checkpoint: Checkpoint) -> None:
        self._checkpoint, self._lock = checkpoint, threading.Lock()
        self._states, self._arrays = dict(checkpoint.state), dict(checkpoint.arrays)
        self._due: dict[str, float] = {}
        hosts.require_same(self._states, "the checkpoint that they see")

    def begin(self, job: str) -> Entry | None:
        """What was last noted of the job, if anything."""
        self._due[job] = time.monotonic() + SECONDS_BETWEEN_CHECKPOINTS
        if (state := self._states.get(job)) is None:
            return None
        with self._lock:
            return state, {name: a.copy() for name, a in ungroup(state["arrays"], self._arrays).items()}

    def note(self, job: str, pack: Callable[[], Entry], *, finished: bool = False) -> None:
        """`pack` is called only when a checkpoint is due."""
        if not hosts.is_first() or not (
            time.monotonic() >= self._due[job] or (finished and job in self._states)
        ):
            return
        self.keep(job, pack())

    def keep(self, job: str, entry: Entry) -> None:
        state, arrays = entry
        with self._lock:
            start = time.monotonic()
            prefix = state["arrays"] = (
                self._states[job]["arrays"] if job in self._states else str(len(self._states))
            )
            self._states[job] = state
            self._arrays = {
                name: array for name, array in self._arrays.items() if not name.startswith(f"{prefix}/")
            } | group(prefix, arrays)
            self._checkpoint.write(self._states, self._arrays)
            # A slow disk gets a twentieth of the time at most.
            pause = SECONDS_BETWEEN_CHECKPOINTS and max(
                SECONDS_BETWEEN_CHECKPOINTS, 20 * (time.monotonic() - start)
            )
            self._due[job] = time.monotonic() + pause
