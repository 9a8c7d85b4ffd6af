"""The report of `rec loop`."""

from collections.abc import Sequence
from functools import partial

import numpy as np
from matplotlib.figure import Figure

from jaxbias.recsys.loop.analysis import COMPARED, EQUAL_WITHIN, SHARPENING_TEMPERATURE
from jaxbias.recsys.loop.result import ArmResult, LoopResult, Mitigation
from jaxbias.report.curves import (
    Curves,
    Points,
    curves_plot,
    draw_estimates,
    findings_table,
)
from jaxbias.report.loop_decision import conclude_loop, decision_section
from jaxbias.report.page import Cell, Page, Plot, Section, Table
from jaxbias.report.style import COLOURS, GREY, legend_below, log_scale, panels, whole_ticks
from jaxbias.report.training_page import describe_source
from jaxbias.runtime.estimates import Estimate
from jaxbias.runtime.wording import counted, interval
from jaxbias.store.provenance import Provenance

COLUMNS = {
    "recall_at_10": "Recall@10",
    "hhi": "HHI of the log",
    "tail_survival": "Tail survival",
    "exposure_hhi": "HHI of exposure",
    "agent_share": "Agent-made",
}
MARKERS = "sD^vP"


def loop_page(found: LoopResult, provenance: Provenance) -> Page:
    arms = found.arms
    plain = [arm for arm in arms if not arm.mitigation]
    rows = [[arm.name, *(_estimate(arm.rounds[-1][key]) for key in COLUMNS)] for arm in arms]
    by_round = (
        "Tail survival is the share of the long tail's items with an event in the round. "
        "Recall is on the next round's real events."
    )
    trade = (
        "The last round. Grey joins the shares with no mitigation; "
        f"each mitigation is tried at {plain[-1].share:g}, and labelled with its strength. "
        "Two recalls count as equal if the 95% interval of their difference, on the same requests, "
        f"is within {EQUAL_WITHIN:.0%} of them."
    )
    return Page(
        title="The closed loop",
        conclusion=conclude_loop(found),
        summary=[
            *describe_source(found),
            f"{counted(len(arms), 'arm')}, each of {counted(found.rounds, 'round')} of "
            f"{found.round_events:,} events, over {counted(found.seeds, 'seed')}. "
            + ("Intervals are 95%, over seeds." if found.seeds > 1 else "Intervals need two seeds."),
            f"The run folder has each arm's log for `jaxbias audit`, such as {found.logs[len(plain) - 1]}.",
            found.retraining,
            "The share of events that the recommender really made: "
            + ", ".join(f"{arm.realised_share:.1%} at {arm.share:g}" for arm in plain[1:])
            + ".",
        ],
        table=findings_table(found.findings),
        sections=[
            *([decision_section(found)] if found.search else []),
            *([_mitigations(found.mitigations)] if found.mitigations else []),
            Section(
                title="Round by round",
                plots=[
                    Plot("rounds", by_round, partial(_draw_rounds, plain)),
                    feedback_plot(found.feedback),
                ],
            ),
            Section(
                title="Accuracy against concentration",
                table=Table(["Arm", *COLUMNS.values()], rows),
                plots=[Plot("mitigations", trade, partial(_draw_trade, arms))],
            ),
        ],
        provenance=provenance,
    )


def _mitigations(mitigations: Sequence[Mitigation]) -> Section:
    def cell(change: Estimate, key: str) -> Cell | str:
        if not (change.low > 0 or change.high < 0):
            return interval(change, "+.0%")
        is_better = (change.value < 0) == key.endswith("hhi")
        return Cell(
            f"{interval(change, '+.0%')} {'better' if is_better else 'worse'}", "good" if is_better else "bad"
        )

    return Section(
        title="What each mitigation did",
        paragraphs=[f"Each mitigation's last round against that of {mitigations[0].against} without it:"],
        table=Table(
            ["Mitigation", *(COLUMNS[key] for key in COMPARED)],
            [[one.name, *(cell(getattr(one, key), key) for key in COMPARED)] for one in mitigations],
        ),
        in_terminal=True,
    )


def feedback_plot(points: Points) -> Plot:
    forms = {
        "growth_predicted": "Proposition 4: sampling noise",
        "growth_sharpened": f"an agent at temperature {SHARPENING_TEMPERATURE}",
    }
    return curves_plot(
        "feedback",
        "The last round's log, against the closed forms at the share of events that the agent really made.",
        Curves(
            "HHI over the control's",
            points,
            "share",
            "share of events that follow",
            {"growth": "the model"},
            forms,
            "y",
        ),
        Curves(
            "Tail items with no event",
            points,
            "share",
            "share of events that follow",
            {"tail_lost": "the model"},
        ),
    )


def _estimate(estimate: Estimate) -> str:
    reach = (estimate.high - estimate.low) / 2
    return f"{estimate.value:.3g}" + (f" ± {reach:.1g}" if reach > 1e-12 else "")


def _draw_rounds(arms: Sequence[ArmResult]) -> Figure:
    figure, row = panels(3, legend=True, left=0.07)
    for panel, key in zip(row, ("hhi", "tail_survival", "recall_at_10"), strict=True):
        for arm in arms:
            draw_estimates(panel, arm.rounds, "round", key, label=arm.name, color=None if arm.share else GREY)
        panel.set(title=COLUMNS[key], xlabel="round")
        whole_ticks(panel.xaxis)
    legend_below(figure, row[0])
    return figure


def _draw_trade(arms: Sequence[ArmResult]) -> Figure:
    figure, (panel,) = panels(legend=True)
    for at, mitigation in enumerate(dict.fromkeys(arm.mitigation for arm in arms)):
        own = [arm for arm in arms if arm.mitigation == mitigation]
        shown, recall = (
            np.array([[arm.rounds[-1][key][part] for arm in own] for part in ("value", "low", "high")])
            for key in ("exposure_hhi", "recall_at_10")
        )
        colour, marker = (COLOURS[at - 1], MARKERS[at - 1]) if mitigation else (GREY, "o")
        panel.errorbar(
            shown[0],
            recall[0],
            np.nan_to_num(abs(recall[1:] - recall[0])),
            fmt=f"{marker}-",
            color=colour,
            elinewidth=0.5,
            label=mitigation or "none, by share",
        )
        for arm, *place in zip(own, shown[0], recall[0], strict=True):
            panel.annotate(
                f"{arm.strength if mitigation else arm.share:g}",
                (place[0], place[1]),
                (3, 3),
                textcoords="offset points",
                color=colour,
                fontsize=7,
            )
    panel.set(xlabel="HHI of exposure in the top tens (lower is more diverse)", ylabel="Recall@10")
    log_scale(panel, "x")
    legend_below(figure, panel)
    return figure
