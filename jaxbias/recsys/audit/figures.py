"""The audit's figures, over the whole log and for each window."""

from typing import Any

import numpy as np

from jaxbias.recsys.audit.changes import divergence
from jaxbias.recsys.concentration import concentration, head_of_used


class WindowFigures:
    """Is shown each window's events by item, in order."""

    def __init__(self, total: np.ndarray, windows: int, seed: int) -> None:
        self._total, self._head, self._count = total, head_of_used(total), windows
        self._random = np.random.default_rng(seed)
        self._last_seen = np.full(len(total), -1)
        self._windows: list[dict[str, Any]] = []
        self._so_far, self._latest = np.zeros(len(total)), np.zeros(len(total))
        self._first_half: np.ndarray | None = None

    def add(self, used: np.ndarray) -> None:
        at = len(self._windows)
        observed, shuffled = divergence(self._latest, used, self._random) if at else (None, None)
        is_past_half = at == self._count - 1 or self._so_far.sum() + used.sum() / 2 >= self._total.sum() / 2
        if at and is_past_half and self._first_half is None:
            self._first_half = self._so_far
        self._so_far, self._latest = self._so_far + used, used
        self._last_seen[used > 0] = at
        self._windows.append(
            {
                "events": int(used.sum()),
                "items": np.count_nonzero(used),
                **concentration(used, self._head),
                "jensen_shannon": observed,
                "jensen_shannon_shuffled": shuffled,
            }
        )

    def whole(self) -> dict[str, Any]:
        return {
            "events": int(self._total.sum()),
            **concentration(self._total, self._head),
            **self._vanished(),
        }

    def windows(self) -> list[dict[str, Any]]:
        gone = np.bincount(self._last_seen[self._last_seen >= 0] + 1, minlength=self._count)
        return [window | {"vanished": count} for window, count in zip(self._windows, gone, strict=False)]

    def _vanished(self) -> dict[str, Any]:
        """Items of the first half that the second lacks, and how many would if events fell in either at random."""
        if self._first_half is None:
            return {"vanished": None, "vanished_by_chance": None}
        early, total, used = self._first_half, self._total, self._total > 0
        return {
            "vanished": int(np.sum(early[used] == total[used])),
            "vanished_by_chance": float(np.sum((early.sum() / total.sum()) ** total[used])),
        }
