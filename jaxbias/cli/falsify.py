"""`jaxbias falsify`."""

from typing import Annotated

import typer

from jaxbias.cli import hosts, options
from jaxbias.cli.terminal import terminal
from jaxbias.cli.verify import THREADS, announce, describe_run


def command(
    targets: Annotated[list[str], typer.Argument(metavar="ID | PREFIX | FILE.py | FILE.py::ID ...")],
    assignments: options.Set = None,
    starts: Annotated[int | None, typer.Option(metavar="N", help="Points that descend at once.")] = None,
    steps: Annotated[int | None, typer.Option(metavar="N", help="Steps for each static choice.")] = None,
    seed: options.Seed = 0,
    precision: options.Precision = None,
    json: options.Json = False,
    out: options.Out = None,
    overwrite: options.Overwrite = False,
    coordinator: hosts.Coordinator = None,
    processes: hosts.Processes = None,
    process_id: hosts.ProcessId = None,
) -> None:
    """Search a claim's domain for a counterexample, by gradient."""
    cluster = hosts.Cluster(coordinator, processes, process_id)
    with terminal(json=json, out=out, overwrite=overwrite, cluster=cluster) as screen:
        from jaxbias.api.falsification import run_falsification
        from jaxbias.engine.claims.overrides import parse_assignments
        from jaxbias.report.verdict_conclusions import conclude_searches
        from jaxbias.runtime.settings import Settings, default_precision

        settings = Settings(seed=seed, precision=precision or default_precision())
        outcome = run_falsification(
            targets,
            parse_assignments(assignments or [], "--set"),
            settings,
            starts=starts,
            steps=steps,
            progress=screen.progress,
            threads=THREADS,
            on_result=lambda result: announce(screen, result),
        )
        screen.conclude(conclude_searches(list(outcome)))
        screen.lines(f"Replay: {command}" for found in outcome._commands() for command in found.values())
        describe_run(screen, settings)
        screen.finish(outcome)
