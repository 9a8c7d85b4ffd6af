"""The report of `solve`."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

from matplotlib.figure import Figure

from jaxbias.engine.analysis.roots import Request, Roots
from jaxbias.report.page import Conclusion, Page, Plot, Section, Table
from jaxbias.report.style import ALARM, GREY, legend_below, log_scale, panels
from jaxbias.runtime.wording import format_point
from jaxbias.store.provenance import Provenance


def solution_page(request: Request, roots: Roots, provenance: Provenance) -> Page:
    title = f"Solving {request.id} for {request.for_}"
    held = [f"Held: {format_point(request.at)}."] if request.at else []
    held += [f"The target is for {request.subject.strip(',')}."] * (request.subject != "observed")
    held += [f"Warning: {warning}" for warning in request.warnings]
    if request.error:
        return Page(
            title=title, conclusion=Conclusion.of_error(request.error), summary=held, provenance=provenance
        )
    plot = Plot(
        "response",
        "Observed along the parameter, with the others held.",
        lambda: _draw(request, roots),
        request.labels.values(),
    )
    sections = [Section(title="The response", plots=[plot])]
    lead, *details = _answer(request, roots)
    certainty = (
        "The draws are random, so the solution has an interval."
        if roots.half_width is not None
        else "It holds with the other parameters as they are held. "
        "The range is scanned, so a very narrow feature can be missed."
    )
    step = (
        "`jaxbias sensitivity` shows how far the other parameters move it."
        if roots.solutions
        else f"Widen the range with --set {request.for_}=LOW:HIGH, or move another parameter with --at."
    )
    conclusion = Conclusion(
        lead, certainty=certainty, next_step=step, tone="good" if roots.solutions else "bad"
    )
    return Page(
        title=title,
        conclusion=conclusion,
        summary=[*details, *held],
        sections=sections,
        provenance=provenance,
    )


def curve_page(
    along: str, curve: Sequence[Mapping[str, Any]], requests: Sequence[Request], provenance: Provenance
) -> Page:
    request = requests[0]
    name, labels = request.for_, request.labels
    held = {other: value for other, value in request.at.items() if other != along}
    rows = [
        [
            f"{point[along]:.6g}",
            own.error or "out of reach" if point[name] is None else f"{point[name]:.6g}",
        ]
        for point, own in zip(curve, requests, strict=True)
    ]

    def draw() -> Figure:
        figure, (panel,) = panels()
        x, y = ([math.nan if point[key] is None else point[key] for point in curve] for key in (along, name))
        panel.plot(x, y, "o-")
        panel.set(xlabel=labels.get(along, along), ylabel=labels.get(name, name))
        return figure

    met = sum(point[name] is not None for point in curve)
    conclusion = Conclusion(
        f"{name} meets the target {request.target:g} at {met} of {len(rows)} values of {along}.",
        certainty="Each is the lowest solution, with the other parameters as they are held.",
        next_step=f"Give --at {along}= one value, for all its solutions and the response.",
        tone="good" if met else "bad",
    )
    plot = Plot("curve", "The lowest solution at each value.", draw, labels.values())
    return Page(
        title=f"Solving {request.id} for {name}",
        conclusion=conclusion,
        summary=[f"Held: {format_point(held)}."] * bool(held),
        table=Table([along, name], rows),
        sections=[Section(title="The curve", plots=[plot])],
        provenance=provenance,
    )


def _answer(request: Request, roots: Roots) -> list[str]:
    name, target, (low, high) = request.for_, request.target, roots.reach or (math.nan, math.nan)
    lines = (
        [f"Observed jumps past {target:g} at {name} = {roots.jumps[0]:.6g}, without meeting it."]
        if roots.jumps
        else []
    )
    if not roots.solutions:
        return [
            f"The target {target:g} is out of reach: along {name}, observed goes from {low:.6g} to {high:.6g}.",
            *lines,
        ]
    first = roots.solutions[0]
    if isinstance(first, int):
        return [
            f"{name} = {first} is the first to reach or pass {target:g}: observed is {roots.achieved:.6g}.",
            *_others(name, roots),
        ]
    if roots.half_width is None:
        value = f"{first:.10g}"
    elif math.isfinite(roots.half_width):
        value = f"{first:.5g} ± {roots.half_width:.2g} (95%)"
    else:
        value = f"{first:.3g}, with no interval, since the draws are too noisy or heavy-tailed there,"
    return [f"{name} = {value} meets the target {target:g}.", *_others(name, roots), *lines]


def _others(name: str, roots: Roots) -> list[str]:
    lines = []
    if len(roots.solutions) > 1:
        count = f"{'more than ' * roots.more}{len(roots.solutions)}"
        shown = ", ".join(f"{value:.6g}" for value in roots.solutions[:10]) + ", …" * (
            len(roots.solutions) > 10
        )
        lines.append(f"There are several solutions, {count} in all: {name} = {shown}.")
    if roots.plateau:
        lines.append(
            f"There are several solutions: every {name} from {roots.plateau[0]:.6g} to {roots.plateau[1]:.6g}."
        )
    return lines


def _draw(request: Request, roots: Roots) -> Figure:
    figure, (panel,) = panels(legend=True)
    panel.plot(roots.positions, roots.values, label="observed")
    panel.axhline(request.target, color=GREY, linestyle="--", linewidth=0.8, label="target")
    if roots.solutions:
        panel.plot(
            roots.solutions, [request.target] * len(roots.solutions), "o", color=ALARM, label="solution"
        )
    labels = request.labels
    panel.set(
        xlabel=labels.get(request.for_, request.for_),
        ylabel=labels.get("observed", request.subject.strip(",")),
    )
    if request.log:
        log_scale(panel, "x")
    legend_below(figure, panel)
    return figure
