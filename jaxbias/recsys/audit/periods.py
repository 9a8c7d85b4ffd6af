"""Which periods to compare. Each of these is shown the windows in order, and then gives its checks.

New windows are held against the reference: the latest stretch of earlier windows in which nothing changed. So an
old incident is no part of it, and after a lasting shift the new level is the reference. If the new windows match
the state before a short incident, that state is the reference, and the recovery is no alert. If they match neither,
the nearer one is.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any

from scipy.sparse import csr_array

from jaxbias.recsys.audit.changes import is_testable
from jaxbias.recsys.audit.checks import (
    Check,
)
from jaxbias.recsys.audit.judging import Judge, Pair
from jaxbias.runtime.wording import counted


class Periods(ABC):
    def __init__(self, judge: Judge) -> None:
        self.judge = judge

    @abstractmethod
    def add(self, label: str, window: csr_array, *, is_new: bool) -> None: ...

    @abstractmethod
    def checks(self) -> list[Check]: ...


class AllPeriods(Periods):
    """Each window against the one before, the later half against the earlier, and the last against all before."""

    def __init__(self, judge: Judge, *, windows: int, events: float) -> None:
        super().__init__(judge)
        self._windows, self._events = windows, events
        self._steps: list[Pair] = []
        self._labels: list[str] = []
        self._earlier: Any = None
        self._latest: Any = None
        self._first_half: Any = None
        self._halfway = ""

    def add(self, label: str, window: csr_array, *, is_new: bool = True) -> None:
        self._labels.append(label)
        if self._latest is not None:
            self._earlier = _joined(self._earlier, self._latest)
            if self._first_half is None and (
                len(self._labels) == self._windows
                or self._earlier.sum() + window.sum() / 2 >= self._events / 2
            ):
                self._first_half, self._halfway = self._earlier, label
            self._steps += self.judge.compare(
                f"{label} against the window before", label, self._latest, window
            )
        self._latest = window

    def checks(self) -> list[Check]:
        families, compare, halfway = [self._steps], self.judge.compare, self._halfway
        if len(self._labels) > 2:
            later, last = self._earlier - self._first_half + self._latest, self._labels[-1]
            families.append(
                compare(
                    f"from {halfway} on against before", halfway, self._first_half, later, is_lasting=True
                )
            )
            if halfway != last:
                families.append(
                    compare(f"the last window, {last}, against all before", last, self._earlier, self._latest)
                )
        return self.judge.checks(families)


@dataclass
class _Stretch:
    """Windows in a row."""

    label: str
    counts: csr_array
    windows: int = 1
    since_its_end: int = 0

    def followed_by(self, later: "_Stretch") -> "_Stretch":
        return _Stretch(self.label, self.counts + later.counts, self.windows + later.windows)


class NewPeriods(Periods):
    """New windows against the unchanged stretch of windows that leads up to them, so no old incident counts."""

    def __init__(self, judge: Judge) -> None:
        super().__init__(judge)
        self._stretches: list[_Stretch] = []
        self._too_small: _Stretch | None = None
        self._steps: list[Pair] = []
        self._first: _Stretch | None = None
        self._earlier: Any = None
        self._latest: Any = None
        self._last = ""

    def add(self, label: str, window: csr_array, *, is_new: bool) -> None:
        if not is_new:
            return self._remember(_Stretch(label, window))
        if self._first is None or not is_testable(self._first.counts):
            # A cut can leave a sliver of a window, which joins the next.
            window = _joined(self._latest, window)
            self._first = _Stretch(label, window)
        else:
            self._steps += self.judge.compare(
                f"{label} against the window before", label, self._latest, window
            )
            self._earlier = _joined(self._earlier, self._latest)
        self._latest, self._last = window, label

    def checks(self) -> list[Check]:
        if self._first is None or (before := self._reference(self._first.counts)) is None:
            return self.judge.checks([self._steps])
        compare, first, last = self.judge.compare, self._first.label, self._last
        against = f"against the {counted(before.windows, 'window')} from {before.label}"
        families = [compare(f"{first} {against}", first, before.counts, self._first.counts) + self._steps]
        if self._earlier is not None:
            families += [
                compare(
                    f"from {first} on {against}",
                    first,
                    before.counts,
                    self._earlier + self._latest,
                    is_lasting=True,
                ),
                compare(
                    f"the last window, {last}, against all from {before.label}",
                    last,
                    before.counts + self._earlier,
                    self._latest,
                ),
            ]
        return self.judge.checks(families)

    def _remember(self, latest: _Stretch) -> None:
        latest = self._too_small.followed_by(latest) if self._too_small else latest
        self._too_small = None if is_testable(latest.counts) else latest
        if self._too_small:
            return
        added = latest.windows
        if self._stretches and not self.judge.may_differ(self._stretches[-1].counts, latest.counts):
            latest = self._stretches.pop().followed_by(latest)
        for stretch in self._stretches:
            stretch.since_its_end += added
        # A state is still the usual one while it has lasted longer than it has been over.
        self._stretches = [*(one for one in self._stretches if one.windows >= one.since_its_end), latest]

    def _reference(self, opening: csr_array) -> _Stretch | None:
        """The end of an incident is no news: new windows are held against a state that they match, or the nearest."""
        if not self._stretches:
            return self._too_small
        alike = (
            stretch
            for stretch in reversed(self._stretches)
            if not (is_testable(opening) and self.judge.may_differ(stretch.counts, opening))
        )
        return next(alike, None) or min(
            self._stretches, key=lambda one: self.judge.distance(one.counts, opening)
        )


class TwoLogs(Periods):
    """All the new windows against all the old, for two exports that have no times."""

    def __init__(self, judge: Judge) -> None:
        super().__init__(judge)
        self._sides: dict[bool, Any] = {False: None, True: None}
        self._first = ""

    def add(self, label: str, window: csr_array, *, is_new: bool) -> None:
        self._sides[is_new] = _joined(self._sides[is_new], window)
        self._first = self._first or (label if is_new else "")

    def checks(self) -> list[Check]:
        pairs = self.judge.compare("this log against the baseline", self._first, *self._sides.values())
        return self.judge.checks([pairs])


def _joined(first: csr_array | None, second: csr_array) -> csr_array:
    return second if first is None else first + second
