"""Six checks on a log: a rise in concentration, and drift, in each of three comparisons."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from jaxbias.recsys.audit import changes

LEVEL = 0.001
"""Of each check, so that all six together fire on under 1 stationary log in 100."""


@dataclass(frozen=True)
class _Pair:
    comparison: str
    rise: changes.Rise
    drift: changes.Drift
    divergence: tuple[float, float]


class Watch:
    """Is shown the windows in order. A check alerts if its change is both beyond chance and large enough."""

    def __init__(
        self, labels: Sequence[str], events: float, *, least_rise: float, least_drift: float, seed: int
    ) -> None:
        self._labels, self._events = labels, events
        self._least_rise, self._least_drift = least_rise, least_drift
        self._random = np.random.default_rng(seed)
        self._steps: list[_Pair] = []
        self._seen = 0
        self._earlier: Any = None
        self._latest: Any = None
        self.first_half: Any = None
        self._halfway = ""
        self.unchecked: list[str] = []
        """The comparisons that had too few events."""

    def add(self, window: csr_array) -> tuple[float, float] | None:
        """The window's divergence from the one before, as it is and shuffled."""
        found = None
        if self._latest is not None:
            label = self._labels[self._seen]
            self._earlier = self._latest if self._earlier is None else self._earlier + self._latest
            is_last = self._seen == len(self._labels) - 1
            if self.first_half is None and (
                is_last or self._earlier.sum() + window.sum() / 2 >= self._events / 2
            ):
                self.first_half, self._halfway = self._earlier, label
            steps = self._compare(f"{label} against the window before", self._latest, window)
            self._steps += steps
            found = steps[0].divergence if steps else self._divergence(self._latest, window)
        self._latest, self._seen = window, self._seen + 1
        return found

    def checks(self) -> list[dict[str, Any]]:
        if self._earlier is None:
            return []
        families = [self._steps]
        if self._seen > 2:
            later = self._earlier - self.first_half + self._latest
            families.append(self._compare(f"from {self._halfway} on against before", self.first_half, later))
            if self._halfway != self._labels[-1]:
                families.append(
                    self._compare(
                        f"the last window, {self._labels[-1]}, against all before",
                        self._earlier,
                        self._latest,
                    )
                )
        return [
            check
            for judge in (self._judge_rise, self._judge_drift)
            for pairs in families
            for check in judge(pairs)
        ]

    def _compare(self, comparison: str, before: csr_array, after: csr_array) -> list[_Pair]:
        if not (changes.is_testable(before) and changes.is_testable(after)):
            self.unchecked.append(comparison)
            return []
        return [
            _Pair(
                comparison,
                changes.rise(before, after),
                changes.drift(before, after),
                self._divergence(before, after),
            )
        ]

    def _divergence(self, before: csr_array, after: csr_array) -> tuple[float, float]:
        return changes.divergence(before.sum(axis=0), after.sum(axis=0), self._random)

    def _judge_rise(self, pairs: Sequence[_Pair]) -> list[dict[str, Any]]:
        found: list[dict[str, Any]] = []
        for pair in pairs:
            effect, p_value = (
                pair.rise.after / pair.rise.before - 1,
                min(1.0, pair.rise.p_value() * len(pairs)),
            )
            found.append(
                {
                    "kind": "concentration",
                    "comparison": pair.comparison,
                    "effect": effect,
                    "interval": pair.rise.interval(),
                    "before": pair.rise.before,
                    "after": pair.rise.after,
                    "p_value": p_value,
                    "alert": bool(p_value < LEVEL and effect >= self._least_rise),
                }
            )
        return sorted(found, key=lambda check: (not check["alert"], check["p_value"], -check["effect"]))[:1]

    def _judge_drift(self, pairs: Sequence[_Pair]) -> list[dict[str, Any]]:
        if not pairs:
            return []

        def is_large(pair: _Pair) -> bool:
            return pair.divergence[0] - pair.divergence[1] >= self._least_drift

        pair = max(pairs, key=lambda pair: (is_large(pair), pair.drift.score))
        observed, shuffled = pair.divergence
        p_value = min(1.0, pair.drift.p_value(self._random, resolution=LEVEL / len(pairs)) * len(pairs))
        return [
            {
                "kind": "drift",
                "comparison": pair.comparison,
                "effect": observed - shuffled,
                "jensen_shannon": observed,
                "shuffled": shuffled,
                "p_value": p_value,
                "alert": p_value < LEVEL and is_large(pair),
            }
        ]
