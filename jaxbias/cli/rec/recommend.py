"""`jaxbias rec recommend`."""

from typing import Annotated

import typer

from jaxbias.cli import log_options, options
from jaxbias.cli.terminal import terminal


def command(
    model: log_options.Model,
    user: Annotated[str, typer.Argument(metavar="USER", help="An ID from the log.")],
    top: Annotated[int, typer.Option(metavar="N", help="How many items, up to 24.")] = 10,
    json: options.Json = False,
    out: options.OptionalOut = None,
    overwrite: options.Overwrite = False,
) -> None:
    """Give a user's top items."""
    with terminal(json=json, out=out, overwrite=overwrite, reads=[model]) as screen:
        from jaxbias.api.recommending import recommend

        outcome = recommend(model, user, top=top)
        screen.summary(outcome._page())
        screen.finish(outcome, always_save=False)
