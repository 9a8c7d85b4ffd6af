"""The reports of `bench`."""

from collections.abc import Mapping, Sequence
from functools import partial

import numpy as np
from matplotlib.figure import Figure

from jaxbias.bench.result import Comparison, Limits, WorkloadResult
from jaxbias.report.page import Cell, Conclusion, Page, Plot, Section, Table
from jaxbias.report.style import COLOURS, GREY, log_scale, panels
from jaxbias.store.provenance import Provenance

HEADERS = [
    "Workload",
    "Compile",
    "Run (range)",
    "Memory",
    "Growth",
    "Of the limit",
    "Baseline",
    "Speed-up",
    "Agrees",
]


def bench_page(
    workloads: Sequence[WorkloadResult], limits: Mapping[str, Limits], provenance: Provenance
) -> Page:
    rows, speedups = [], {}
    for workload in workloads:
        own = _own_cells(workload)
        for baseline in workload.baselines:
            agrees = (
                Cell("yes", tone="holds")
                if baseline.agrees
                else Cell(f"no: {baseline.gap:.2g} {baseline.unit}", tone="error")
            )
            rows.append([*own, baseline.name, _ratio(baseline.speedup), agrees])
            speedups[f"{workload.name} against {baseline.name}"] = baseline.speedup
            own = [""] * len(own)
    measured = "; ".join(
        f"{limit.operations_a_second / 1e9:,.0f} GFLOP/s, {limit.exponentials_a_second / 1e6:,.0f} million "
        f"exponentials or {limit.draws_a_second / 1e6:,.0f} million normal draws a second, and "
        f"{limit.bytes_a_second / 1e9:,.0f} GB/s in {precision}"
        for precision, limit in limits.items()
    )
    plots = [
        Plot(
            "speedups",
            "Each baseline's median time over ours, in the same run.",
            partial(_draw_speedups, speedups),
        ),
        Plot(
            "growth",
            "Time against size, both relative to the full workload. The dotted line is proportional growth.",
            partial(_draw_growth, workloads),
        ),
    ]
    return Page(
        title="Benchmarks",
        conclusion=_conclusion(workloads),
        summary=[
            f"Median times on {provenance['device']}, without compilation. "
            "Growth is the power of the size that the time follows.",
            f"One device's measured limits: {measured}.",
        ],
        table=Table(HEADERS, rows),
        sections=[
            Section(
                title="Speed",
                plots=plots if len(workloads[0].growth.sizes) > 1 else plots[:1],
                facts={each.name: f"{each.description}, in {each.precision}" for each in workloads},
            )
        ],
        provenance=provenance,
    )


def _conclusion(workloads: Sequence[WorkloadResult]) -> Conclusion:
    if wrong := [each.name for each in workloads if not all(one.agrees for one in each.baselines)]:
        return Conclusion.of_error(f"{', '.join(wrong)} gave another result than a baseline.")
    ratios = [min(baseline.speedup for baseline in each.baselines) for each in workloads]
    return Conclusion(
        f"jaxbias is faster than the strongest baseline on {sum(ratio > 1 for ratio in ratios)} of "
        f"{len(ratios)} workloads, with speed-ups from {_ratio(min(ratios))} to {_ratio(max(ratios))}.",
        certainty="The sides took turns, and their results agree. Compilation is left out, "
        "and the table has the spread.",
        next_step="Run it on another device, and give both folders to --compare.",
    )


def comparison_page(found: Comparison, provenance: Provenance) -> Page:
    workloads, (first, second) = found.workloads, found.sides
    rows = [
        [
            each.name,
            *map(duration, each.seconds),
            _ratio(each.speedup),
            "" if each.same_work else "another size or precision",
        ]
        for each in workloads
    ]
    lone = [f"In one of them only: {', '.join(found.in_one_only)}."] if found.in_one_only else []
    plot = Plot(
        "comparison",
        "The first's median time over the second's.",
        partial(_draw_speedups, {each.name: each.speedup for each in workloads}),
    )
    return Page(
        title="Two benchmark results",
        conclusion=Conclusion(
            f"The second is {_ratio(float(np.median([each.speedup for each in workloads])))} as fast as the first, "
            "on the median workload.",
            certainty="They are separate runs, so a busy machine can move a ratio by a third.",
            next_step="Go by the workload that is nearest to yours.",
        ),
        summary=[f"First: {first}", f"Second: {second}", *lone],
        table=Table(["Workload", "First", "Second", "Second's speed-up", ""], rows),
        sections=[Section(title="Speed-ups", plots=[plot])],
        provenance=provenance,
    )


def duration(seconds: float) -> str:
    return f"{seconds:.3g} s" if seconds >= 0.9995 else f"{seconds * 1e3:.3g} ms"


def _ratio(ratio: float) -> str:
    return f"{ratio:,.{2 if ratio < 2 else 1 if ratio < 100 else 0}f}×"


def _own_cells(workload: WorkloadResult) -> list[Cell | str]:
    seconds, exponent = workload.seconds, workload.growth.exponent
    return [
        workload.name,
        duration(workload.compile_seconds),
        f"{duration(seconds)} ({workload.fastest_seconds / seconds - 1:+.0%}, "
        f"{workload.slowest_seconds / seconds - 1:+.0%})",
        f"{workload.peak_bytes / 1e6:,.1f} MB",
        "–" if exponent is None else f"{exponent:.2f}",
        f"{workload.share_of_limit:.1%} {workload.limit}",
    ]


def _draw_speedups(speedups: Mapping[str, float]) -> Figure:
    figure, (panel,) = panels(left=0.42)
    ratios = np.array(list(speedups.values()))
    bars = panel.barh(range(len(ratios)), ratios - 1, left=1, height=0.6, color=COLOURS[0])
    panel.bar_label(bars, list(map(_ratio, ratios)), padding=3, fontsize=7)
    panel.set_yticks(range(len(ratios)), list(speedups))
    panel.invert_yaxis()
    panel.axvline(1, color=GREY, linewidth=0.6)
    panel.set(xlim=(min(*ratios, 1) / 3, max(*ratios, 1) * 3), xlabel="speed-up")
    log_scale(panel, "x")
    return figure


def _draw_growth(workloads: Sequence[WorkloadResult]) -> Figure:
    figure, (panel,) = panels(right=0.8)
    for at, workload in enumerate(workloads):
        sizes, seconds = np.array(workload.growth.sizes), np.array(workload.growth.seconds)
        panel.plot(
            sizes / sizes[-1],
            seconds / seconds[-1],
            "o-" if at < len(COLOURS) else "s--",
            label=workload.name,
        )
    panel.plot([1 / 16, 1], [1 / 16, 1], ":", color=GREY)
    panel.set(xlabel="size", ylabel="time")
    log_scale(panel, "x")
    log_scale(panel, "y")
    panel.legend(loc="center left", bbox_to_anchor=(1.01, 0.5))
    return figure
