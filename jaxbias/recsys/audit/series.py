"""A log's watches over time: which changes are unusual for it, and the checks for surge, coverage and creep.

A watch is unusual if it is 4 robust deviations above the median of up to 60 other windows, or 3.5 for a surge.
Twice the highest HHI is unusual in any case.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy.sparse import csr_array
from scipy.special import ndtr

from jaxbias.recsys.audit.bands import BANDS, LEAST_HISTORY, Band, creep_in, deviation
from jaxbias.recsys.audit.changes import is_testable
from jaxbias.recsys.audit.checks import (
    Check,
    ConcentrationCheck,
    CoverageCheck,
    Mover,
    SurgeCheck,
)
from jaxbias.recsys.audit.judging import LEVEL, MOVERS, Pair
from jaxbias.recsys.audit.snapshots import Camera, Snapshot

# The fall in coverage that matters, from the usual and from the window before.
LEAST_FALL, LEAST_STEP = 0.2, 0.1
LONGEST_HISTORY = 60


@dataclass(frozen=True)
class Reading:
    """A watch in one window."""

    start: str
    is_new: bool
    value: float
    usual: float
    limit: float


class Ages:
    """When each item was first seen, in the whole log."""

    def __init__(self, items: int, old_after: int) -> None:
        """An item is old after so many windows, or else after half of those that there are, and at least three."""
        self.old_after, self._first, self._now = (
            old_after,
            np.full(items, np.iinfo(np.int32).max, np.int32),
            -1,
        )
        self.is_old = np.zeros(items, bool)

    def add(self, window: csr_array) -> None:
        self._now += 1
        self.is_old = self._first <= self._now - max(min(self.old_after, self._now // 2), 3)
        self._first[window.indices] = np.minimum(self._first[window.indices], self._now)


class Series:
    def __init__(self, ages: Ages) -> None:
        self._ages, self._camera = ages, Camera(min(ages.old_after, 8) + 1)
        self.windows: list[Snapshot] = []

    def add(self, label: str, window: csr_array, *, is_new: bool) -> None:
        if is_testable(window):
            self.windows.append(self._camera.take(label, window, self._ages.is_old, is_new=is_new))

    @property
    def has_history(self) -> bool:
        """Whether the last window has a band for concentration, coverage and drift. That for a surge comes later."""
        return len(self.windows) > LEAST_HISTORY + 1

    def is_unusual(self, kind: str, pair: Pair) -> bool:
        """Whether a change in concentration or drift is. Where the log does not churn, any beyond chance is."""
        at = next((at for at, own in enumerate(self.windows) if own.label == pair.window), None)
        if at is None or not self._churns:
            return True
        values = self._values[kind]
        if kind == "concentration" and pair.is_lasting:
            band, value = BANDS[kind](values[max(at - LONGEST_HISTORY, 0) : at]), np.median(values[at:])
            band = band or self._band(kind, values, at)
        else:
            band, value = self._band(kind, values, at), values[at]
        return band is None or bool(value > band.limit)

    def checks(self, *, least_rise: float, rivals: int) -> list[Check]:
        """`rivals` is how many such series are checked at once."""
        news = [at for at, own in enumerate(self.windows) if own.is_new and at]
        found = []
        for kind in (self._coverage_check, self._surge_check):
            own = [check for at in news if (check := kind(at, len(news) * rivals))]
            found += sorted(own, key=lambda check: (not check.alert, -abs(check.effect)))[:1]
        return [*found, *(self._creep_check(least_rise, rivals) if news else ())]

    def watches(self) -> dict[str, list[Reading]]:
        """For the report: each watch's value in each window, with its usual value and its limit there."""
        shown: dict[str, Any] = {
            "concentration": np.exp,
            "surge": float,
            "drift": float,
            "coverage": lambda value: np.exp(-value),
        }
        values = self._values | {"coverage": self._lack(self._usual_events)}
        return {
            kind: [
                Reading(
                    own.label,
                    own.is_new,
                    *map(show, (values[kind][at], *(self._band(kind, values[kind], at) or [np.nan] * 2))),
                )
                for at, own in enumerate(self.windows)
            ]
            for kind, show in shown.items()
        }

    @cached_property
    def _values(self) -> dict[str, np.ndarray]:
        return {
            "concentration": np.array([own.log_hhi for own in self.windows]),
            "drift": np.array([own.drift for own in self.windows]),
            "surge": np.array([own.surge.size if own.surge else np.nan for own in self.windows]),
        }

    @cached_property
    def _churns(self) -> bool:
        """Whether its windows most often differ by more than chance: from the one before, or in HHI."""

        def is_beyond_chance(scores: Sequence[float]) -> bool:
            return len(scores) >= LEAST_HISTORY and bool(np.median(scores) * np.sqrt(len(scores)) > 4)

        def swings(windows: Sequence[Snapshot]) -> bool:
            scatter = deviation(np.array([own.log_hhi for own in windows] or [0]))
            return is_beyond_chance([scatter / own.log_hhi_noise - 1 for own in windows])

        past = [own for own in self.windows if not own.is_new or self.windows[0].is_new]
        # Small windows hide their drift in noise. HHI must swing in both halves, or one shift would pass for churn.
        return is_beyond_chance([own.drift / own.drift_noise for own in past[1:]]) or (
            swings(past[: len(past) // 2]) and swings(past[len(past) // 2 :])
        )

    @cached_property
    def _usual_events(self) -> float:
        """As many as every window has, but for short ones."""
        sizes = np.array([own.tail_events for own in self.windows] or [0])
        return float(sizes[sizes >= np.median(sizes) / 2].min())

    def _lack(self, events: float) -> np.ndarray:
        """Minus the logarithm of each window's coverage, so that high is bad, as for the other watches."""
        return -np.log([own.coverage(events) for own in self.windows])

    def _band(self, kind: str, values: np.ndarray, at: int) -> Band | None:
        """From the windows before. Where the whole log is checked, later ones make up for too few."""
        first = max(at - LONGEST_HISTORY, 0)
        later = values[at + 1 : first + LONGEST_HISTORY] if self.windows[0].is_new else values[:0]
        return BANDS[kind](np.r_[values[first:at], later])

    def _surge_check(self, at: int, tries: int) -> Check | None:
        if not (surge := self.windows[at].surge) or not surge.movers:
            return None
        band, gain = (
            self._band("surge", self._values["surge"], at),
            surge.movers[0].after - surge.movers[0].before,
        )
        is_unusual = band is None or surge.size > band.limit
        comparison = f"old items in {self.windows[at].label} against their highest recent shares"
        shared = self._ruling(comparison, at, gain, surge.p_value * tries, surge.is_large, is_unusual)
        return SurgeCheck(**shared, movers=surge.movers)

    def _coverage_check(self, at: int, tries: int) -> Check | None:
        window = self.windows[at]
        events = min(window.tail_events, self._usual_events)
        lack = self._lack(events) if events < self._usual_events else self._usual_lack
        earlier = np.exp(-lack[max(at - LONGEST_HISTORY, 0) : at])
        if not len(earlier := earlier[np.isfinite(earlier)]) or not np.isfinite(lack[at]):
            return None
        before, after, band = (
            float(np.median(earlier)),
            float(np.exp(-lack[at])),
            self._band("coverage", lack, at),
        )
        # Items come and go one by one, unless one user brings many.
        inflation = max(1, *(own.spread / own.items for own in self.windows[at - 1 : at + 1]))
        p_value = ndtr((after - before) / np.sqrt(inflation * (after + before / len(earlier) ** 0.5)))
        is_large = after <= min((1 - LEAST_FALL) * before, (1 - LEAST_STEP) * earlier[-1])
        comparison = f"distinct items in {events:,.0f} events of {window.label} against the usual"
        is_unusual = band is None or lack[at] > band.limit
        shared = self._ruling(comparison, at, after / before - 1, p_value * tries, is_large, is_unusual)
        return CoverageCheck(**shared, movers=window.lost, before=before, after=after, events=events)

    @cached_property
    def _usual_lack(self) -> np.ndarray:
        return self._lack(self._usual_events)

    def _creep_check(self, least_rise: float, rivals: int) -> Iterator[Check]:
        first = max(len(self.windows) - 4 * LONGEST_HISTORY, 0)
        if (creep := creep_in(self._values["concentration"][first:])) is None:
            return
        start, last, rise = (
            self.windows[first + creep.start],
            self.windows[-1],
            float(np.expm1(creep.after - creep.before)),
        )
        # An item that was not among the most used had at most the least of their shares.
        moves = [
            Mover(item, start.top.get(item, min(start.top.values())), share)
            for item, share in last.top.items()
        ]
        movers = sorted(
            (own for own in moves if own.after > own.before), key=lambda own: own.before**2 - own.after**2
        )
        comparison, is_large = f"a steady rise from {start.label} to {last.label}", rise >= 2 * least_rise
        shared = self._ruling(comparison, -1, rise, creep.p_value * rivals, is_large, creep.is_unusual)
        shared["since"] = start.label
        yield ConcentrationCheck(
            **shared,
            movers=movers[:MOVERS],
            interval=None,
            before=np.exp(creep.before),
            after=np.exp(creep.after),
        )

    def _ruling(
        self, comparison: str, at: int, effect: float, p_value: float, is_large: bool, is_unusual: bool
    ) -> dict[str, Any]:
        return {
            "comparison": comparison,
            "window": self.windows[at].label,
            "since": self.windows[at].label,
            "effect": effect,
            "p_value": min(1.0, float(p_value)),
            "unusual": bool(is_unusual),
            "alert": bool(p_value < LEVEL and is_large and is_unusual),
        }
