"""The report of `rollout`."""

from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np

from jaxbias.depth import reading
from jaxbias.report.page import Page, Plot, Section, Table
from jaxbias.report.profile_figure import caption, profile_figure
from jaxbias.report.style import COLOURS

SHAPES = {
    "U": "both ends are raised, the pattern behind “Lost in the Middle”",
    "primacy": "the first token is raised, and the last is not",
    "recency": "the last token is raised, and the first is not",
    "neither": "no end is raised",
}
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
    "depth": ("Layer by layer", "The profile after the first layers alone."),
}
FAINT_END = 0.01
DARK_TO_LIGHT = ("#08306b", "#2171b5", "#4fa3d1", "#8cc4e0", "#bddcec")


def describe_profile(findings: Mapping[str, Any], length: int) -> list[str]:
    """The sentences for what `reading.read_off` found."""
    first, middle, last = map(share, findings["mass"].values())
    lines = [
        f"Shape: {findings['shape']}: {SHAPES[findings['shape']]}.",
        f"Mass: {first} on the first tenth, {middle} on the middle tenth, {last} on the last tenth.",
    ]
    if trough := findings["trough"]:
        lines.append(
            f"Trough: at position {trough['position']:,} ({trough['position'] / (length - 1):.0%} of the way), "
            f"{trough['depth']:.1%} below the lower end, with {trough['of_even_share']:.3g} of an even share."
        )
        if trough["of_even_share"] < FAINT_END * (1 - trough["depth"]):
            lines.append(f"The U is lopsided: its lower end has under {FAINT_END:.0%} of an even share.")
    return lines


def rollout_summary(findings: Mapping[str, Any], length: int) -> list[str]:
    lines = [
        f"{findings['architecture']}.",
        *describe_profile(findings, length),
        _collapse(findings["collapse"]),
    ]
    if findings["unreached"]:
        lines.append(f"Positions with no influence, or too little to represent: {findings['unreached']:,}.")
    if "flat_profile" in findings:
        distance, flat = findings["wasserstein"], findings["flat_profile"]
        lines.append(
            f"Against the measured profile: Wasserstein {distance:.6f}, "
            f"Spearman {rank_correlation(findings['spearman'])}. "
            f"The flat profile is at {flat:.6f}{', so this predicts nothing' if distance >= flat else ''}."
        )
    return lines


def rollout_page(
    findings: Mapping[str, Any],
    variations: Mapping[str, Mapping[str, np.ndarray]],
    measured: np.ndarray | None,
    provenance: Mapping[str, Any],
) -> Page:
    profile = variations["schedule"]["given"]
    trough = findings["trough"] and findings["trough"]["position"]
    draw = partial(profile_figure, {"predicted": profile}, measured=measured, trough=trough)
    sections = [Section(title="The profile", plots=[Plot("profile", caption(len(profile)), draw)])]
    for group, (title, text) in GROUPS.items():
        profiles, by_depth = variations[group], group == "depth"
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
        title="Position bias through depth", summary=summary, sections=sections, provenance=provenance
    )


def share(value: float) -> str:
    return f"{value:.1%}" if value >= 1e-3 or value == 0 else f"{value:.1e}"


def _table(profiles: Mapping[str, np.ndarray], measured: np.ndarray | None) -> Table:
    headers, rows = ["", "Shape", "First tenth", "Middle tenth", "Last tenth"], []
    for label, profile in profiles.items():
        rows.append([label, reading.shape_of(profile), *map(share, reading.tenths(profile).values())])
        if measured is not None:
            rows[-1] += [
                f"{reading.wasserstein(profile, measured):.4f}",
                rank_correlation(reading.spearman(profile, measured)),
            ]
    return Table(headers + ([] if measured is None else ["Wasserstein", "Spearman"]), rows)


def rank_correlation(correlation: float | None) -> str:
    return "undefined" if correlation is None else f"{correlation:.3f}"


def _collapse(found: Mapping[str, Any]) -> str:
    limit = {
        True: "With more such layers Σλ grows without bound, so the profile collapses onto the first token.",
        False: "With more such layers Σλ stays finite, so the profile never collapses onto the first token.",
        None: "Under the causal mask, a deeper stack collapses onto the first token only if Σλ grows without bound.",
    }[found["in_the_limit"]]
    floor = f"the residual stream alone keeps {share(found['residual_floor'])} on the last token"
    return f"Collapse: Σλ = {found['total_mixing']:.3g}, and {floor}. {limit}"
