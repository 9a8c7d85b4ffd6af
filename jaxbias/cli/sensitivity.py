"""`jaxbias sensitivity`."""

from typing import Annotated

import typer

from jaxbias.cli import hosts, options
from jaxbias.cli.terminal import terminal


def command(
    target: Annotated[str, typer.Argument(metavar="ID | FILE.py | FILE.py::ID | CONFIG.yaml")],
    at: options.At = None,
    index: options.Index = None,
    assignments: options.Set = None,
    samples: Annotated[
        int | None, typer.Option(metavar="N", help="Base points for the Sobol indices.")
    ] = None,
    seed: options.Seed = 0,
    precision: options.Precision = None,
    json: options.Json = False,
    out: options.Out = None,
    overwrite: options.Overwrite = False,
    coordinator: hosts.Coordinator = None,
    processes: hosts.Processes = None,
    process_id: hosts.ProcessId = None,
) -> None:
    """Rank the knobs of a claim, or of a rollout's trough."""
    cluster = hosts.Cluster(coordinator, processes, process_id)
    with terminal(json=json, out=out, overwrite=overwrite, cluster=cluster) as screen:
        from jaxbias.api.sensitivities import sensitivity

        point = options.point_options(at, index, assignments)
        outcome = sensitivity(
            target, **point, samples=samples, seed=seed, precision=precision, progress=screen.progress
        )
        screen.summary(outcome._page())
        screen.finish(outcome)
