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
from jaxbias.recsys.audit.monitor import Monitor
from jaxbias.recsys.audit.timeline import plan
from jaxbias.recsys.logs.items import store_items
from jaxbias.recsys.logs.log import LogOptions, open_log
from jaxbias.recsys.logs.sources import Tabular
from jaxbias.report.page import Page
from jaxbias.runtime.checks import finite_number, valid_seed, whole_number
from jaxbias.store.arrays import Arrays
from jaxbias.store.provenance import Provenance, provenance

if TYPE_CHECKING:
    import xarray


class Audit(Recorded):
    """Concentration and drift in a log. `to_dict()` has every figure.

    Attributes:
        alerts: The checks that fired, each with its `kind`, `comparison`, `window`, `segment`, `effect`,
            `p_value`, and the `items` that moved most.
        data: The figures of each window.
    """

    _command = "audit"

    def __init__(
        self, found: dict[str, Any], total: np.ndarray, record: Provenance, counts: bytes = b""
    ) -> None:
        super().__init__(found, record)
        self._total, self._counts = total, counts
        self.alerts: list[dict[str, Any]] = found["alerts"]

    @property
    def ok(self) -> bool:
        return not self.alerts

    @property
    def data(self) -> "xarray.Dataset":
        return self._datasets()["windows"].dataset()

    def _datasets(self) -> dict[str, Arrays]:
        windows = self._found["windows"]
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
    window: str | float | None = None,
    share: float | None = None,
    retrain_events: int | None = None,
    tolerance: float = 0.1,
    temperature: float = 0.5,
    least_drift: float = 0.005,
    seed: int = 0,
    progress: Reporter = silent,
    **reading: Unpack[LogOptions],
) -> Audit:
    """Measure concentration and drift in a log, and alert where they change by more than chance.

    Args:
        log: A file, a folder, a pattern, a table of pandas, Polars or Arrow, or "synthetic" for the built-in log.
        items: The catalogue. It gives alerts their titles, and makes items with no event count too.
        by: A column, such as the country. Each of its values is also checked alone.
        since: Only changes from this time on can alert.
        baseline: An earlier audit, or its folder. Only changes since its last event can alert.
        window: hour, day, week, month, quarter or year; or a length, if times are plain numbers.
        share: The share of agent-made events to project with. By default, that of the agent column.
        retrain_events: The events of one retraining. By default, those of the median window.
        tolerance: The rise in HHI that matters, for an alert and for the projection.
        temperature: Of the agent that favours its top choices.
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
    temperature = finite_number(temperature, "the temperature", least=0.01)
    least_drift = finite_number(least_drift, "the least drift", least=0)
    if share is not None:
        share = finite_number(share, "the share", least=0, most=1)
    if retrain_events is not None:
        retrain_events = whole_number(retrain_events, "the events of a retraining", least=1, most=10**15)
    earlier = _as_baseline(baseline)
    progress("reading the log", 0.0)
    with open_log(log, reading, by=by) as opened:
        listing = store_items(opened.database, items, reading.get("encoding"))
        progress("counting", 0.4)
        timeline = plan(opened, window, since, earlier)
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
        progress("storing the counts", 0.9)
        about, content = stored.stored_counts(
            opened, counts, timeline.windows, continued_from=timeline.continued_from
        )
        if earlier and timeline.is_twin and opened.has("time"):
            # An export with nothing new must not cost a chain of runs its history.
            about, content = earlier.results["counts"], earlier.content
        is_marked = opened.has("agent")
        organic = counts.total(organic_only=True) if is_marked else monitor.total
        agents = compare_makers(counts.by_maker(True), counts.by_maker(False), seed) if is_marked else None
    found |= {
        "window": timeline.windows.name,
        "since": None if timeline.news_from is None else opened.clock.show(timeline.news_from),
        "stale": timeline.is_twin and opened.has("time"),
        "agents": agents,
        "projection": None,
        "counts": about,
        "reading": opened.reading,
        "remarks": [*listing.remarks, *timeline.remarks],
    }
    if is_marked and not agents:
        found["remarks"].append(
            f"Agents are not compared with humans: that takes {LEAST_EVENTS} events of each."
        )
    if share is not None or is_marked:
        found |= _projected(
            found, organic, share, retrain_events, tolerance=tolerance, temperature=temperature
        )
    runs = [Path(baseline)] if isinstance(baseline, str | os.PathLike) else folders_of(baseline)
    record = provenance(
        precision="float64", seed=seed, inputs=[*opened.inputs, *listing.inputs], runs=runs, device="cpu"
    )
    return Audit(found, monitor.total, record, content)


def _as_baseline(given: Audit | str | os.PathLike[str] | None) -> stored.Baseline | None:
    if isinstance(given, Audit):
        return stored.Baseline(
            f"(the audit of {given._found['reading']['log']})", given._found, given._counts
        )
    return None if given is None else stored.read_baseline(given)


def _projected(
    found: dict[str, Any], organic: np.ndarray, share: float | None, events: int | None, **knobs: float
) -> dict[str, Any]:
    from jaxbias.recsys.audit.projection import project  # The rest of an audit needs no JAX.

    if organic.sum() < 2:
        cause = "starts from organic events, and this log has fewer than two"
        if share is not None:
            raise InputError(f"a projection {cause}")
        return {"remarks": [*found["remarks"], f"There is no projection: it {cause}."]}
    usual = float(np.median([window["events"] for window in found["windows"]]))
    share = found["agent_share"] if share is None else share
    return {"projection": project(organic, events=events or usual, share=share, **knobs)}
