"""The report of `retrieve`."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from jaxbias.agents.remedy import Fix
from jaxbias.agents.retrieval.findings import Findings, advice
from jaxbias.report.page import Conclusion, Page, Plot, Section, Table
from jaxbias.report.remedy_section import next_step, remedy_sections
from jaxbias.report.style import legend_below, panels, whole_ticks
from jaxbias.store.provenance import Provenance

MEASURES = {"log_probability": "log-probability of the answer", "score": "score of the document"}
PATTERNS = {
    "U": "it loses what is in the middle",
    "primacy": "it favours the start",
    "recency": "it favours the end",
}
NOTHING = {
    "fails": "it fails at every slot, so the test shows nothing. Give fewer --pairs, or easier questions",
    "succeeds": "it is right at every slot, so the test shows nothing. Give more --pairs, or harder questions",
}
WHERE = {"start": "at the start", "middle": "in the middle", "end": "at the end"}
METHOD = (
    "Each slot had the same questions and passages. The intervals of a loss allow for its two slots having "
    "been picked from the results. The figures hold for this task and length, and may differ for yours."
)


def retrieval_page(runs: Sequence[Sequence[Findings]], fix: Fix | None, provenance: Provenance) -> Page:
    """Each run is one model at one length, with its tasks."""
    findings = [found for tasks in runs for found in tasks]
    rows = [
        [
            found.model,
            found.task,
            f"{found.pairs:,}",
            f"{found.tokens:,}" if found.tokens else "",
            found.pattern,
            " ".join(f"{share:4.0%}" for share in found.accuracy.value),
        ]
        for found in findings
    ]
    remarks = dict.fromkeys(f"{found.model}: {remark}" for found in findings for remark in found.remarks)
    sections = remedy_sections(fix, "Accuracy")
    for task, size in dict.fromkeys((found.task, found.pairs) for found in findings):
        alike = [found for found in findings if (found.task, found.pairs) == (task, size)]
        caption = (
            "Left: accuracy, with exact intervals. Right: each slot against the mean, with paired intervals."
        )
        name = f"{size} {'pairs' if task == findings[0].task else 'passages'}"
        plot = Plot(name, caption, partial(_draw, alike))
        sections.append(Section(title=f"{task}: {size:,} in a prompt", plots=[plot], table=_by_slot(alike)))
    worst = max(
        runs,
        key=lambda tasks: max(
            (own.position_matters, not own.shows_nothing, np.ptp(own.accuracy.value)) for own in tasks
        ),
    )
    matters = any(found.position_matters for found in worst)
    is_built_in = len(worst) > 1 or worst[0].lacks_a_task
    step = f"Try it {'on your own passages, ' * is_built_in}at the length that you use."
    if matters and worst[0].measure != "score":
        step += " --fix tries remedies."
    return Page(
        title="Retrieval by position",
        conclusion=Conclusion(
            _answer(worst),
            certainty=f"Intervals are 95%, over {len(worst[0].marks):,} trials of each task at one length.",
            next_step=next_step(fix, "changes accuracy by") if fix else step,
            tone="bad" if matters else "unsure",
        ),
        summary=[
            *_figures(worst),
            *(" ".join([_answer(tasks), *_figures(tasks)]) for tasks in runs if tasks is not worst),
            *remarks,
            METHOD,
        ],
        table=Table(
            ["Model", "Task", "Pairs", "Tokens", "Pattern", "Accuracy, from the first slot to the last"], rows
        ),
        sections=sections,
        provenance=provenance,
    )


def _answer(tasks: Sequence[Findings]) -> str:
    subject, verdicts = (
        f"{tasks[0].model}, with {tasks[0].pairs:,} passages",
        [_verdict(found) for found in tasks],
    )
    if len(set(verdicts)) == 1:
        finding = (
            f"{subject}: {verdicts[0]}{' in both tasks' * (len(tasks) > 1 and not tasks[0].shows_nothing)}."
        )
    else:
        each = (
            f"On {own.task}, {verdict.partition('. ')[0]}."
            for own, verdict in zip(tasks, verdicts, strict=True)
        )
        finding = f"{subject}. {' '.join(each)}"
    if places := advice(tasks):
        return f"{finding} Put what matters {' or '.join(WHERE[place] for place in places)}."
    is_split = len(tasks) > 1 and any(found.position_matters for found in tasks)
    return finding + " The two tasks agree on no best place, so there is no advice." * is_split


def _verdict(found: Findings) -> str:
    if found.shows_nothing:
        return NOTHING[found.shows_nothing]
    if not found.position_matters:
        return "no slot is shown to be worse than another"
    return PATTERNS.get(found.pattern, "position matters")


def _figures(tasks: Sequence[Findings]) -> list[str]:
    lines = []
    for found in (found for found in tasks if not found.shows_nothing):
        (best, worst), accuracy, value = found.best_and_worst, found.accuracy.value, found.loss(found.values)
        points = found.loss(found.right).map(lambda share: round(100 * share))
        line = (
            f"On {found.task}, accuracy is {accuracy[best]:.0%} {_place(found, best)} and {accuracy[worst]:.0%} "
            f"{_place(found, worst)}, a loss of {points.value} points ({points.low} to {points.high})."
        )
        if found.measure in MEASURES:
            line += f" The {MEASURES[found.measure]} falls by {value.value:.3g} ({value.low:.2g} to {value.high:.3g})."
        lines.append(line + " More --trials would narrow that." * (not found.position_matters))
    return lines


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
            (MEASURES.get(found.measure), found.level.value, ".3g"),
            ("mean rank", None if found.ranks is None else found.ranks.mean(axis=0), ",.1f"),
        )
        if name and values is not None
    ]
    return Table(["Model", "At passage", *(str(slot + 1) for slot in alike[0].slots)], rows)


def _draw(alike: Sequence[Findings]) -> Figure:
    figure, (left, right) = panels(2, legend=True)
    # Scores of different kinds share an axis only as shares of their own spread.
    as_they_are = len(alike) == 1 or {found.measure for found in alike} in ({"log_probability"}, {"accuracy"})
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
