"""The parts of an audit's report that are about alerts, segments and agents."""

from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from jaxbias.recsys.audit.agents import Makers
from jaxbias.recsys.audit.checks import (
    Check,
)
from jaxbias.recsys.audit.judging import LEVEL
from jaxbias.recsys.audit.result import AuditResult
from jaxbias.report.page import Cell, Plot, Section, Table
from jaxbias.report.style import GREY, panels
from jaxbias.runtime.wording import counted, interval, number

if TYPE_CHECKING:
    from matplotlib.figure import Figure

ALERTS_SHOWN = 12
_SIDES = ("agents", "humans")


def checks_table(found: AuditResult) -> Table | None:
    """The alerts, and then the whole log's other checks."""
    shown = found.alerts[:ALERTS_SHOWN]
    shown += [check for check in found.checks if check.segment is None and not check.alert]
    by = [found.by] if found.segments else []
    rows: list[list[Cell | str]] = [
        [
            check.kind,
            *([check.segment or "(all)"] if by else []),
            check.comparison,
            check.size,
            f"{check.p_value:.2g}",
            _state(check),
            str(check.movers[0]) if check.alert and check.movers else "",
        ]
        for check in shown
    ]
    return Table(["Check", *by, "Comparison", "Effect", "p", "", "Moved most"], rows) if rows else None


def what_happened(alert: Check, by: str) -> str:
    return (
        f"In {by} {alert.segment}, {alert.story}"
        if alert.segment
        else alert.story[0].upper() + alert.story[1:]
    )


def _state(check: Check) -> Cell:
    if check.alert:
        return Cell("alert", tone="bad")
    return Cell("usual" if check.p_value < LEVEL and not check.unusual else "quiet", tone="good")


def movers_section(found: AuditResult) -> Section:
    rows = [
        [
            *([alert.kind, alert.segment or "(all)", alert.comparison] if at == 0 else [""] * 3),
            mover.item,
            mover.title or "",
            f"{mover.before:.2%}",
            f"{mover.after:.2%}",
        ]
        for alert in found.alerts[:ALERTS_SHOWN]
        for at, mover in enumerate(alert.movers)
    ]
    more = len(found.alerts) - ALERTS_SHOWN
    return Section(
        title="What moved",
        paragraphs=[
            "The items behind each alert, with their share of the events before and after."
            + (f" results.json has {counted(more, 'further alert')}." if more > 0 else "")
        ],
        table=Table(["Alert", "Segment", "Comparison", "Item", "Title", "Before", "After"], rows),
    )


def segments_section(found: AuditResult) -> Section:
    rows: list[list[Cell | str]] = [
        [
            segment.segment,
            f"{segment.events:,}",
            number(segment.unbiased_hhi, ".3g"),
            number(segment.long_tail_share, ".1%"),
            Cell(counted(segment.alerts, "alert"), tone="bad")
            if segment.alerts
            else Cell("quiet", tone="good")
            if segment.checks
            else Cell("too small to check", tone="unsure"),
        ]
        for segment in found.segments
    ]
    by = found.by
    return Section(title=f"By {by}", table=Table([by, "Events", "Unbiased HHI", "Long tail", ""], rows))


def describe_agents(agents: Makers | None) -> list[str]:
    if not agents:
        return []
    shares = agents.head_share
    return [
        f"Agent-made events are {interval(agents.hhi_ratio, ',.3g', ' times')} as concentrated as human ones. "
        f"{interval(shares['agents'], '.0%')} of them go to the humans' most used fifth of the items, against "
        f"{interval(shares['humans'], '.0%')}. Their overlap is {interval(agents.overlap, '.2f')}, "
        "where 1 is the same choices.",
        *(
            f"The {side} have few users, so those intervals take their events as independent."
            for side in agents.few_users
        ),
    ]


def agents_section(agents: Makers) -> Section:
    caption = (
        "HHI is the chance that two users' events are of one item. The head is the fifth of the items that humans "
        "use most. Bars are 95% intervals."
    )
    return Section(
        title="Agents against humans",
        paragraphs=describe_agents(agents),
        plots=[Plot("agents", caption, partial(_draw_agents, agents))],
    )


def _draw_agents(agents: Makers) -> "Figure":
    figure, row = panels(2)
    for panel, title, sides in zip(
        row, ("HHI", "Share of the head"), (agents.hhi, agents.head_share), strict=True
    ):
        value, low, high = np.array([list(sides[side].values()) for side in _SIDES], float).T
        panel.bar(_SIDES, value, 0.5, yerr=[value - low, high - value], color=["C0", GREY], capsize=3)
        panel.set_title(title)
    return figure
