"""The report of `bench`."""

from collections.abc import Mapping, Sequence
from typing import Any

from matplotlib.figure import Figure

from jaxbias.report.page import Cell, Page, Plot, Section, Table
from jaxbias.report.style import COLOURS, GREY, log_scale, panels


def bench_page(workloads: Sequence[Mapping[str, Any]], provenance: Mapping[str, Any]) -> Page:
    pairs = [(workload, baseline) for workload in workloads for baseline in workload["baselines"]]
    rows = [
        [
            workload["name"],
            duration(workload["compile_seconds"]),
            duration(workload["seconds"]),
            baseline["name"],
            duration(baseline["seconds"]),
            f"{baseline['speedup']:,.1f}×",
            Cell("yes", tone="holds")
            if baseline["agrees"]
            else Cell(f"no: {baseline['gap']:.2g} {baseline['unit']}", tone="error"),
        ]
        for workload, baseline in pairs
    ]
    plot = Plot(
        "speedups", "Each baseline's median time over ours, in the same run.", lambda: _draw_speedups(pairs)
    )
    return Page(
        title="Benchmarks",
        summary=[
            f"Median times in {provenance['precision']} on {provenance['device']}. "
            "Run time leaves out compilation."
        ],
        table=Table(["Workload", "Compile", "Run", "Baseline", "Its run", "Speed-up", "Agrees"], rows),
        sections=[
            Section(title="Speed-ups", plots=[plot], facts={w["name"]: w["description"] for w in workloads})
        ],
        provenance=provenance,
    )


def duration(seconds: float) -> str:
    return f"{seconds:.3g} s" if seconds >= 1 else f"{seconds * 1e3:.3g} ms"


def _draw_speedups(pairs: Sequence[tuple[Mapping[str, Any], Mapping[str, Any]]]) -> Figure:
    figure, (panel,) = panels(left=0.36)
    speedups = [baseline["speedup"] for _, baseline in pairs]
    bars = panel.barh(
        range(len(pairs)), [speedup - 1 for speedup in speedups], left=1, height=0.6, color=COLOURS[0]
    )
    panel.bar_label(bars, [f"{speedup:,.1f}×" for speedup in speedups], padding=3, fontsize=7)
    panel.set_yticks(
        range(len(pairs)), [f"{workload['name']} against {baseline['name']}" for workload, baseline in pairs]
    )
    panel.invert_yaxis()
    panel.axvline(1, color=GREY, linewidth=0.6)
    panel.set(xlim=(min(*speedups, 1) / 1.5, max(*speedups, 1) * 2), xlabel="speed-up")
    log_scale(panel, "x")
    return figure
