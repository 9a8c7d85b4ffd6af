"""`jaxbias repair`."""

from typing import Annotated

import typer

from jaxbias.cli import options
from jaxbias.cli.terminal import terminal


def command(
    claim: Annotated[str, typer.Argument(metavar="ID | FILE.py | FILE.py::ID")],
    assignments: options.Set = None,
    seed: options.Seed = 0,
    json: options.Json = False,
    out: options.Out = None,
    overwrite: options.Overwrite = False,
) -> None:
    """Find the hypothesis or the constant that a false claim lacks."""
    with terminal(json=json, out=out, overwrite=overwrite) as screen:
        from jaxbias.api.repairing import repair
        from jaxbias.engine.claims.overrides import parse_assignments

        outcome = repair(
            claim, over=parse_assignments(assignments or [], "--set"), seed=seed, progress=screen.progress
        )
        screen.summary(outcome._page())
        screen.finish(outcome)
