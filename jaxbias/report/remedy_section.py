"""What `--fix` found."""

from jaxbias.agents.remedy import Fix
from jaxbias.report.page import Cell, Section, Table
from jaxbias.runtime.estimates import Estimate
from jaxbias.runtime.wording import interval


def in_points(estimate: Estimate) -> str:
    return interval(estimate.map(lambda share: round(100 * share, 0) + 0.0), "+.0f")


def next_step(fix: Fix, gain: str) -> str:
    """`gain` says what a gain is in."""
    best, chosen = fix.recommended, fix.chosen
    if best:
        calls = "no more calls" if best.calls == 1 else f"{best.calls:.3g} calls a question"
        side = f" Accuracy changes by {in_points(best.accuracy)} points." if best.accuracy else ""
        return (
            f"Use {best.remedy.name}, as printed below. On held-out questions it {gain} {in_points(best.gain)} points, "
            f"with {calls}.{side}"
        )
    if not fix.tried:
        return fix.why_not_tried or "There are too few questions to judge a remedy."
    outcome = "does harm" if chosen and chosen.does_harm else "is not shown to help"
    return "Nothing helped" + (
        f": {chosen.remedy.name} was best on half of the questions, and {outcome} on the rest."
        if chosen
        else "."
    )


def remedy_sections(fix: Fix | None, gain: str) -> list[Section]:
    if not fix or not fix.tried:
        return []
    has_accuracy = any(own.accuracy for own in fix.tried)
    rows: list[list[Cell | str]] = [
        [
            own.remedy.name,
            in_points(own.gain),
            *[in_points(own.accuracy) if own.accuracy else ""] * has_accuracy,
            f"{own.calls:.3g}",
            Cell("recommended", "good") if own is fix.recommended else "chosen" * (own is fix.chosen),
        ]
        for own in fix.tried
    ]
    text = (
        "Remedies, in points with 95% intervals. One is chosen on half of the questions, and these figures are from "
        "the other half. It is recommended only if it helps there too."
    )
    code = {f"{best.remedy.name}, to paste:": best.remedy.code} if (best := fix.recommended) else {}
    table = Table(["Remedy", gain, *["Accuracy"] * has_accuracy, "Calls", ""], rows)
    return [Section(title="Remedies", paragraphs=[text], table=table, commands=code, in_terminal=True)]
