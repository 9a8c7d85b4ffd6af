"""The report of `rollout`."""

from collections.abc import Mapping
from functools import partial

import numpy as np

from jaxbias.depth import reading
from jaxbias.depth.forces import Collapse
from jaxbias.depth.reading import End, Pattern
from jaxbias.depth.result import RolloutResult
from jaxbias.report.page import Conclusion, Page, Plot, Section, Table
from jaxbias.report.profile_figure import caption, profile_figure
from jaxbias.report.style import COLOURS
from jaxbias.store.provenance import Provenance

PATTERNS = {
    "U": "both ends have more influence than the middle",
    "primacy": "the start has more influence than the middle, and the end does not",
    "recency": "the end has more influence than the middle, and the start does not",
    "neither": "neither end has more influence than the middle",
}
ENDS = {True: "is raised", False: "is not raised", None: "needs more prompts or tokens to judge"}
GROUPS = {
    "schedule": (
        "Mixing schedules",
        "Attention only (λ = 1) leaves out the residual stream. The rest is as given.",
    ),
    "force": (
        "The four forces",
        "Each adds to the one before: uniform attention under the mask, the residual stream, the slopes, "
        "and the tokens' scores for themselves.",
    ),
    "kernel": ("What shapes it", "Each adds to the one before, from even attention under the masks."),
    "depth": ("Layer by layer", "The profile after the first layers alone."),
}
FAINT_END = 0.01
DARK_TO_LIGHT = ("#08306b", "#2171b5", "#4fa3d1", "#8cc4e0", "#bddcec")


def conclude_profile(findings: Pattern, *, certainty: str, next_step: str) -> Conclusion:
    """From what `reading.read_off` found."""
    (start, end), pattern = findings.ends.values(), findings.pattern
    each = f"the start {ENDS[start.raised]}, and the end {ENDS[end.raised]}"
    sizes = (
        "The middle half has no influence, or too little to represent."
        if np.isinf([start.ratio, end.ratio]).any()
        else f"Against the middle half, the first tenth has {_ratio(start)} and the last tenth {_ratio(end)}."
    )
    return Conclusion(
        f"Pattern: {pattern}: {PATTERNS.get(pattern, each)}. {sizes}",
        certainty=certainty,
        next_step=next_step,
        tone={"neither": "good", "unclear": "unsure"}.get(pattern, "bad"),
    )


def conclude_rollout(findings: Pattern) -> Conclusion:
    return conclude_profile(
        findings,
        certainty="It is exact for a simplified stack, with no MLPs or learnt content. A trained model can differ.",
        next_step="`jaxbias measure` gives a real model's profile, and `jaxbias retrieve` tests whether it finds "
        "what is in the middle.",
    )


def describe_profile(findings: Pattern, length: int) -> list[str]:
    first, middle, last = map(share, findings.mass.values())
    start, end = findings.ends.values()
    lines = [
        f"The pattern leaves out the first token, which has {share(start.token_share)}, and the last, which has "
        f"{share(end.token_share)}. Influence is not retrieval.",
        f"Mass: {first} on the first tenth, {middle} on the middle tenth, {last} on the last tenth.",
    ]
    if findings.pattern == "U" and (trough := findings.trough):
        lines.append(
            f"Trough: at position {trough.position:,} ({trough.position / (length - 1):.0%} of the way), "
            f"{trough.depth:.1%} below the lower end, with {trough.of_even_share:.3g} of an even share."
        )
        if trough.of_even_share < FAINT_END * (1 - trough.depth):
            lines.append(f"The U is lopsided: its lower end has under {FAINT_END:.0%} of an even share.")
    return lines


def rollout_summary(findings: RolloutResult, length: int) -> list[str]:
    lines = [
        *describe_profile(findings, length),
        f"{findings.architecture}.",
        *findings.remarks,
        *([_collapse(findings.collapse)] if findings.collapse else []),
    ]
    if findings.unreached:
        lines.append(f"Positions with no influence, or too little to represent: {findings.unreached:,}.")
    if (distance := findings.wasserstein) is not None and (flat := findings.flat_profile) is not None:
        lines.append(
            f"Against the measured profile: Wasserstein {distance:.6f}, "
            f"Spearman {rank_correlation(findings.spearman)}. "
            f"The flat profile is at {flat:.6f}{', so this predicts nothing' if distance >= flat else ''}."
        )
    return lines


def rollout_page(
    findings: RolloutResult,
    variations: Mapping[str, Mapping[str, np.ndarray]],
    measured: np.ndarray | None,
    provenance: Provenance,
) -> Page:
    profile = variations["schedule"]["given"]
    trough = trough_of(findings)
    draw = partial(profile_figure, {"predicted": profile}, measured=measured, trough=trough)
    sections = [Section(title="The profile", plots=[Plot("profile", caption(len(profile)), draw)])]
    for group, profiles in variations.items():
        (title, text), by_depth = GROUPS[group], group == "depth"
        profiles = {f"after layer {label}" if by_depth else label: value for label, value in profiles.items()}
        draw = partial(
            profile_figure, profiles, measured=measured, colours=DARK_TO_LIGHT if by_depth else COLOURS
        )
        plot = Plot(group, caption(len(profile)), draw)
        sections.append(
            Section(title=title, paragraphs=[text], table=_table(profiles, measured), plots=[plot])
        )
    summary = rollout_summary(findings, len(profile))
    return Page(
        title="Position bias through depth",
        conclusion=conclude_rollout(findings),
        summary=summary,
        sections=sections,
        provenance=provenance,
    )


def trough_of(findings: Pattern) -> int | None:
    return findings.trough.position if findings.pattern == "U" and findings.trough else None


def _ratio(end: End) -> str:
    if np.isnan(end.ratio):
        return "no ratio that can be given"
    ends = end.interval or [np.nan]
    return f"{end.ratio:.3g} times as much a token" + (
        " ({:.3g} to {:.3g})".format(*ends) if np.isfinite(ends).all() else ""
    )


def share(value: float) -> str:
    return f"{value:.1%}" if value >= 1e-3 or value == 0 else f"{value:.1e}"


def _table(profiles: Mapping[str, np.ndarray], measured: np.ndarray | None) -> Table:
    headers, rows = ["", "Pattern", "First tenth", "Middle tenth", "Last tenth"], []
    for label, profile in profiles.items():
        rows.append([label, reading.read_off(profile).pattern, *map(share, reading.tenths(profile).values())])
        if measured is not None:
            rows[-1] += [
                f"{reading.wasserstein(profile, measured):.4f}",
                rank_correlation(reading.spearman(profile, measured)),
            ]
    return Table(headers + ([] if measured is None else ["Wasserstein", "Spearman"]), rows)


def rank_correlation(correlation: float | None) -> str:
    return "undefined" if correlation is None else f"{correlation:.3f}"


def _collapse(found: Collapse) -> str:
    limit = {
        True: "With more such layers Σλ grows without bound, so the profile collapses onto the first token.",
        False: "With more such layers Σλ stays finite, so the profile never collapses onto the first token.",
        None: "Under the causal mask, a deeper stack collapses onto the first token only if Σλ grows without bound.",
    }[found.in_the_limit]
    floor = f"the residual stream alone keeps {share(found.residual_floor)} on the last token"
    return f"Collapse: Σλ = {found.total_mixing:.3g}, and {floor}. {limit}"
