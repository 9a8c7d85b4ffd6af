"""The report of `retrieve`."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from jaxbias.pretrained.retrieval.findings import Findings
from jaxbias.report.page import Conclusion, Page, Plot, Section, Table
from jaxbias.report.style import legend_below, panels, whole_ticks

MEASURES = {"log_probability": "log-probability of the answer", "score": "score of the document"}
PATTERNS = {
    "U": "it loses what is in the middle",
    "primacy": "it favours the start",
    "recency": "it favours the end",
    "neither": "neither end is better than the middle",
}
NOTHING = {
    "fails": "it fails at every slot, so the test shows nothing. Give fewer --pairs, or easier questions.",
    "succeeds": "it is right at every slot, so the test shows nothing. Give more --pairs, or harder questions.",
}
METHOD = (
    "Each slot had the same questions and passages. Intervals are 95%. Those of a loss allow for its two slots having "
    "been picked from the results. The figures hold for this task and length, and may differ for yours."
)


def retrieval_page(findings: Sequence[Findings], task: str, provenance: Mapping[str, Any]) -> Page:
    rows = [
        [
            found.model,
            f"{found.pairs:,}",
            f"{found.tokens:,}",
            found.pattern,
            " ".join(f"{share:4.0%}" for share in found.accuracy.value),
        ]
        for found in findings
    ]
    remarks = dict.fromkeys(f"{found.model}: {remark}" for found in findings for remark in found.remarks)
    sections = []
    for size in dict.fromkeys(found.pairs for found in findings):
        alike = [found for found in findings if found.pairs == size]
        caption = (
            "Left: accuracy, with exact intervals. Right: each slot against the mean, with paired intervals."
        )
        plot = Plot(f"{size} pairs", caption, partial(_draw, alike))
        sections.append(Section(title=f"With {size:,} passages", plots=[plot], table=_by_slot(alike)))
    worst = max(
        findings,
        key=lambda found: (
            _depends_on_position(found),
            not found.shows_nothing,
            np.ptp(found.accuracy.value),
        ),
    )
    return Page(
        title="Retrieval by position",
        conclusion=Conclusion(
            _answer(worst)[0],
            certainty=f"Intervals are 95%, over {len(worst.marks):,} trials of one task at one length.",
            next_step="Try it on your own passages, at the length that you use.",
            tone="bad" if _depends_on_position(worst) else "unsure",
        ),
        summary=[
            *_answer(worst)[1:],
            *(" ".join(_answer(found)) for found in findings if found is not worst),
            *remarks,
            f"Task: {task}, in {len(findings[0].marks):,} trials. {METHOD}",
        ],
        table=Table(
            ["Model", "Pairs", "Tokens", "Pattern", "Accuracy, from the first slot to the last"], rows
        ),
        sections=sections,
        provenance=provenance,
    )


def _depends_on_position(found: Findings) -> bool:
    return not found.shows_nothing and bool(found.loss(found.values).low > 0)


def _answer(found: Findings) -> list[str]:
    """The finding, and then any figures."""
    subject = f"{found.model}, with {found.pairs:,} passages"
    if found.shows_nothing:
        return [f"{subject}: {NOTHING[found.shows_nothing]}"]
    (best, worst), accuracy, value = found.best_and_worst, found.accuracy.value, found.loss(found.values)
    points = found.loss(found.right).map(lambda share: round(100 * float(np.clip(share, -1, 1))))
    figures = (
        f"Accuracy is {accuracy[best]:.0%} {_place(found, best)} and {accuracy[worst]:.0%} {_place(found, worst)}, "
        f"a loss of {points.value} points ({points.low} to {points.high}). The {MEASURES[found.measure]} falls by "
        f"{value.value:.3g} ({value.low:.2g} to {value.high:.3g})."
    )
    if not value.low > 0:
        return [
            f"{subject}: no slot is shown to be worse than another.",
            f"{figures} More --trials would narrow that.",
        ]
    verdict = PATTERNS.get(
        found.pattern, "position matters, though the trials are too few to judge both ends"
    )
    return [f"{subject}: {verdict}. Put what matters {_place(found, best)}.", figures]


def _place(found: Findings, at: int) -> str:
    slot = found.slots[at]
    return {0: "at the start", found.pairs - 1: "at the end"}.get(
        slot, f"at passage {slot + 1} of {found.pairs}"
    )


def _by_slot(alike: Sequence[Findings]) -> Table:
    rows = [
        [found.model, name, *(format(value, style) for value in values)]
        for found in alike
        for name, values, style in (
            ("accuracy", found.accuracy.value, ".0%"),
            (MEASURES[found.measure], found.level.value, ".3g"),
            ("mean rank", found.ranks.mean(axis=0), ",.1f"),
        )
    ]
    return Table(["Model", "At passage", *(str(slot + 1) for slot in alike[0].slots)], rows)


def _draw(alike: Sequence[Findings]) -> Figure:
    figure, (left, right) = panels(2, legend=True)
    # Scores of different kinds share an axis only as shares of their own spread.
    as_they_are = len(alike) == 1 or all(found.measure == "log_probability" for found in alike)
    for number, found in enumerate(alike):
        x = np.array(found.slots) + 1 + (number - (len(alike) - 1) / 2) * found.pairs / 120
        accuracy, level = found.accuracy, found.level
        errors = [accuracy.value - accuracy.low, accuracy.high - accuracy.value]
        style: Any = {"fmt": "os^Dv"[number % 5] + "-", "elinewidth": 0.6}
        left.errorbar(x, accuracy.value, errors, label=found.model.rstrip("/").rpartition("/")[2], **style)
        unit = 1 if as_they_are else found.values.std() or 1
        right.errorbar(x, (level.value - level.value.mean()) / unit, level.half_width / unit, **style)
    left.set(ylabel="accuracy", ylim=(0, 1.03))
    right.set(
        ylabel=f"{alike[0].measure.replace('_', '-')}, less its mean"
        if as_they_are
        else "standard deviations"
    )
    for panel in (left, right):
        panel.set(xlabel="place of the relevant passage")
        whole_ticks(panel.xaxis)
    legend_below(figure, left)
    return figure
