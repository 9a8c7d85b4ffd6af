"""The report of `audit`."""

from collections.abc import Mapping, Sequence
from functools import partial

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter

from jaxbias.recsys.audit.bands import LEAST_HISTORY
from jaxbias.recsys.audit.changes import LEAST_EVENTS
from jaxbias.recsys.audit.checker import KINDS
from jaxbias.recsys.audit.judging import LEVEL
from jaxbias.recsys.audit.result import AuditResult, Window
from jaxbias.recsys.groups import LEAST_GROUPS, LEAST_USERS
from jaxbias.recsys.logs.log import describe
from jaxbias.report import monitoring_sections as monitoring
from jaxbias.report.page import Conclusion, Page, Plot, Section, Table
from jaxbias.report.style import GREY, log_scale, panels
from jaxbias.report.watch_figure import watch_sections
from jaxbias.runtime.wording import counted, number
from jaxbias.store.provenance import Provenance

COLUMNS = {
    "events": ("Events", ","),
    "users": ("Users", ","),
    "items": ("Items", ","),
    "gini": ("Gini", ".3f"),
    "hhi": ("HHI", ".3g"),
    "unbiased_hhi": ("Unbiased HHI", ".3g"),
    "entropy": ("Entropy", ".3f"),
    "effective_catalogue": ("Effective catalogue", ",.0f"),
    "long_tail_share": ("Long tail", ".1%"),
    "vanished": ("Vanished", ","),
    "user_unbiased_hhi": ("Users' own HHI", ".3g"),
}


def audit_page(found: AuditResult, total: np.ndarray, provenance: Provenance) -> Page:
    windows = found.windows
    sections = [
        *watch_sections(found),
        *([monitoring.movers_section(found)] if found.alerts else []),
        *([monitoring.segments_section(found)] if found.segments else []),
        *([monitoring.agents_section(found.agents)] if found.agents else []),
        Section(
            title="The whole log",
            plots=[Plot("items", "How events are spread over the items.", partial(_draw_items, total))],
        ),
    ]
    figures = {
        "concentration": (
            "A small window inflates the plain HHI and the Gini, and not the unbiased HHI. "
            "Users' own HHI is the chance that two events of one user are of one item.",
            {
                "HHI": {"hhi": "plain", "unbiased_hhi": "unbiased"},
                "Gini": {"gini": ""},
                "Users' own HHI": {"user_unbiased_hhi": ""},
            },
        ),
        "tail": (
            "The long tail is all but the log's most used fifth of the items. An item has vanished in the window "
            "after its last event, so the count rises towards the end by chance alone.",
            {
                "Effective catalogue": {"effective_catalogue": ""},
                "Long-tail share": {"long_tail_share": ""},
                "Items that vanished": {"vanished": ""},
            },
        ),
        "drift": (
            "Each window against the one before. Sampling alone gives the shuffled line, "
            "and only the gap above it is drift.",
            {
                "Jensen–Shannon divergence (bits)": {
                    "jensen_shannon": "observed",
                    "jensen_shannon_shuffled": "shuffled",
                },
                "Events": {"events": ""},
            },
        ),
    }
    plots = [
        Plot(name, caption, partial(_draw_windows, windows, lines))
        for name, (caption, lines) in figures.items()
    ]
    rows = [
        [window.start, *(number(getattr(window, key), style) for key, (_, style) in COLUMNS.items())]
        for window in windows
    ]
    sections += [
        Section(title=f"By {found.window}", plots=plots if len(windows) > 1 else []),
        Section(
            title="Every window", table=Table(["Start", *(header for header, _ in COLUMNS.values())], rows)
        ),
    ]
    return Page(
        title="Audit of a log",
        conclusion=_conclusion(found),
        summary=[
            *describe(found.reading),
            *found.remarks,
            *_whole_log(found),
            *monitoring.describe_agents(found.agents),
            *_gaps(found),
        ],
        table=monitoring.checks_table(found),
        sections=sections,
        provenance=provenance,
    )


def _whole_log(found: AuditResult) -> list[str]:
    unused = f" ({found.unused_items:,} unused)" if found.unused_items else ""
    users = f"{counted(found.users, 'user')}, " if found.users else ""
    lines = [
        f"{counted(found.events, 'event')}, {users}{counted(found.items, 'item')}{unused}, "
        f"{counted(len(found.windows), 'window')} of one {found.window}.",
        f"Gini {found.gini:.4f}, HHI {found.hhi:.4g} (unbiased {number(found.unbiased_hhi, '.4g')}), "
        f"entropy {found.entropy:.4f} nats: "
        f"as diverse as {counted(round(found.effective_catalogue), 'equally used item')}. "
        f"The long tail has {found.long_tail_share:.1%} of events.",
    ]
    if found.vanished is not None:
        lines.append(
            f"{counted(found.vanished, 'item')} of the first half vanished in the second; "
            f"chance alone would lose {found.vanished_by_chance:,.0f}."
        )
    if own := found.user_unbiased_hhi:
        lines.append(
            f"Echo chambers: two events of one user are of one item {own / found.unbiased_hhi:,.1f} times as "
            f"often as any two events (HHI {own:.3g})."
        )
    elif found.users:
        lines.append(
            "No user repeats an item, so users' own concentration shows nothing. A genre or a creator as --item would."
        )
    return lines


