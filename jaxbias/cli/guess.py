"""`jaxbias guess`."""

from typing import Annotated

import typer

from jaxbias.cli import options
from jaxbias.cli.terminal import terminal


def command(
    simulation: Annotated[str, typer.Argument(metavar="ID | FILE.py | FILE.py::ID")],
    index: options.Index = None,
    assignments: options.Set = None,
    seconds: Annotated[float, typer.Option(metavar="N", help="The most time for the search.")] = 30.0,
    seed: options.Seed = 0,
    json: options.Json = False,
    out: options.Out = None,
    overwrite: options.Overwrite = False,
) -> None:
    """Find the formula of a claim that has no relation."""
    with terminal(json=json, out=out, overwrite=overwrite) as screen:
        from jaxbias.api.guessing import guess

        given = options.point_options(None, index, assignments)
        outcome = guess(simulation, index=given["index"], over=given["over"], seconds=seconds, seed=seed)
        screen.summary(outcome._page())
        screen.finish(outcome)
