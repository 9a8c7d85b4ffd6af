"""What `rec loop` opens with: the harm, and what to do about it."""

from jaxbias.recsys.loop.decision import FRESH_SEEDS
from jaxbias.recsys.loop.result import Harm, LoopResult, Setting
from jaxbias.report.page import Cell, Conclusion, Section, Table
from jaxbias.runtime.wording import interval

# Each measure's name, and the sign of a change for the worse.
MEASURES = {
    "hhi": ("HHI", 1),
    "gini": ("Gini", 1),
    "tail_survival": ("the tail's survival", -1),
    "recall_at_10": ("Recall@10", -1),
}
LEAST_HARM = 0.05


def conclude_loop(found: LoopResult) -> Conclusion:
    harm, has_intervals = found.harm, found.seeds > 1
    worse = {key: _worse_by(own, MEASURES[key][1]) for key, own in harm.items()}
    harmed = [key for key in harm if worse[key] >= LEAST_HARM]
    shown = [
        key for key in harmed if min(MEASURES[key][1] * harm[key].change[end] for end in ("low", "high")) > 0
    ]
    *first, last = (
        f"{MEASURES[key][0]} from {harm[key].control:.2g} to {harm[key].following:.2g}"
        for key in harmed or harm
    )
    changes = f"{', '.join(first)}{' and ' * bool(first)}{last}"
    following = f"With {found.feedback[-1]['agent_share']:.0%} of events following the recommender"
    answer = (
        f"{following}, these get worse: {changes}."
        if harmed
        else f"{following}, no measure gets 5% worse: {changes}."
    )
    names = ", ".join(MEASURES[key][0] for key in shown) or "none of them"
    sure = f"Over {found.seeds} seeds, 95% intervals show a harm for {names}."
    return Conclusion(
        answer,
        certainty=f"{sure if has_intervals else 'Unknown: an interval takes two seeds.'} The users are simulated.",
        next_step=_decision(found)
        if found.search
        else "`--keep-recall 0.97` searches the mitigations, and recommends one.",
        tone="bad" if shown else "unsure" if harmed else "neutral",
    )


def decision_section(found: LoopResult) -> Section:
    def row(one: Setting, stage: str, verdict: Cell | str) -> list[Cell | str]:
        return [
            one.name,
            stage,
            *(interval(own, ".0%") for own in (one.recall_at_10, one.exposure_hhi, one.tail_survival)),
            verdict,
        ]

    rows = [row(one, "search", "") for one in found.search]
    rows += [
        row(
            one,
            "fresh seeds",
            Cell("confirmed", "good") if one.confirmed else Cell("not confirmed", "unsure"),
        )
        for one in found.confirmation
    ]
    text = "Each setting over the same run with no mitigation, in the later half of the rounds, with 95% intervals:"
    table = Table(["Setting", "From", "Recall@10", "HHI of exposure", "Tail survival", ""], rows)
    return Section(title="The decision", paragraphs=[text], table=table, in_terminal=True)


def _worse_by(measure: Harm, sign: int) -> float:
    return sign * measure.change.value / (measure.control or 1)


def _decision(found: LoopResult) -> str:
    keep, best = f"{100 * (found.keep_recall or 0):g}%", found.recommended
    if best:
        return (
            f"Use {best.name}. On {FRESH_SEEDS} fresh seeds it keeps {interval(best.recall_at_10, '.0%')} of "
            f"Recall@10, with {interval(best.exposure_hhi, '.0%')} of the HHI of exposure."
        )
    if not found.confirmation:
        return f"No setting qualifies: none that spreads exposure keeps {keep} of Recall@10."
    nearest = max(found.confirmation, key=lambda one: one.recall_at_10.low)
    return (
        f"No setting qualifies: on fresh seeds none is shown to spread exposure and keep {keep} of Recall@10. "
        f"The nearest is {nearest.name}, which keeps {interval(nearest.recall_at_10, '.0%')}."
    )
