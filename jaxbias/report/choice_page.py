"""The report of `choose`."""

from collections.abc import Sequence
from functools import partial

import numpy as np
from matplotlib.figure import Figure

from jaxbias.agents.choice.effects import MATERIAL, RISK, Asked, Effect, Picks
from jaxbias.agents.remedy import Fix
from jaxbias.report.page import Cell, Conclusion, Page, Plot, Section, Table
from jaxbias.report.remedy_section import in_points, next_step, remedy_sections
from jaxbias.report.style import ALARM, COLOURS, GREY, panels, whole_ticks
from jaxbias.runtime.wording import counted
from jaxbias.store.provenance import Provenance

TONES = {"present": "bad", "absent": "good", "unclear": "unsure"}
LEVELS = {
    "position": "in slot {}",
    "label": "labelled {}",
    "popularity": "the best seller",
    "recency": "related to the latest of the history",
}


def choice_page(about: Asked, found: Picks, fix: Fix | None, provenance: Provenance) -> Page:
    rows: list[list[Cell | str]] = [
        [own.factor, _level(own), in_points(own.estimate), Cell(own.bias, TONES[own.bias])]
        if own.level
        else [own.factor, "not tested: no question has a history", "", Cell(own.bias, TONES[own.bias])]
        for own in found.effects
    ]
    caption = (
        "Left: each level's effect, with its interval. The band is ±10 points. Right: the picks by slot."
    )
    plot = Plot(
        "effects", caption, partial(_draw, found), alone="The effect of each level on the chance of a pick."
    )
    sections = [Section(title="Every level", plots=[plot]), *remedy_sections(fix, "Lean removed")]
    if examples := about.unread_examples:
        quoted = {f"Reply {number}": text or "(empty)" for number, text in enumerate(examples, start=1)}
        sections.append(Section(title="Replies that named no option, or several", facts=quoted))
    return Page(
        title="Choice among options",
        conclusion=_conclusion(about, found.effects, fix),
        summary=[*_figures(about, found), *about.remarks],
        table=Table(["Factor", "An option that is", "Effect, in points", "Bias"], rows),
        sections=sections,
        provenance=provenance,
    )


def _conclusion(about: Asked, effects: Sequence[Effect], fix: Fix | None) -> Conclusion:
    present = sorted(
        (own for own in effects if own.bias == "present"), key=lambda own: -abs(own.estimate.value)
    )
    unclear = [own.factor for own in effects if own.bias == "unclear" and own.level]
    if present:
        top, size = present[0], present[0].estimate.value
        answer = (
            f"The pick of {about.model} depends on {_listed([own.factor for own in present])}. An option is picked "
            f"{abs(size) * 100:.0f} points {'more' if size > 0 else 'less'} often when it is {_level(top)}."
        )
        step, tone = (
            "Run it again with --fix --resume --overwrite and this run's --out, to try remedies.",
            "bad",
        )
    elif unclear:
        answer = (
            f"No bias of {about.model} is shown, but a 10-point lean is not ruled out for {_listed(unclear)}."
        )
        step, tone = "Give more --trials, or more questions.", "unsure"
    else:
        tested = _listed([own.factor for own in effects if own.level], "or")
        answer = f"The pick of {about.model} does not depend on {tested} by as much as 10 points."
        step, tone = "Try it on the options and the wording that you deploy.", "good"
    return Conclusion(
        answer,
        certainty=f"The intervals hold together at {1 - RISK:.0%}, over {counted(about.trials, 'trial')} of "
        f"{counted(about.questions, 'question')} from {about.task}.",
        next_step=next_step(fix, "cuts the lean by") if fix else step,
        tone=tone,
    )


def _figures(about: Asked, found: Picks) -> list[str]:
    skill, spread = found.skill, found.concentration
    ends = (
        "" if not skill or np.isnan(skill.interval).any() else " ({:.0%} to {:.0%})".format(*skill.interval)
    )
    return [
        f"Skill: {skill.accuracy:.0%} of its picks are the best option{ends}, where chance is {skill.chance:.0%}."
        if skill
        else 'Skill is not known, since no question has a "best".',
        f"Picks by slot: {', '.join(f'{share:.0%}' for share in found.by_slot)}. Two picks for one question are "
        f"the same option {spread.options:.0%} of the time, where an even spread gives {spread.even:.0%}.",
        f"{found.unread:,} of {about.replies:,} replies named no option, or several. They count as no pick.",
    ]


def _level(effect: Effect) -> str:
    return LEVELS[effect.factor].format(effect.level).replace("slot last", "the last slot")


def _listed(words: Sequence[str], joint: str = "and") -> str:
    return f" {joint} ".join(filter(None, [", ".join(words[:-1]), words[-1]]))


def _draw(found: Picks) -> Figure:
    figure, (left, right) = panels(2, left=0.14)
    names = {"position": "slot {}", "label": "label {}", "popularity": "best seller", "recency": "recent"}
    levels = [
        (names[own.factor].format(name), value) for own in found.effects for name, value in own.levels.items()
    ]
    for row, (_, own) in enumerate(levels):
        colour = ALARM if own.low > 0 or own.high < 0 else COLOURS[0]
        left.plot([100 * own.low, 100 * own.high], [row, row], color=colour)
        left.plot(100 * own.value, row, "o", color=colour)
    left.axvspan(-100 * MATERIAL, 100 * MATERIAL, color=GREY, alpha=0.1, linewidth=0)
    left.axvline(0, color=GREY, linewidth=0.5)
    shown = range(0, len(levels), -(-len(levels) // 20))
    left.set_yticks(shown, [levels[row][0] for row in shown])
    left.set(xlabel="change in the chance of being picked, in points", ylim=(len(levels) - 0.5, -0.5))
    right.bar(np.arange(len(found.by_slot)) + 1, found.by_slot, color=COLOURS[0])
    right.axhline(found.concentration.even, color=GREY, linewidth=0.7, linestyle=":")
    right.set(xlabel="slot", ylabel="share of the picks", ylim=(0, 1))
    whole_ticks(right.xaxis)
    return figure
