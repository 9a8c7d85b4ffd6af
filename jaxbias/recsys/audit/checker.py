"""All the checks on one part of a log: the whole, or a segment."""

from collections.abc import Callable

from scipy.sparse import csr_array

from jaxbias.recsys.audit.checks import (
    Check,
)
from jaxbias.recsys.audit.judging import Judge
from jaxbias.recsys.audit.periods import Periods, TwoLogs
from jaxbias.recsys.audit.series import Ages, Series

KINDS = ("coverage", "surge", "concentration", "drift")
"""From the most specific cause to the least."""


class Checker:
    def __init__(
        self, periods: Callable[[Judge], Periods], ages: Ages, *, seed: int, segments: int = 0, **bars: float
    ) -> None:
        """`bars` are those of a `Judge`."""
        self.series = Series(ages)
        self.judge = Judge(self.series.is_unusual, seed=seed, segments=segments, **bars)
        self._periods = periods(self.judge)

    def add(self, label: str, window: csr_array, *, is_new: bool) -> None:
        self._periods.add(label, window, is_new=is_new)
        if not isinstance(self._periods, TwoLogs):
            self.series.add(label, window, is_new=is_new)

    def checks(self) -> list[Check]:
        checks = self._periods.checks() + self.series.checks(
            least_rise=self.judge.least_rise, rivals=self.judge.rivals
        )
        # When the tail vanishes every other item's share rises, and to name one of those would be to blame it.
        lost = {check.window: check.movers for check in checks if check.kind == "coverage" and check.alert}
        for check in checks:
            if check.kind in ("concentration", "drift") and check.since in lost:
                check.movers = lost[check.since]
        return checks


def by_importance(alerts: list[Check]) -> list[Check]:
    """The most specific kind first, and within a kind the one whose items moved most."""
    return sorted(alerts, key=lambda alert: (KINDS.index(alert.kind), -alert.weight))
