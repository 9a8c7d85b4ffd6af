"""`jaxbias prove`."""

from typing import TYPE_CHECKING, Annotated

import typer

from jaxbias.cli import options
from jaxbias.cli.terminal import Terminal, terminal

if TYPE_CHECKING:
    from jaxbias.engine.prove.result import ProofResult


def command(
    targets: options.Targets = None,
    assignments: options.Set = None,
    seconds: Annotated[float, typer.Option(metavar="N", help="The time that each claim may take.")] = 60.0,
    seed: options.Seed = 0,
    json: options.Json = False,
    out: options.Out = None,
    overwrite: options.Overwrite = False,
) -> None:
    """Prove claims on their whole domains, in exact arithmetic."""
    with terminal(json=json, out=out, overwrite=overwrite) as screen:
        from jaxbias.api.proving import run_proofs
        from jaxbias.engine.claims.overrides import parse_assignments
        from jaxbias.report.verdict_conclusions import conclude_proofs

        outcome = run_proofs(
            targets or [],
            parse_assignments(assignments or [], "--set"),
            seconds,
            seed,
            progress=screen.progress,
            with_helpers=True,
            on_result=lambda result: _announce(screen, result, named=bool(targets)),
        )
        screen.conclude(conclude_proofs(list(outcome)))
        screen.lines(
            f"Replay: {command}" for found in outcome._commands() if targets for command in found.values()
        )
        screen.finish(outcome)


def _announce(screen: Terminal, result: "ProofResult", *, named: bool) -> None:
    from jaxbias.report.verdict_conclusions import tone_of

    claim = result.claim
    remark = f"  EXPECTED {claim.expect}" * result.contradicts_expectation
    remark = "  as expected" if result.verdict == claim.expect else remark
    screen.detail(
        (f"{result.verdict:<12}", tone_of(result)), f" {claim.id:<42} {result.seconds:5.1f} s{remark}"
    )
    screen.detail(f"{'':<13}{result.reason}")
    if result.proved_statement:
        screen.detail(f"{'':<13}{result.proved_statement}")
    for number, step in enumerate(result.steps if named else (), 1):
        screen.detail(f"{'':<13}{number}. {step}")
    for warning in claim.warnings:
        screen.detail((f"{'warning':<12}", "inconclusive"), f" {warning}")
