"""From a family of comparisons to its two checks: for a rise in concentration, and for drift."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from jaxbias.recsys.audit import changes
from jaxbias.recsys.audit.checks import (
    Check,
    ConcentrationCheck,
    DriftCheck,
    Mover,
)

LEVEL = 0.001
"""Of each check, so that the whole log's nine fire on at most 9 stationary logs in 1,000, and the segments' on 5."""
MOVERS = 5
SUSPECT_SCORE = 3.0


@dataclass(frozen=True)
class Pair:
    comparison: str
    window: str
    """The first window of the later period."""
    rise: changes.Rise
    drift: changes.Drift
    divergence: tuple[float, float]
    movers: dict[str, list[Mover]]
    """For each kind of check."""
    is_lasting: bool = False
    """Whether the later period runs from `window` to the end."""


class Judge:
    """A check alerts if its change is beyond chance, large enough, and unusual for this log."""

    def __init__(
        self,
        is_unusual: Callable[[str, Pair], bool],
        *,
        least_rise: float,
        least_drift: float,
        seed: int,
        segments: int = 0,
    ) -> None:
        """`segments` is how many there are, if this judges one of them."""
        self._is_unusual, self.least_rise, self._least_drift = is_unusual, least_rise, least_drift
        self._random = np.random.default_rng(seed)
        self.rivals = max(1, 2 * segments)
        self.unchecked: list[str] = []
        """The comparisons that had too few events."""

    def compare(
        self, comparison: str, window: str, before: csr_array, after: csr_array, *, is_lasting: bool = False
    ) -> list[Pair]:
        if not (changes.is_testable(before) and changes.is_testable(after)):
            self.unchecked.append(comparison)
            return []
        items, before, after = changes.narrowed(before, after)
        totals = before.sum(axis=0), after.sum(axis=0)
        first, second = (total / total.sum() for total in totals)
        credible = _beyond_chance(second - first, *totals)
        moved = {
            "concentration": credible * np.where(second > first, second**2 - first**2, 0),
            "drift": credible * abs(second - first),
        }
        movers = {
            kind: [Mover(int(items[at]), first[at], second[at]) for at in largest(by)]
            for kind, by in moved.items()
        }
        rise, drift = changes.rise(before, after), changes.drift(before, after)
        return [Pair(comparison, window, rise, drift, self.divergence(before, after), movers, is_lasting)]

    def divergence(self, before: csr_array, after: csr_array) -> tuple[float, float]:
        draws = changes.SHUFFLED_ITEMS // self.rivals
        return changes.divergence(before.sum(axis=0), after.sum(axis=0), self._random, draws)

    def distance(self, before: csr_array, after: csr_array) -> float:
        """The divergence that chance does not explain."""
        observed, shuffled = self.divergence(before, after)
        return observed - shuffled

    def may_differ(self, before: csr_array, after: csr_array) -> bool:
        """A far lower bar than an alert's, and in either direction."""
        _, before, after = changes.narrowed(before, after)
        rise = changes.rise(before, after)
        if abs(rise.score) > SUSPECT_SCORE and abs(np.log(rise.after / rise.before)) >= self.least_rise / 2:
            return True
        if changes.drift(before, after).score <= SUSPECT_SCORE:
            return False
        return self.distance(before, after) >= self._least_drift / 2

    def checks(self, families: Sequence[Sequence[Pair]]) -> list[Check]:
        return [judge(pairs) for judge in (self._rise, self._drift) for pairs in families if pairs]

    def _rise(self, pairs: Sequence[Pair]) -> Check:
        found: list[Check] = []
        for pair in pairs:
            effect = pair.rise.after / pair.rise.before - 1
            p_value = min(1.0, pair.rise.p_value() * len(pairs) * self.rivals)
            shared = self._ruling("concentration", pair, effect, p_value, effect >= self.least_rise)
            found.append(
                ConcentrationCheck(
                    **shared, interval=pair.rise.interval(), before=pair.rise.before, after=pair.rise.after
                )
            )
        return min(found, key=lambda check: (not check.alert, check.p_value, -check.effect))

    def _drift(self, pairs: Sequence[Pair]) -> Check:
        def is_large(pair: Pair) -> bool:
            return pair.divergence[0] - pair.divergence[1] >= self._least_drift

        pair, tries = (
            max(
                pairs, key=lambda pair: (is_large(pair) and self._is_unusual("drift", pair), pair.drift.score)
            ),
            len(pairs) * self.rivals,
        )
        observed, shuffled = pair.divergence
        p_value = min(1.0, pair.drift.p_value(self._random, resolution=LEVEL / tries) * tries)
        shared = self._ruling("drift", pair, observed - shuffled, p_value, is_large(pair))
        return DriftCheck(**shared, jensen_shannon=observed, shuffled=shuffled)

    def _ruling(self, kind: str, pair: Pair, effect: float, p_value: float, is_large: bool) -> dict[str, Any]:
        is_unusual = self._is_unusual(kind, pair)
        return {
            "comparison": pair.comparison,
            "window": pair.window,
            "since": pair.window,
            "effect": effect,
            "p_value": p_value,
            "unusual": is_unusual,
            "alert": bool(p_value < LEVEL and is_large and is_unusual),
            "movers": pair.movers[kind],
        }


def _beyond_chance(move: np.ndarray, before: np.ndarray, after: np.ndarray) -> np.ndarray:
    """From 0 to 1 for each item's move, and 1/2 at two standard errors, so that noise is not named first."""
    return move**2 / (move**2 + 4 * (before + after) / (before.sum() * after.sum()))


def largest(values: np.ndarray) -> np.ndarray:
    top = np.argpartition(-values, min(MOVERS, len(values) - 1))[:MOVERS]
    top = top[values[top] > 0]
    return top[np.lexsort((top, -values[top]))]
