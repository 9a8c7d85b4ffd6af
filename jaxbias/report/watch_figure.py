"""Each of an audit's watches over time, with its usual band and the alerts on it."""

from collections.abc import Mapping, Sequence
from functools import partial

import numpy as np
from matplotlib.figure import Figure

from jaxbias.recsys.audit.checks import (
    Check,
    ConcentrationCheck,
)
from jaxbias.recsys.audit.result import AuditResult
from jaxbias.recsys.audit.series import Reading
from jaxbias.report.page import Plot, Section
from jaxbias.report.style import ALARM, COLOURS, GREY, log_scale

TITLES = {
    "surge": "Surge: the most surprising rise of an old item",
    "coverage": "Coverage: distinct items in equal samples",
    "concentration": "Concentration: HHI",
    "drift": "Drift: change from the window before, 0 to 1",
}


def watch_sections(found: AuditResult) -> list[Section]:
    if len(found.watches["drift"]) < 2:
        return []
    caption = (
        "The whole log. The band runs from the usual value to the limit of what is usual. A ring marks an "
        "alert, which must also be beyond chance and large enough. Open points were checked in earlier runs, if at all."
    )
    alerts = [alert for alert in found.alerts if alert.segment is None]
    return [
        Section(title="The watches", plots=[Plot("watches", caption, partial(_draw, found.watches, alerts))])
    ]


def _draw(watches: Mapping[str, Sequence[Reading]], alerts: Sequence[Check]) -> Figure:
    figure = Figure(figsize=(7.4, 4.6))
    margins = {"left": 0.08, "right": 0.98, "top": 0.93, "bottom": 0.08, "hspace": 0.42, "wspace": 0.2}
    for panel, (kind, title) in zip(
        figure.subplots(2, 2, gridspec_kw=margins).flat, TITLES.items(), strict=True
    ):
        starts, places = [own.start for own in watches[kind]], np.arange(len(watches[kind]))
        value, usual, limit, is_new = np.array(
            [(own.value, own.usual, own.limit, own.is_new) for own in watches[kind]], float
        ).T
        panel.fill_between(places, usual, limit, step="mid", color=GREY, alpha=0.15, linewidth=0)
        panel.plot(
            places, value, "o-", color=COLOURS[0], markerfacecolor="white", markersize=3, linewidth=0.8
        )
        panel.plot(places[is_new > 0], value[is_new > 0], "o", color=COLOURS[0], markersize=3)
        for alert in (own for own in alerts if own.kind == kind and own.window in starts):
            first, last = starts.index(alert.since), starts.index(alert.window)
            panel.plot(
                last, value[last], "o", color=ALARM, markersize=9, markerfacecolor="none", clip_on=False
            )
            if first < last and isinstance(alert, ConcentrationCheck):
                panel.plot([first, last], [alert.before, alert.after], "--", color=ALARM)
        ticks = sorted({round(share * places[-1]) for share in (0.08, 0.5, 0.92)})
        panel.set_xticks(ticks, [starts[tick] for tick in ticks], fontsize=6)
        panel.set(title=title, xlim=(-0.6, places[-1] + 0.6))
        if kind == "concentration":
            log_scale(panel, "y")
        else:
            panel.set_ylim(min(0, panel.get_ylim()[0]), 1.05 * panel.get_ylim()[1])
    return figure
