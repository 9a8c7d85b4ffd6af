"""`jaxbias solve`."""

from typing import Annotated

import typer

from jaxbias.cli import options
from jaxbias.cli.terminal import terminal


def command(
    claim: Annotated[str, typer.Argument(metavar="ID | FILE.py | FILE.py::ID")],
    name: Annotated[str, typer.Option("--for", metavar="NAME", help="The parameter to solve for.")],
    target: Annotated[float, typer.Option(metavar="VALUE", help="What observed should equal.")],
    at: options.At = None,
    index: options.Index = None,
    assignments: options.Set = None,
    seed: options.Seed = 0,
    precision: options.Precision = None,
    json: options.Json = False,
    out: options.Out = None,
    overwrite: options.Overwrite = False,
) -> None:
    """Find where to set a parameter to meet a target."""
    with terminal(json=json, out=out, overwrite=overwrite) as screen:
        from jaxbias.api.solving import solve

        outcome = solve(
            claim,
            name,
            target,
            **options.point_options(at, index, assignments),
            seed=seed,
            precision=precision,
        )
        screen.summary(outcome._page())
        screen.finish(outcome)
