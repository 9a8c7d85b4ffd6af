"""`audit`."""

import datetime
import os
from pathlib import Path
from typing import TYPE_CHECKING, Any, Unpack

import numpy as np

from jaxbias.api.outcome import Recorded, Reporter, folders_of, silent
from jaxbias.errors import InputError
from jaxbias.recsys.audit import baseline as stored
from jaxbias.recsys.audit.agents import compare_makers
from jaxbias.recsys.audit.changes import LEAST_EVENTS
from jaxbias.recsys.audit.counts import Counts
from jaxbias.recsys.audit.history import History
from jaxbias.recsys.audit.monitor import Monitor
from jaxbias.recsys.audit.result import AuditResult, Monitoring
from jaxbias.recsys.audit.timeline import ending_of, plan
from jaxbias.recsys.groups import LEAST_GROUPS
from jaxbias.recsys.logs.items import store_items
from jaxbias.recsys.logs.log import LogOptions, open_log
from jaxbias.recsys.logs.sources import Tabular
from jaxbias.report.page import Page
from jaxbias.runtime.checks import finite_number, valid_seed
from jaxbias.store.arrays import Arrays
from jaxbias.store.documents import fields_of, plain
from jaxbias.store.provenance import Provenance, provenance

if TYPE_CHECKING:
    import xarray


class Audit(Recorded[AuditResult]):
    """Concentration and drift in a log. `to_dict()` has every figure.

    Attributes:
        alerts: The checks that fired, the most telling first. Each has its `kind`, `comparison`, `window`, `since`,
            `segment`, `effect`, `p_value`, and the `items` that moved most.
        folder: With `history`, where this run was saved.
        data: The figures of each window.
    """

    _command = "audit"
    folder: Path | None = None

    def __init__(
        self, found: AuditResult, total: np.ndarray, record: Provenance, counts: bytes = b""
    ) -> None:
        super().__init__(found, record)
        self._total, self._counts = total, counts
        self.alerts: list[dict[str, Any]] = plain(found.alerts)

    @property
    def ok(self) -> bool:
        return not self.alerts

    @property
    def data(self) -> "xarray.Dataset":
        return self._datasets()["windows"].dataset()

    def _datasets(self) -> dict[str, Arrays]:
        windows = list(map(fields_of, self._found.windows))
        columns = {name: [window[name] for window in windows] for name in windows[0]}
        starts = columns.pop("start")
        variables = {name: ("start", np.array(values, float)) for name, values in columns.items()}
        return {"windows": Arrays(variables, {"start": starts})}

    def _files(self) -> dict[str, bytes]:
        return {stored.FILE: self._counts}

    def _page(self) -> Page:
        from jaxbias.report.audit_page import audit_page

        return audit_page(self._found, self._total, self._provenance)


