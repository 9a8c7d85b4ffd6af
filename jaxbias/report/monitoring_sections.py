"""The parts of an audit's report that are about alerts, segments and agents."""

from collections.abc import Mapping
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from jaxbias.recsys.audit.judging import LEVEL
from jaxbias.report.page import Cell, Plot, Section, Table
from jaxbias.report.style import GREY, panels
from jaxbias.runtime.wording import counted, interval, number

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Found = Mapping[str, Any]
ALERTS_SHOWN = 12
_SIDES = ("agents", "humans")


def checks_table(found: Found) -> Table | None:
    """The alerts, and then the whole log's other checks."""
    shown = found["alerts"][:ALERTS_SHOWN]
    shown += [check for check in found["checks"] if check["segment"] is None and not check["alert"]]
    by = [found["reading"]["columns"]["segment"]] if found["segments"] else []
    rows = [
        [
            check["kind"],
            *([check["segment"] or "(all)"] if by else []),
            check["comparison"],
            effect(check),
            f"{check['p_value']:.2g}",
            _state(check),
            describe_mover(check["movers"][0]) if check["alert"] and check["movers"] else "",
        ]
        for check in shown
    ]
    return Table(["Check", *by, "Comparison", "Effect", "p", "", "Moved most"], rows) if rows else None


def what_happened(alert: Found, by: str | None) -> str:
    """One sentence: what, since when, and how large."""
    where, mover = (
        f"In {by} {alert['segment']}, " if alert["segment"] else "",
        next(iter(alert["movers"]), None),
    )
    when, cause = f"in the window of {alert['window']}", describe_mover(mover) if mover else "no one item"
    if alert["kind"] == "surge":
        sentence = f"an old item surged {when}: {cause} of all events."
    elif alert["kind"] == "coverage":
        sentence = (
            f"the long tail thinned by {-alert['effect']:.0%} {when}: {alert['events']:,.0f} events have "
            f"{alert['after']:,.0f} distinct items, where {alert['before']:,.0f} is usual."
        )
    elif alert["kind"] == "drift":
        sentence = f"use drifted by {alert['effect']:.2g} bits {when}, led by {cause}."
    elif alert["since"] != alert["window"]:
        sentence = (
            f"concentration has crept up by {alert['effect']:.0%} since {alert['since']}, led by {cause}."
        )
    else:
        sentence = f"concentration rose by {alert['effect']:.0%} {when}, led by {cause}."
    return where + sentence if where else sentence[0].upper() + sentence[1:]


def _state(check: Found) -> Cell:
    if check["alert"]:
        return Cell("alert", tone="bad")
    return Cell("usual" if check["p_value"] < LEVEL and not check["unusual"] else "quiet", tone="good")


def effect(check: Found) -> str:
    if check["kind"] == "surge":
        return f"{100 * check['effect']:+.1f} points"
    if check["kind"] == "coverage":
        return f"items {check['effect']:+.0%}"
    if check["kind"] == "drift":
        return (
            f"{check['effect']:+.3f} bits ({check['jensen_shannon']:.3f}, shuffled {check['shuffled']:.3f})"
        )
    if check["interval"] is None:
        return f"HHI {check['effect']:+.0%}"
    low, high = check["interval"]
    return f"HHI {check['effect']:+.0%} ({low:+.0%} to {high:+.0%})"


def describe_mover(mover: Found) -> str:
    title = f" “{mover['title'][:60]}”" if mover["title"] else ""
    return f"{mover['item']}{title}, from {mover['before']:.1%} to {mover['after']:.1%}"


def movers_section(found: Found) -> Section:
    rows = [
        [
            *([alert["kind"], alert["segment"] or "(all)", alert["comparison"]] if at == 0 else [""] * 3),
            mover["item"],
            mover["title"] or "",
            f"{mover['before']:.2%}",
            f"{mover['after']:.2%}",
        ]
        for alert in found["alerts"][:ALERTS_SHOWN]
        for at, mover in enumerate(alert["movers"])
    ]
    more = len(found["alerts"]) - ALERTS_SHOWN
    return Section(
        title="What moved",
        paragraphs=[
            "The items behind each alert, with their share of the events before and after."
            + (f" results.json has {counted(more, 'further alert')}." if more > 0 else "")
        ],
        table=Table(["Alert", "Segment", "Comparison", "Item", "Title", "Before", "After"], rows),
    )


def segments_section(found: Found) -> Section:
    rows = [
        [
            segment["segment"],
            f"{segment['events']:,}",
            number(segment["unbiased_hhi"], ".3g"),
            number(segment["long_tail_share"], ".1%"),
            Cell(counted(segment["alerts"], "alert"), tone="bad")
            if segment["alerts"]
            else Cell("quiet", tone="good")
            if segment["checks"]
            else Cell("too small to check", tone="unsure"),
        ]
        for segment in found["segments"]
    ]
    by = found["reading"]["columns"]["segment"]
    return Section(title=f"By {by}", table=Table([by, "Events", "Unbiased HHI", "Long tail", ""], rows))


def describe_agents(agents: Found | None) -> list[str]:
    if not agents:
        return []
    shares = agents["head_share"]
    return [
        f"Agent-made events are {interval(agents['hhi_ratio'], ',.3g', ' times')} as concentrated as human ones. "
        f"{interval(shares['agents'], '.0%')} of them go to the humans' most used fifth of the items, against "
        f"{interval(shares['humans'], '.0%')}. Their overlap is {interval(agents['overlap'], '.2f')}, "
        "where 1 is the same choices.",
        *(
            f"The {side} have few users, so those intervals take their events as independent."
            for side in agents["few_users"]
        ),
    ]


def agents_section(agents: Found) -> Section:
    caption = (
        "HHI is the chance that two users' events are of one item. The head is the fifth of the items that humans "
        "use most. Bars are 95% intervals."
    )
    return Section(
        title="Agents against humans",
        paragraphs=describe_agents(agents),
        plots=[Plot("agents", caption, partial(_draw_agents, agents))],
    )


def _draw_agents(agents: Found) -> "Figure":
    figure, row = panels(2)
    for panel, (key, title) in zip(
        row, {"hhi": "HHI", "head_share": "Share of the head"}.items(), strict=True
    ):
        value, low, high = np.array([list(agents[key][side].values()) for side in _SIDES], float).T
        panel.bar(_SIDES, value, 0.5, yerr=[value - low, high - value], color=["C0", GREY], capsize=3)
        panel.set_title(title)
    return figure
