"""`jaxbias rec probe`."""

from pathlib import Path
from typing import Annotated

import typer

from jaxbias.cli import log_options, options
from jaxbias.cli.terminal import terminal


def command(
    model: log_options.Model,
    loop: Annotated[
        Path | None, typer.Option(metavar="DIR", help="A run of `rec loop`, for the feedback channel.")
    ] = None,
    users: Annotated[int, typer.Option(metavar="N", help="How many to ask, at most.")] = 1000,
    seed: options.Seed = 0,
    json: options.Json = False,
    out: options.Out = None,
    overwrite: options.Overwrite = False,
) -> None:
    """Hold a trained model's biases against their closed forms."""
    with terminal(json=json, out=out, overwrite=overwrite, reads=[model, loop]) as screen:
        from jaxbias.api.probing import probe

        outcome = probe(model, loop=loop, users=users, seed=seed, progress=screen.progress)
        screen.summary(outcome._page())
        screen.finish(outcome)
