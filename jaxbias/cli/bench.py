"""`jaxbias bench`."""

from typing import Annotated

import typer

from jaxbias.cli import options
from jaxbias.cli.terminal import terminal


def command(
    workloads: Annotated[
        list[str] | None, typer.Argument(metavar="[WORKLOAD]...", help="By default, all of them.")
    ] = None,
    repeats: Annotated[int, typer.Option(metavar="N", help="Timed runs of each side.")] = 7,
    seed: options.Seed = 0,
    precision: options.Precision = None,
    json: options.Json = False,
    out: options.Out = None,
    overwrite: options.Overwrite = False,
) -> None:
    """Time the mechanisms beside NumPy baselines, and check that they agree."""
    with terminal(json=json, out=out, overwrite=overwrite) as screen:
        from jaxbias.api.benchmarking import run_benchmarks

        outcome = run_benchmarks(
            workloads or [], repeats=repeats, seed=seed, precision=precision, progress=screen.progress
        )
        screen.summary(outcome._page())
        screen.finish(outcome)
