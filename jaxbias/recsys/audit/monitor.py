"""One pass over the windows, for the figures and for the checks on the whole log and on each segment."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np

from jaxbias.recsys.audit.baseline import Baseline
from jaxbias.recsys.audit.counts import Counts
from jaxbias.recsys.audit.figures import WindowFigures
from jaxbias.recsys.audit.judging import Check, Judge
from jaxbias.recsys.audit.timeline import Timeline
from jaxbias.recsys.audit.watches import Watch
from jaxbias.recsys.concentration import concentration, head_items
from jaxbias.recsys.logs.items import Listing
from jaxbias.recsys.logs.times import Clock


class Monitor:
    def __init__(
        self,
        counts: Counts,
        timeline: Timeline,
        baseline: Baseline | None,
        clock: Clock,
        listing: Listing,
        *,
        seed: int,
        **bars: float,
    ) -> None:
        """`bars` are those of a `Judge`."""
        self._counts, self._timeline, self._clock, self._listing = counts, timeline, clock, listing
        self._stored = baseline.add_to(counts, timeline.windows) if baseline else []
        self.total = counts.total()
        self._figures = WindowFigures(self.total, len(counts.starts), seed)
        sizes = [self.total.sum(), *counts.segment_events()[: len(counts.segments)]]
        judges = [
            Judge(**bars, seed=seed, segments=len(counts.segments) if at else 0) for at in range(len(sizes))
        ]
        self._watches: list[Watch] = [
            timeline.watch(judge, windows=len(counts.starts), events=events)
            for judge, events in zip(judges, sizes, strict=True)
        ]

    def run(self, progress: Callable[[str, float], None]) -> dict[str, Any]:
        counts = self._counts
        # DuckDB works out the users' figures while NumPy compares the windows.
        pool = ThreadPoolExecutor(1)
        try:
            by_users = pool.map(counts.by_users, [None, *counts.starts])
            self._show_windows(lambda done: progress("comparing windows", 0.7 * done))
            progress("comparing longer periods", 0.7)
            checks = [
                {"segment": segment} | check
                for segment, watch in zip([None, *counts.segments], self._watches, strict=True)
                for check in watch.checks()
            ]
            progress("users' own concentration", 0.9)
            whole, *each = by_users
        finally:
            pool.shutdown(cancel_futures=True)
        self._name_movers(checks)
        return {
            "items": counts.items,
            "unused_items": counts.items - counts.used_items,
            **whole,
            **self._figures.whole(),
            "alerts": [check for check in checks if check["alert"]],
            "checks": checks,
            "unchecked": self._watches[0].judge.unchecked,
            "null": "users" if counts.by_user else "events",
            "segments": self._segments(checks),
            "windows": [
                {"start": self._clock.show(start), **own, **window}
                for start, own, window in zip(counts.starts, each, self._figures.windows(), strict=True)
            ],
        }

    def _show_windows(self, progress: Callable[[float], None]) -> None:
        counts, timeline = self._counts, self._timeline
        for start in timeline.to_compare(self._stored, counts.starts):
            for watch, window in zip(self._watches, counts.window(start, "earlier"), strict=True):
                watch.add(self._clock.show(start), window, is_new=False)
        for at, start in enumerate(counts.starts):
            progress(at / len(counts.starts))
            windows = counts.window(start)
            self._figures.add(windows[0].sum(axis=0)[: counts.items])
            for watch, window in zip(self._watches, windows, strict=True):
                if timeline.is_watched(start):
                    watch.add(self._clock.show(start), window, is_new=timeline.is_new(start))

    def _name_movers(self, checks: Sequence[Check]) -> None:
        names = self._counts.names({mover["item"] for check in checks for mover in check["movers"]})
        titles = self._listing.titles(self._counts.database, names.values())
        for check in checks:
            check["items"] = [names[mover["item"]] for mover in check["movers"]]
            check["movers"] = [
                mover | {"item": name, "title": titles.get(name)}
                for mover, name in zip(check["movers"], check["items"], strict=True)
            ]

    def _segments(self, checks: Sequence[Check]) -> list[dict[str, Any]]:
        found, head = [], head_items(self.total)
        for name, watch, used in zip(
            self._counts.segments, self._watches[1:], self._counts.by_segment(), strict=True
        ):
            own = [check for check in checks if check["segment"] == name]
            figures = (
                concentration(used, head) if used.any() else dict.fromkeys(concentration(self.total, head))
            )
            found.append(
                {
                    "segment": name,
                    "events": int(np.sum(used)),
                    **figures,
                    "checks": len(own),
                    "alerts": sum(check["alert"] for check in own),
                    "unchecked": watch.judge.unchecked,
                }
            )
        return found
