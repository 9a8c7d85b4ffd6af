"""The report of `rec exposure`."""

from collections.abc import Mapping
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from jaxbias.recsys.exposure.result import ExposureResult
from jaxbias.recsys.logs.log import by_reason, describe
from jaxbias.report.curves import Curves, curves_plot
from jaxbias.report.page import Conclusion, Page, Plot, Section, Table
from jaxbias.report.style import GREY, panels
from jaxbias.runtime.wording import counted, interval, number
from jaxbias.store.provenance import Provenance

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MATTERS = 0.05
"""An amplification within this of 1 is none to speak of."""
_COLUMNS = {
    "users": ("Users", ","),
    "gini": ("Gini", ".3f"),
    "gini_in_log": ("in the log", ".3f"),
    "coverage": ("Coverage", ".1%"),
    "head_share": ("Head", ".1%"),
    "head_share_in_log": ("in the log", ".1%"),
}


def exposure_page(found: ExposureResult, counts: Mapping[str, np.ndarray], provenance: Provenance) -> Page:
    rows = [
        [
            getattr(part, "segment", "(all)"),
            *(number(getattr(part, key), style) for key, (_, style) in _COLUMNS.items()),
            interval(part.amplification, ".2f"),
        ]
        for part in (found, *found.segments)
    ]
    shown = [
        [one.item, one.title or "", f"{one.share:.2%}", f"{one.share_in_log:.2%}"] for one in found.most_shown
    ]
    caption = "The higher the curve, the more goes to the items that the log uses most."
    sections = [
        Section(
            title="Where the slots go",
            table=Table(["Most shown", "Title", "Of the slots", "Of the log"], shown),
            plots=[Plot("spread", caption, partial(_draw_spread, counts))],
        )
    ]
    if found.by_user:
        pushed = interval(found.users_pushed_to_head, ".0%")
        sections.append(
            Section(
                title="User by user",
                paragraphs=[
                    f"{pushed} of users are shown more of the head than they use. users.parquet has each one."
                ],
                plots=[
                    curves_plot(
                        "users",
                        "Users in fifths, by their own taste for the head.",
                        by_user(found.by_user),
                    )
                ],
            )
        )
    return Page(
        title="What a recommender shows",
        conclusion=_conclusion(found),
        summary=[*describe(found.reading), *found.remarks, *_describe_lists(found), _accuracy(found)],
        table=Table(["", *(header for header, _ in _COLUMNS.values()), "Amplification"], rows),
        sections=sections,
        provenance=provenance,
    )


def by_user(points: Any) -> Curves:
    return Curves(
        "Each user: the head's share of their list",
        points,
        "own_share",
        "its share of their history",
        {"head_exposure": "shown"},
        {"own_share": "in proportion"},
    )


def _conclusion(found: ExposureResult) -> Conclusion:
    ratio = found.amplification
    narrowed = found.effective_catalogue < found.effective_catalogue_in_log / 2
    favours = ratio.low > 1 and ratio.value > 1 + MATTERS
    opening = (
        "The lists favour popular items more than users do"
        if favours
        else "The lists are not shown to favour popular items more than users do"
    )
    return Conclusion(
        f"{opening}: the most used fifth of the items, the head, has {found.head_share:.0%} of the slots and "
        f"{found.head_share_in_log:.0%} of the log. They cover {found.coverage:.1%} of the catalogue, and are as "
        f"diverse as {found.effective_catalogue:,.0f} equally shown items, against "
        f"{found.effective_catalogue_in_log:,.0f} in the log.",
        certainty=f"The ratio of the head's shares is {interval(ratio, '.2f')}, with a 95% interval over users.",
        next_step="See the most shown items in the report, and try a mitigation in `jaxbias rec loop`."
        if favours or narrowed
        else "Give --by a column, since one segment can differ from the whole.",
        tone="bad" if favours or narrowed else "good" if ratio.high < 1 + MATTERS else "unsure",
    )


def _describe_lists(found: ExposureResult) -> list[str]:
    read, foreign, strangers = found.lists, found.foreign_share, found.users_not_in_log
    columns = ", ".join(f"{role} = {name}" for role, name in read.columns.items())
    remarks = {
        f"Rows of the lists left out: {by_reason(read.rows_left_out)}.": read.rows_left_out,
        f"{foreign:.1%} of the slots have an item that the log lacks, which counts as tail.": foreign,
        f"The log has no earlier event for {counted(strangers, 'user')} of the lists.": strangers,
        "No event is before the first list, so the lists are held against the whole log.": found.is_timed
        and not found.against_earlier_events,
        "The lists are held against the events up to the first list.": found.against_earlier_events,
    }
    return [
        f"Read {counted(found.slots, 'slot')} for {counted(found.users, 'user')} from {read.lists} "
        f"({read.kind}): {columns}.",
        *read.remarks,
        *(remark for remark, applies in remarks.items() if applies),
    ]


def _accuracy(found: ExposureResult) -> str:
    if not (accuracy := found.accuracy):
        if found.is_timed:
            return "There is no accuracy: no user has an event after their list."
        return "For accuracy on later events, say when the lists were made: give --at, or a time column."
    return (
        f"For the {counted(accuracy.users, 'user')} with a later event, Recall@{accuracy.ranks} on the next is "
        f"{interval(accuracy.recall_at_10, '.3f')} and NDCG {interval(accuracy.ndcg_at_10, '.3f')}. "
        f"{interval(accuracy.any_later_event, '.0%')} went on to use any of those items."
    )


def _draw_spread(counts: Mapping[str, np.ndarray]) -> "Figure":
    figure, (panel,) = panels()
    order = np.argsort(-counts["the log"], kind="stable")
    steps = np.unique(np.geomspace(1, len(order), 400).round().astype(int))
    styles: list[dict[str, Any]] = [{"linewidth": 2}, {"color": GREY, "linestyle": "--"}]
    for (label, own), style in zip(counts.items(), styles, strict=True):
        reached = np.append(0, np.cumsum(own[order])[steps - 1] / own.sum())
        panel.plot(np.append(0, steps / len(order)), reached, label=label, **style)
    panel.set(xlabel="share of the items, the log's most used first", ylabel="share of slots, or of events")
    panel.legend()
    return figure
