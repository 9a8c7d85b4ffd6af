"""`jaxbias verify`."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated

import typer

from jaxbias.cli import hosts, options
from jaxbias.cli.terminal import Terminal, terminal

if TYPE_CHECKING:
    from jaxbias.engine.falsify.result import SearchResult
    from jaxbias.engine.verify.result import ClaimResult
    from jaxbias.runtime.settings import Settings

# Tracing holds the interpreter's lock, so more threads than this add memory and little speed.
THREADS = 3


def command(
    targets: options.Targets = None,
    assignments: options.Set = None,
    seed: options.Seed = 0,
    precision: options.Precision = None,
    thorough: Annotated[
        bool, typer.Option("--thorough", help="Use grids with some 64 times the points.")
    ] = False,
    draws: Annotated[
        int | None, typer.Option(metavar="N", help="The most draws at a point. By default, 2^24.")
    ] = None,
    json: options.Json = False,
    out: options.Out = None,
    overwrite: options.Overwrite = False,
    resume: options.Resume = False,
    coordinator: hosts.Coordinator = None,
    processes: hosts.Processes = None,
    process_id: hosts.ProcessId = None,
) -> None:
    """Hold claims against their mechanisms, and write a report."""
    cluster = hosts.Cluster(coordinator, processes, process_id)
    with terminal(json=json, out=out, overwrite=overwrite, cluster=cluster) as screen:
        from jaxbias.api.verification import run_verification
        from jaxbias.engine.claims.overrides import parse_assignments
        from jaxbias.runtime.settings import DEFAULT_DRAWS, Settings, default_precision

        over = parse_assignments(assignments or [], "--set")
        settings = Settings(
            seed=seed,
            precision=precision or default_precision(),
            draws=DEFAULT_DRAWS if draws is None else draws,
        )
        verification = run_verification(
            targets or [],
            over,
            settings,
            thorough=thorough,
            progress=screen.progress,
            checkpoint=screen.unfinished("verify", resume=resume),
            resume=resume,
            threads=THREADS,
            on_result=lambda result: announce(screen, result, alone=bool(targets)),
        )
        conclude(screen, list(verification), settings)
        screen.finish(verification)


def announce(screen: Terminal, result: "ClaimResult | SearchResult", *, alone: bool = False) -> None:
    """`alone` is for claims that the user has named, of which even one that holds gets a second line."""
    from jaxbias.runtime.wording import counted

    claim = result.claim
    remark = (
        "  as expected" * (claim.expect != "holds") if result.as_expected else f"  EXPECTED {claim.expect}"
    )
    size = f"{counted(result.points, 'point'):>16} {result.seconds:5.1f} s"
    screen.say((f"{result.verdict:<12}", result.verdict), f" {claim.id:<42} {size}{remark}")
    if result.verdict != "holds":
        screen.say(f"{'':<13}{result.reason} {result.strength or ''}".rstrip())
    elif alone:
        screen.say(f"{'':<13}{result.strength}")
    for warning in claim.warnings:
        screen.say((f"{'warning':<12}", "inconclusive"), f" {warning}")


def conclude(screen: Terminal, results: "Sequence[ClaimResult | SearchResult]", settings: "Settings") -> None:
    from jaxbias.report.verdicts_page import headline
    from jaxbias.store.provenance import device_name

    screen.say(
        f"\n{headline(results)} Ran in {settings.precision} on {device_name()}, with seed {settings.seed}."
    )
