"""`jaxbias verify`."""

from typing import TYPE_CHECKING, Annotated

import typer

from jaxbias.cli import options
from jaxbias.cli.terminal import terminal

if TYPE_CHECKING:
    from jaxbias.engine.result import ClaimResult

# Tracing holds the interpreter's lock, so more threads than this add memory and little speed.
THREADS = 3


def command(
    targets: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[ID | PREFIX | FILE.py | FILE.py::ID]...", help="By default, every installed claim."
        ),
    ] = None,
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
) -> None:
    """Hold claims against their mechanisms, and write a report."""
    with terminal(json=json, out=out, overwrite=overwrite) as screen:
        from jaxbias.api.verification import run_verification
        from jaxbias.engine.overrides import parse_assignments
        from jaxbias.engine.settings import DEFAULT_DRAWS, Settings, default_precision
        from jaxbias.engine.wording import counted
        from jaxbias.report.verdicts_page import headline
        from jaxbias.store.provenance import device_name

        def announce(result: "ClaimResult") -> None:
            claim = result.claim
            remark = (
                f"  EXPECTED {claim.expect}"
                if not result.as_expected
                else "  as expected" * (claim.expect != "holds")
            )
            size = f"{counted(result.points, 'point'):>16} {result.seconds:5.1f} s"
            screen.say((f"{result.verdict:<12}", result.verdict), f" {claim.id:<42} {size}{remark}")
            if result.verdict != "holds":
                screen.say(f"{'':<13}{result.reason}")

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
            threads=THREADS,
            on_result=announce,
        )
        setting = f"Ran in {settings.precision} on {device_name()}, with seed {seed}."
        screen.say(f"\n{headline(list(verification))} {setting}")
        screen.finish(verification)
