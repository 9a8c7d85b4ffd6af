"""One pass over the windows, for the figures and for the checks on the whole log and on each segment."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial

import numpy as np
from scipy.sparse import csr_array

from jaxbias.recsys.audit.baseline import Baseline
from jaxbias.recsys.audit.checker import Checker, by_importance
from jaxbias.recsys.audit.checks import (
    Check,
)
from jaxbias.recsys.audit.counts import Counts
from jaxbias.recsys.audit.figures import WindowFigures
from jaxbias.recsys.audit.result import Monitoring, Segment, Window
from jaxbias.recsys.audit.series import Ages
from jaxbias.recsys.audit.timeline import Timeline
from jaxbias.recsys.concentration import concentration, head_of_used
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
        self._ages = Ages(counts.width, timeline.windows.old_after)
        watched = sum(map(timeline.is_watched, counts.starts))
        self._checkers = [
            Checker(
                partial(timeline.periods, windows=watched, events=events),
                self._ages,
                seed=seed,
                segments=len(counts.segments) if at else 0,
                **bars,
            )
            for at, events in enumerate(sizes)
        ]

    def run(self, progress: Callable[[str, float], None]) -> Monitoring:
        counts = self._counts
        # DuckDB works out the users' figures while NumPy compares the windows.
        pool = ThreadPoolExecutor(1)
        try:
            by_users = pool.map(counts.by_users, [None, *counts.starts])
            self._show_windows(lambda done: progress("comparing windows", 0.7 * done))
            progress("comparing longer periods", 0.7)
            checks = [
                replace(check, segment=segment)
                for segment, checker in zip([None, *counts.segments], self._checkers, strict=True)
                for check in checker.checks()
            ]
            progress("users' own concentration", 0.9)
            whole, *each = by_users
        finally:
            pool.shutdown(cancel_futures=True)
        self._name_movers(checks)
        return Monitoring(
            items=counts.items,
            unused_items=counts.items - counts.used_items,
            **whole,
            **self._figures.whole(),
            alerts=by_importance([check for check in checks if check.alert]),
            checks=checks,
            unchecked=self._checkers[0].judge.unchecked,
            watches=self._checkers[0].series.watches(),
            learned=self._checkers[0].series.has_history,
            null="users" if counts.by_user else "events",
            segments=self._segments(checks),
            windows=[
                Window(start=self._clock.show(start), **own, **window)
                for start, own, window in zip(counts.starts, each, self._figures.windows(), strict=True)
            ],
        )

    def _show_windows(self, progress: Callable[[float], None]) -> None:
        counts, timeline = self._counts, self._timeline
        for start in self._stored:
            self._show(start, counts.window(start, "earlier"), is_new=False)
        for at, start in enumerate(counts.starts):
            progress(at / len(counts.starts))
            windows = counts.window(start)
            self._figures.add(windows[0].sum(axis=0)[: counts.items])
            if timeline.is_watched(start):
                self._show(start, windows, is_new=timeline.is_new(start))

    def _show(self, start: int, windows: Sequence[csr_array], *, is_new: bool) -> None:
        self._ages.add(windows[0])
        for checker, window in zip(self._checkers, windows, strict=True):
            checker.add(self._clock.show(start), window, is_new=is_new)

    def short_window(self) -> list[str]:
        """A remark, if the last window that could be checked has far fewer events than is usual."""
        windows = self._checkers[0].series.windows
        if (
            len(windows) < 2
            or (last := windows[-1]).events >= (usual := np.median([own.events for own in windows[:-1]])) / 3
        ):
            return []
        return [
            f"The last window, from {last.label}, is short: it has {last.events:,.0f} events, where {usual:,.0f} is "
            "usual. If it is over, the export was cut short."
        ]

    def _name_movers(self, checks: Sequence[Check]) -> None:
        names = self._counts.names({mover.item for check in checks for mover in check.movers})
        titles = self._listing.titles(self._counts.database, names.values())
        for check in checks:
            check.items = [names[mover.item] for mover in check.movers]
            check.movers = [
                replace(mover, item=name, title=titles.get(name))
                for mover, name in zip(check.movers, check.items, strict=True)
            ]

    def _segments(self, checks: Sequence[Check]) -> list[Segment]:
        found, head = [], head_of_used(self.total)
        for name, checker, used in zip(
            self._counts.segments, self._checkers[1:], self._counts.by_segment(), strict=True
        ):
            own = [check for check in checks if check.segment == name]
            figures = (
                concentration(used, head)
                if used.any()
                else dict.fromkeys(concentration(self.total, head), np.nan)
            )
            found.append(
                Segment(
                    segment=name,
                    events=int(np.sum(used)),
                    **figures,
                    checks=len(own),
                    alerts=sum(check.alert for check in own),
                    unchecked=checker.judge.unchecked,
                )
            )
        return found
