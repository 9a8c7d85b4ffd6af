"""Which of a log's events are new, given `--since` and `--baseline`."""

from dataclasses import dataclass, field
from typing import Any

from jaxbias.errors import InputError
from jaxbias.recsys.audit.baseline import Baseline
from jaxbias.recsys.audit.judging import Judge
from jaxbias.recsys.audit.watches import NewsWatch, TwinWatch, Watch, WholeWatch
from jaxbias.recsys.audit.windows import Windows, choose_windows
from jaxbias.recsys.logs.log import Log


@dataclass(frozen=True, kw_only=True)
class Timeline:
    windows: Windows
    news_from: int | None = None
    continued_from: int | None = None
    """Where the log takes over from a baseline. Its events before that were seen already."""
    is_twin: bool = False
    """The log is of the baseline's own period."""
    remarks: list[str] = field(default_factory=list)

    @property
    def start(self) -> str:
        """The SQL for the start of an event's window. A window that holds both old and new events is cut."""
        cuts = (
            f"CASE WHEN moment >= {cut} THEN {cut} END"
            for cut in {self.news_from, self.continued_from} - {None}
        )
        return f"greatest({', '.join([self.windows.sql, *cuts])})"

    def watch(self, judge: Judge, *, windows: int, events: float) -> Watch:
        if self.is_twin:
            return TwinWatch(judge)
        return (
            WholeWatch(judge, windows=windows, events=events) if self.news_from is None else NewsWatch(judge)
        )

    def is_watched(self, start: int) -> bool:
        return self.continued_from is None or start >= self.continued_from

    def is_new(self, start: int) -> bool:
        return self.news_from is None or start >= self.news_from

    def to_compare(self, stored: list[int], own: list[int]) -> list[int]:
        """Of a baseline's windows."""
        shared = [start for start in stored if own[0] <= start <= own[-1]]
        return shared if self.is_twin and shared else stored


def plan(log: Log, window: str | float | None, since: Any, baseline: Baseline | None) -> Timeline:
    show = log.clock.show
    first, last = log.database.row("SELECT min(moment), max(moment) FROM events")
    moment = None if since is None else log.clock.read(log.database, since, "--since")
    if moment is not None and moment > last:
        raise InputError(f"--since {since} leaves nothing to check: the log ends at {show(last)}")
    if baseline is None:
        windows = choose_windows(log, window)
        if moment is None:
            return Timeline(windows=windows)
        if moment <= first:
            remark = f"No event is before {show(moment)}, so all are new."
            return Timeline(windows=windows, remarks=[remark])
        remark = f"Only changes from {show(moment)} on can alert."
        return Timeline(windows=windows, news_from=moment, remarks=[remark])
    baseline.require_alike(log)
    windows = choose_windows(log, baseline.window if window is None else window)
    if windows.unit != baseline.window:
        raise InputError(
            f"the baseline {baseline.name} was made with other windows: --window {baseline.window}, and not {window}"
        )
    if last <= baseline.end or not log.has("time"):
        remark = f"No event is later than those of the baseline {baseline.name}, so the two are compared as wholes."
        return Timeline(windows=windows, is_twin=True, remarks=[remark])
    (fresh,) = log.database.row(f"SELECT min(moment) FROM events WHERE moment > {baseline.end}")
    (whole,) = log.database.row(f"SELECT {windows.sql} FROM (SELECT {fresh} AS moment)")
    continued = whole if whole > baseline.end else fresh
    news = max(continued, continued if moment is None else moment)
    remark = f"The baseline {baseline.name} ends at {show(baseline.end)}. Only changes from {show(news)} on can alert."
    return Timeline(windows=windows, news_from=news, continued_from=continued, remarks=[remark])