def _conclusion(found: AuditResult) -> Conclusion:
    if not found.checks:
        return Conclusion(
            "No check could be made, so nothing is known about change.",
            certainty=f"A check takes two windows, each with {LEAST_EVENTS} events of some {LEAST_GROUPS} users.",
            next_step="Try another --window, or a longer log.",
            tone="unsure",
        )
    certainty = (
        f"A check alerts only if p < {LEVEL}, allowing for all that are made, and its effect is large enough"
        + (
            " and unusual for this log."
            if found.learned
            else f". It takes {LEAST_HISTORY + 2} windows to learn what is usual for this log, and there are "
            f"{len(found.watches['drift'])}. So {_kinds(found)} were held against chance alone, and "
            "ordinary churn can alert."
        )
    )
    if found.null == "events":
        cause = f"With under {LEAST_USERS} users" if found.users else "With no user column"
        certainty += (
            f" {cause}, the null is that events are independent draws, so one user's burst can alert."
        )
    if not found.alerts:
        since = f" from {found.since} on" if found.since else ""
        return Conclusion(
            f"No alert{since}: no change in {_kinds(found, 'or')} is large and unusual.",
            certainty=certainty,
            next_step=(
                "Run it again on the next export." if found.since else "Run it on a schedule with --history."
            )
            + (
                ""
                if found.segments
                else " A change in one country or channel can hide in the total: try --by."
            ),
            tone="good",
        )
    alert, others = found.alerts[0], len(found.alerts) - 1
    return Conclusion(
        monitoring.what_happened(alert, found.by)
        + (f" There {'is' if others == 1 else 'are'} {counted(others, 'more alert')}." if others else ""),
        certainty=certainty,
        next_step="Look for a cause, such as a launch or a promotion, among the items under “What moved” in the report."
        + ("" if found.since else " With --since, or once a --history has begun, only what is new alerts."),
        tone="bad",
    )


def _kinds(found: AuditResult, joint: str = "and") -> str:
    *first, last = (kind for kind in KINDS if any(check.kind == kind for check in found.checks))
    return f"{', '.join(first)} {joint} {last}"


def _gaps(found: AuditResult) -> list[str]:
    small = [segment.segment for segment in found.segments if not segment.checks]
    gaps = {"comparison": found.unchecked if found.checks else [], "segment": small}
    return [
        f"Too few events to check {counted(len(names), noun)}, such as {names[-1]}."
        for noun, names in gaps.items()
        if names
    ]


def _draw_items(total: np.ndarray) -> Figure:
    figure, (ranked, lorenz) = panels(2)
    ascending = np.sort(total)
    ranks = np.unique(np.geomspace(1, np.count_nonzero(total), 400).round().astype(int))
    ranked.plot(ranks, ascending[-ranks], "o-" if len(ranks) < 30 else "-")
    ranked.set(title="Use by rank", xlabel="rank", ylabel="events")
    log_scale(ranked, "x")
    log_scale(ranked, "y")
    steps = np.unique(np.linspace(0, len(total), 400).round().astype(int))
    lorenz.plot(steps / len(total), np.append(0, np.cumsum(ascending))[steps] / total.sum())
    lorenz.plot([0, 1], [0, 1], ":", color=GREY)
    lorenz.set(title="Lorenz curve", xlabel="share of items, least used first", ylabel="share of events")
    return figure


def _draw_windows(windows: Sequence[Window], lines: Mapping[str, Mapping[str, str]]) -> Figure:
    figure, row = panels(len(lines), left=0.07)
    for panel, (title, keys) in zip(row, lines.items(), strict=True):
        for key, label in keys.items():
            panel.plot(
                np.array([getattr(window, key) for window in windows], float), "o-", markersize=2, label=label
            )
        panel.set_title(title)
        panel.set_ylim(0, 1.1 * panel.get_ylim()[1])
        if panel.get_ylim()[1] > 1e4:
            panel.yaxis.set_major_formatter(EngFormatter(sep=""))
        _label_windows(panel, windows)
        if len(keys) > 1:
            panel.legend()
    return figure


def _label_windows(panel: Axes, windows: Sequence[Window]) -> None:
    ticks = sorted({round(share * (len(windows) - 1)) for share in (0.1, 0.5, 0.9)})
    panel.set_xticks(ticks, [windows[tick].start.replace(" ", "\n") for tick in ticks], fontsize=6)
