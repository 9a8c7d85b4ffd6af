"""`audit`."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Any, Unpack

import numpy as np

from jaxbias.api.outcome import Recorded, Reporter, silent
from jaxbias.errors import InputError
from jaxbias.recsys.audit.alerts import Watch
from jaxbias.recsys.audit.counts import Counts
from jaxbias.recsys.audit.projection import project
from jaxbias.recsys.audit.survey import survey
from jaxbias.recsys.audit.windows import choose_windows
from jaxbias.recsys.logs.items import store_items
from jaxbias.recsys.logs.log import LogOptions, open_log
from jaxbias.report.page import Page
from jaxbias.runtime.checks import finite_number, valid_seed, whole_number
from jaxbias.store.provenance import Provenance, provenance

if TYPE_CHECKING:
    import xarray


class Audit(Recorded):
    """Concentration and drift in a log. `to_dict()` has every figure.

    Attributes:
        alerts: The checks that fired, each with its `kind`, `comparison`, `effect` and `p_value`.
        data: The figures of each window.
    """

    _command = "audit"

    def __init__(self, found: dict[str, Any], total: np.ndarray, record: Provenance) -> None:
        super().__init__(found, record)
        self._total = total
        self.alerts: list[dict[str, Any]] = found["alerts"]

    @property
    def ok(self) -> bool:
        return not self.alerts

    @property
    def data(self) -> "xarray.Dataset":
        import xarray

        windows = self._found["windows"]
        columns = {name: [window[name] for window in windows] for name in windows[0]}
        starts = columns.pop("start")
        return xarray.Dataset(
            {name: ("start", np.array(values, float)) for name, values in columns.items()}, {"start": starts}
        )

    def _datasets(self) -> dict[str, "xarray.Dataset"]:
        return {"windows": self.data}

    def _page(self) -> Page:
        from jaxbias.report.audit_page import audit_page

        return audit_page(self._found, self._total, self._provenance)


def audit(
    log: str | os.PathLike[str],
    *,
    items: str | os.PathLike[str] | None = None,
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
        log: A file, or "synthetic" for the built-in log.
        items: A file that lists the catalogue, so that items with no event count too.
        window: hour, day, week, month, quarter or year; or a length, if times are plain numbers.
        share: The share of agent-made events to project with. By default, that of the agent column.
        retrain_events: The events of one retraining. By default, those of the median window.
        tolerance: The rise in HHI that matters, for an alert and for the projection.
        temperature: Of the agent that favours its top choices.
        least_drift: The Jensen–Shannon divergence, in bits beyond chance, that matters for an alert.
        reading: `user`, `item`, `time`, `agent`, `separator`, `encoding`, `date_order` and `first_line`.
    """
    seed = valid_seed(seed)
    tolerance = finite_number(tolerance, "the tolerance", least=0)
    temperature = finite_number(temperature, "the temperature", least=0.01)
    least_drift = finite_number(least_drift, "the least drift", least=0)
    if share is not None:
        share = finite_number(share, "the share", least=0, most=1)
    if retrain_events is not None:
        retrain_events = whole_number(retrain_events, "the events of a retraining", least=1, most=10**15)
    progress("reading the log", 0.0)
    with open_log(log, reading) as opened:
        remarks = store_items(opened.database, Path(items), reading.get("encoding")) if items else []
        progress("counting", 0.4)
        windows = choose_windows(opened, window)
        counts = Counts(opened, windows, seed=seed, has_listing=bool(items))
        total, labels = counts.total(), [opened.clock.show(start) for start in counts.starts]
        watch = Watch(labels, total.sum(), least_rise=tolerance, least_drift=least_drift, seed=seed)
        found = survey(counts, total, labels, watch, lambda step, done: progress(step, 0.6 + 0.4 * done))
        is_marked = "agent" in opened.reading["columns"]
        organic = counts.total(organic_only=True) if is_marked else total
    projection = None
    if share is not None or is_marked:
        if organic.sum() >= 2:
            projection = project(
                organic,
                events=retrain_events or float(np.median([window["events"] for window in found["windows"]])),
                share=found["agent_share"] if share is None else share,
                tolerance=tolerance,
                temperature=temperature,
            )
        elif share is not None:
            raise InputError("a projection starts from organic events, and this log has fewer than two")
        else:
            remarks.append(
                "There is no projection: it starts from organic events, and this log has fewer than two."
            )
    found |= {"window": windows.name, "projection": projection, "reading": opened.reading, "remarks": remarks}
    inputs = [*opened.inputs, *([Path(items)] if items else [])]
    return Audit(found, total, provenance(precision="float64", seed=seed, inputs=inputs))
