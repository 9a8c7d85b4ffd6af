"""Which of a log's events are new, given `--since` and `--baseline`."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from jaxbias.errors import InputError
from jaxbias.recsys.audit.baseline import Baseline
from jaxbias.recsys.audit.judging import Judge
from jaxbias.recsys.audit.periods import AllPeriods, NewPeriods, Periods, TwoLogs
from jaxbias.recsys.audit.windows import Windows, choose_windows
from jaxbias.recsys.logs.log import Log
from jaxbias.recsys.logs.times import SECOND
from jaxbias.runtime.wording import counted

# Up to 1 row in 100 can be a stray. It is one if, at the pace of the rows before, so many would have come by its time.
MOST_STRAYS, ROWS_FOR_THE_PACE = 1000, 1000
LEAST_MISSED, MISSED_FOR_EACH = 50, 20
MINUTE = 60 * SECOND


@dataclass(frozen=True)
class Ending:
    """Where a log really ends. A row that is dated tomorrow must not make tomorrow's export look old."""

    moment: int
    strays: int = 0
    latest: int = 0


@dataclass(frozen=True, kw_only=True)
class Timeline:
    windows: Windows
    ending: Ending
    news_from: int | None = None
    continued_from: int | None = None
    """Where the log takes over from a baseline. Its events before that were seen already."""
    is_twin: bool = False
    """The log has no times, so it is compared with the baseline as a whole."""
    remarks: list[str] = field(default_factory=list)

    @property
    def start(self) -> str:
        """The SQL for the start of an event's window. It is cut where the news begins, and before any strays."""
        strays = self.ending.moment + 1 if self.ending.strays else None
        cuts = (
            f"CASE WHEN moment >= {cut} THEN {cut} END"
            for cut in {self.news_from, self.continued_from, strays} - {None}
        )
        return f"greatest({', '.join([self.windows.sql, *cuts])})"

    def periods(self, judge: Judge, *, windows: int, events: float) -> Periods:
        if self.is_twin:
            return TwoLogs(judge)
        return (
            AllPeriods(judge, windows=windows, events=events) if self.news_from is None else NewPeriods(judge)
        )

    def is_watched(self, start: int) -> bool:
        return (self.continued_from is None or start >= self.continued_from) and start <= self.ending.moment

    def is_new(self, start: int) -> bool:
        return self.news_from is None or start >= self.news_from


def ending_of(log: Log) -> Ending:
    most = min(log.reading["rows_used"] // 100, MOST_STRAYS)
    query = f"SELECT moment FROM events ORDER BY 1 DESC LIMIT {most + ROWS_FOR_THE_PACE}"
    moments = log.database.arrays(query)["moment"]
    times, places = moments.astype(float), np.arange(1, most + 1)
    # Plain numbers may count rounds, of which the last can be any size.
    for strays in places[::-1] if log.clock.is_calendar else ():
        before = times[strays : strays + ROWS_FOR_THE_PACE]
        gap, span = times[strays - 1] - before[0], before[0] - before[-1]
        if gap >= MINUTE and gap * len(before) >= span * max(LEAST_MISSED, MISSED_FOR_EACH * strays):
            return Ending(int(moments[strays]), int(strays), int(moments[0]))
    return Ending(int(moments[0]))


def plan(
    log: Log, ending: Ending, window: str | float | None, since: Any, baseline: Baseline | None
) -> Timeline:
    show, (first,) = log.clock.show, log.database.row("SELECT min(moment) FROM events")
    strays = f"Dated well after the rest, which end at {show(ending.moment)}: {counted(ending.strays, 'row')}, up to "
    remarks = (
        [f"{strays}{show(ending.latest)}. Such rows are not checked or stored."] if ending.strays else []
    )
    moment = None if since is None else log.clock.read(log.database, since, "--since")
    if moment is not None and moment > ending.moment:
        raise InputError(
            " ".join(
                [f"--since {since} leaves nothing to check: the log ends at {show(ending.moment)}.", *remarks]
            )
        )
    if baseline is None:
        if moment is not None and moment <= first:
            remarks.append(f"No event is before {show(moment)}, so all are new.")
            moment = None
        elif moment is not None:
            remarks.append(f"Only changes from {show(moment)} on can alert.")
        return Timeline(windows=choose_windows(log, window), ending=ending, news_from=moment, remarks=remarks)
    baseline.require_alike(log)
    windows = choose_windows(log, baseline.window if window is None else window)
    if windows.unit != baseline.window:
        raise InputError(
            f"the baseline {baseline.name} was made with other windows: --window {baseline.window}, and not {window}"
        )
    if not log.has("time"):
        remarks.append(
            f"The log has no times, so it is compared with the baseline {baseline.name} as a whole."
        )
        return Timeline(windows=windows, ending=ending, is_twin=True, remarks=remarks)
    if ending.moment <= baseline.end:
        raise InputError(
            f"the export is stale, so nothing was checked: it ends at {show(ending.moment)}, and the baseline "
            f"{baseline.name} at {show(baseline.end)}"
        )
    (fresh,) = log.database.row(f"SELECT min(moment) FROM events WHERE moment > {baseline.end}")
    last, whole = (
        log.database.row(f"SELECT {windows.sql} FROM (SELECT {own} AS moment)")[0]
        for own in (baseline.end, fresh)
    )
    continued = whole if whole > baseline.end else fresh
    news = max(continued, continued if moment is None else moment)
    remarks.append(
        f"The baseline {baseline.name} ends at {show(baseline.end)}. Only changes from {show(news)} on can alert."
    )
    if log.database.row(f"SELECT {windows.sql} FROM (SELECT {whole - 1} AS moment)")[0] > last:
        remarks.append(
            f"The history has a gap: no export covered the time from {show(baseline.end)} to {show(fresh)}, so that "
            "is not checked."
        )
    return Timeline(windows=windows, ending=ending, news_from=news, continued_from=continued, remarks=remarks)
