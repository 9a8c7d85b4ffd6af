"""`jaxbias bench`."""

from pathlib import Path
from typing import Annotated

import typer

from jaxbias.cli import options
from jaxbias.cli.terminal import terminal


def command(
    workloads: Annotated[
        list[str] | None, typer.Argument(metavar="[WORKLOAD]...", help="By default, all of them.")
    ] = None,
    repeats: Annotated[
        int | None, typer.Option(metavar="N", help="Timed runs of each side. By default, 7.")
    ] = None,
    quick: Annotated[
        bool, typer.Option("--quick", help="Seven workloads at one size, 3 times each.")
    ] = False,
    compare: Annotated[
        tuple[Path, Path] | None,
        typer.Option(metavar="FIRST SECOND", help="Run nothing, and set two results side by side."),
    ] = None,
    seed: options.Seed = 0,
    precision: options.Precision = None,
    json: options.Json = False,
    out: options.Out = None,
    overwrite: options.Overwrite = False,
) -> None:
    """Time the workloads against their baselines."""
    with terminal(json=json, out=out, overwrite=overwrite, reads=compare or ()) as screen:
        import jax

        from jaxbias.api.benchmarking import Benchmarks, TwoResults, run_benchmarks

        if compare:
            outcome: TwoResults | Benchmarks = TwoResults(*compare)
        else:
            # Or the compile times would be those of loading from the cache.
            jax.config.update("jax_enable_compilation_cache", False)
            outcome = run_benchmarks(
                workloads or [],
                repeats=(3 if quick else 7) if repeats is None else repeats,
                quick=quick,
                seed=seed,
                precision=precision,
                progress=screen.progress,
            )
        screen.summary(outcome._page())
        screen.finish(outcome)
