"""The running maximum along a line, which may come in several pieces."""

from typing import NamedTuple

import numpy as np


class RunningMaximum(NamedTuple):
    """The running maximum before each value, and its position on the line. It is −∞ before the first."""

    value: np.ndarray
    position: np.ndarray


def running_maximum(
    values: np.ndarray, valid: np.ndarray, start: int, earlier: RunningMaximum | None
) -> tuple[RunningMaximum, RunningMaximum]:
    """Along the first axis. Also the leader at the end, to pass as `earlier` with the next piece."""
    if earlier is None:
        earlier = RunningMaximum(np.full(values.shape[1:], -np.inf), np.zeros(values.shape[1:], dtype=int))
    line = np.concatenate([earlier.value[None], np.where(valid, values, -np.inf)])
    running = np.maximum.accumulate(line, axis=0)
    steps = np.arange(start - 1, start + len(values)).reshape(-1, *[1] * (values.ndim - 1))
    index = np.where(line == running, steps, -1)
    index[0] = earlier.position
    index = np.maximum.accumulate(index, axis=0)
    return RunningMaximum(running[:-1], index[:-1]), RunningMaximum(running[-1], index[-1])
