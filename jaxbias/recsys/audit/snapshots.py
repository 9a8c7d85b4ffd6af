"""One window boiled down to a number for each watch, so that its counts need not be kept."""

from collections import deque
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.sparse import csr_array
from scipy.special import gammaln, kl_div, stdtr

from jaxbias.recsys.audit.changes import collision_chance
from jaxbias.recsys.audit.checks import (
    Mover,
)
from jaxbias.recsys.audit.judging import MOVERS, largest
from jaxbias.runtime.estimates import jackknife_variance

# Coverage leaves out so many of the most used items, so that one hit does not pass for a lost tail.
HITS = 5
TOP_KEPT = 50
# A surge at least doubles an item's share, and gives it this much of all events.
LEAST_SURGE = 0.005


@dataclass(frozen=True)
class Surge:
    size: float
    """The root of its Poisson deviance for each event, in which chance is alike for rare and for common items."""
    p_value: float
    is_large: bool
    movers: list[Mover]


@dataclass(frozen=True)
class Snapshot:
    label: str
    is_new: bool
    events: float
    items: int
    log_hhi: float
    log_hhi_noise: float
    """Its deviation under chance."""
    drift: float
    """From the window before. It is 0 on average if nothing changed, and 1 if they share no item."""
    drift_noise: float
    surge: Surge | None
    uses: tuple[np.ndarray, np.ndarray]
    """Each count that an item has, and how many have it."""
    spread: float
    """The variance that groups of users give the number of items."""
    top: dict[int, float]
    lost: list[Mover]
    """The largest old items of the window before that have no event now."""

    @cached_property
    def tail_events(self) -> float:
        return float(self.uses[0] @ self.uses[1])

    def coverage(self, events: float) -> float:
        """The distinct items expected in so many of its events (Hurlbert's rarefaction). NaN if it has fewer."""
        (counts, items), total = self.uses, self.tail_events
        if not 0 < events <= total:
            return np.nan
        rest = np.maximum(total - counts, events)
        missed = np.exp(
            gammaln(rest + 1) - gammaln(rest - events + 1) - gammaln(total + 1) + gammaln(total - events + 1)
        )
        return float(items @ (1 - missed * (total - counts >= events)))


class Camera:
    """Is shown the windows in order. It remembers the last few, against which an item can surge."""

    def __init__(self, remembered: int) -> None:
        self._recent: deque[tuple[np.ndarray, np.ndarray]] = deque(maxlen=remembered)

    def take(self, label: str, window: csr_array, is_old: np.ndarray, *, is_new: bool) -> Snapshot:
        totals = window.sum(axis=0)
        items, events = np.flatnonzero(totals), float(totals.sum())
        counts, groups = totals[items], np.bincount(window.indices, minlength=len(totals))
        ranked = np.argsort(-counts, kind="stable")
        alone = np.diff(np.r_[0, np.cumsum(groups[window.indices] == 1)][window.indptr])
        drift, noise, surge, lost = np.nan, np.nan, None, []
        if self._recent:
            before, uses = self._recent[-1]
            drift, noise = _drift(uses, totals[before], counts[~np.isin(items, before, kind="table")])
            surge = self._surge(window, totals, items[is_old[items]])
            gone = uses / uses.sum() * (totals[before] == 0) * (is_old[before] | ~is_old.any())
            lost = [Mover(int(before[at]), gone[at], 0.0) for at in largest(gone)]
        hhi, without_each_group, collisions = collision_chance(window)
        self._recent.append((items.astype(np.int32), counts))
        return Snapshot(
            label=label,
            is_new=is_new,
            events=events,
            items=len(items),
            log_hhi=float(np.log(hhi)),
            log_hhi_noise=float(np.sqrt(max(jackknife_variance(np.log(without_each_group)), 1 / collisions))),
            drift=drift,
            drift_noise=noise,
            surge=surge,
            uses=np.unique(counts[ranked[HITS:]], return_counts=True),
            spread=float(len(alone) * alone.var()),
            top={int(items[at]): counts[at] / events for at in ranked[:TOP_KEPT]},
            lost=lost,
        )

    def _surge(self, window: csr_array, totals: np.ndarray, old: np.ndarray) -> Surge | None:
        """Each old item against its highest recent share, so that one which stays high, or peaks weekly, is no news."""
        if not len(old):
            return None
        highest, events = np.zeros(len(totals)), totals.sum()
        for items, counts in self._recent:
            highest[items] = np.maximum(highest[items], counts / counts.sum())
        # One more event is granted, so that an item with none is not infinitely surprising.
        now, expected = totals[old] / events, highest[old] + 1 / self._recent[-1][1].sum()
        sizes = np.sqrt(kl_div(now, expected)) * (now > expected)
        if not len(top := largest(sizes)):
            return Surge(0.0, 1.0, False, [])
        before, after, by_group = highest[old[top]], totals[old[top]] / events, window.sum(axis=1)
        # It counts only as far as different groups of users share it, so one user's burst is no surge.
        residuals = window[:, old[top]].toarray() - np.outer(by_group, after)
        variance = np.maximum(np.sum(residuals**2, axis=0), after * events * (1 - after)) / events**2
        variance += (before + 1 / self._recent[-1][1].sum()) / self._recent[-1][1].sum()
        p_values = len(old) * stdtr(np.count_nonzero(by_group) - 1, (before - after) / np.sqrt(variance))
        is_large = (after >= 2 * before) & (after - before >= LEAST_SURGE)
        order = np.argsort(~(is_large & (p_values < 0.01)), kind="stable")[:MOVERS]
        movers = [Mover(int(old[top[at]]), before[at], after[at]) for at in order]
        return Surge(float(sizes[top[order[0]]]), float(p_values[order[0]]), bool(is_large[order[0]]), movers)


def _drift(before: np.ndarray, after: np.ndarray, only_after: np.ndarray) -> tuple[float, float]:
    """Pearson's χ² for two windows less its mean under chance, for each event; and its deviation under chance."""
    first, pooled = np.r_[before, 0 * only_after], np.r_[before + after, only_after]
    events, share = pooled.sum(), before.sum() / pooled.sum()
    excess = np.sum((first - pooled * share) ** 2 / pooled) / (share * (1 - share)) - len(pooled) + 1
    return float(excess / events), float(np.sqrt(2 * len(pooled)) / events)