def audit(
    log: Tabular,
    *,
    items: Tabular | None = None,
    by: str | int | None = None,
    since: str | float | datetime.date | None = None,
    baseline: Audit | str | os.PathLike[str] | None = None,
    history: str | os.PathLike[str] | None = None,
    window: str | float | None = None,
    tolerance: float = 0.1,
    least_drift: float = 0.005,
    seed: int = 0,
    progress: Reporter = silent,
    **reading: Unpack[LogOptions],
) -> Audit:
    """Measure concentration and drift in a log, and alert on a change that is beyond chance and unusual for it.

    Users are dealt into 64 groups, and a change counts only as far as different groups share it.
    With under 24 users, or totals with no user column, events are dealt in their place. That takes them as
    independent draws, so a burst can alert; `null` is then `events`, and the report says so. A period needs 100
    events from 16 groups to be checked, and `unchecked` lists the comparisons that lacked them.

    Concentration and drift are compared in three ways: each window against the one before, the later half against
    the earlier, and the last window against all before it. If a log's windows differ by no more than chance, in
    their items and in HHI, any change in those two that does is unusual, even inside the band.

    Args:
        log: A file, a folder, a pattern, a table of pandas, Polars or Arrow, or "synthetic" for the built-in log.
        items: The catalogue. It gives alerts their titles, and makes items with no event count too.
        by: A column, such as the country. Each of its values is also checked alone.
        since: Only changes from this time on can alert.
        baseline: An earlier audit, or its folder. Only changes since its last event can alert.
        history: A folder of audits. Its last is the baseline, and this one is added. Windows are days by default.
        window: hour, day, week, month, quarter or year; or a length, if times are plain numbers.
        tolerance: The rise in HHI that matters for an alert.
        least_drift: The Jensen–Shannon divergence, in bits beyond chance, that matters for an alert.
        reading: The columns `user`, `item`, `time`, `agent` and `count`; `where`, such as {"event": "purchase"};
            and `separator`, `encoding`, `date_order`, `zone` and `first_line`.

    Example:
        >>> import jaxbias as jb
        >>> jb.audit("synthetic", since="2024-06-01").alerts
        []
    """
    seed = valid_seed(seed)
    tolerance = finite_number(tolerance, "the tolerance", least=0)
    least_drift = finite_number(least_drift, "the least drift", least=0)
    earlier, kept, is_repeat = (
        _as_baseline(baseline),
        None if history is None else History(Path(history)),
        False,
    )
    progress("reading the log", 0.0)
    with open_log(log, reading, by=by) as opened:
        listing = store_items(opened.database, items, reading.get("encoding"))
        progress("counting", 0.4)
        ending = ending_of(opened)
        if kept:
            opened.require_times("a history")
            last, is_repeat = kept.baseline_for(ending.moment)
            earlier = last or earlier
            window = "day" if window is None and not earlier and opened.clock.is_calendar else window
        timeline = plan(opened, ending, window, since, earlier)
        counts = Counts(opened, timeline.start, seed=seed, has_listing=listing.is_given)
        monitor = Monitor(
            counts,
            timeline,
            earlier,
            opened.clock,
            listing,
            seed=seed,
            least_rise=tolerance,
            least_drift=least_drift,
        )
        found = monitor.run(lambda step, done: progress(step, 0.6 + 0.3 * done))
        if not found.checks and (earlier or (since is not None and not kept)):
            raise _nothing_checked(found)
        progress("storing the counts", 0.9)
        about, content = stored.stored_counts(
            opened, counts, timeline.windows, continued_from=timeline.continued_from, end=ending.moment
        )
        is_marked = opened.has("agent")
        agents = compare_makers(counts.by_maker(True), counts.by_maker(False), seed) if is_marked else None
    remarks = [*listing.remarks, *timeline.remarks, *monitor.short_window()]
    if is_repeat:
        remarks.append(
            "This export was audited a short while ago, and is held against the same history again."
        )
    if is_marked and not agents:
        remarks.append(f"Agents are not compared with humans: that takes {LEAST_EVENTS} events of each.")
    result = AuditResult(
        **fields_of(found),
        window=timeline.windows.name,
        since=None if timeline.news_from is None else opened.clock.show(timeline.news_from),
        stale=is_repeat,
        agents=agents,
        counts=about,
        reading=opened.reading,
        remarks=remarks,
    )
    runs = [Path(baseline)] if isinstance(baseline, str | os.PathLike) else folders_of(baseline)
    record = provenance(
        precision="float64", seed=seed, inputs=[*opened.inputs, *listing.inputs], runs=runs, device="cpu"
    )
    outcome = Audit(result, monitor.total, record, content)
    if kept:
        outcome.folder = outcome.save(kept.next_folder(), progress=progress)
        if not found.checks:
            raise InputError(f"the history is begun in {outcome.folder}, but {_nothing_checked(found)}")
    return outcome


def _nothing_checked(found: Monitoring) -> InputError:
    last = found.windows[-1]
    return InputError(
        f"nothing could be checked. That takes an earlier and a new window, each with {LEAST_EVENTS} events of some "
        f"{LEAST_GROUPS} users. The log's last window, from {last.start}, has {last.events:,}. If that is too "
        "few, the export is cut short or the window is too small"
    )


def _as_baseline(given: Audit | str | os.PathLike[str] | None) -> stored.Baseline | None:
    if isinstance(given, Audit):
        return stored.Baseline(
            f"(the audit of {given._found.reading['log']})", given.to_dict(), given._counts
        )
    return None if given is None else stored.read_baseline(given)
