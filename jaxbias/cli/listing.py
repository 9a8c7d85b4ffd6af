"""`jaxbias list`."""

from typing import Annotated

import typer

from jaxbias.cli import options
from jaxbias.cli.terminal import terminal


def command(
    targets: Annotated[
        list[str] | None,
        typer.Argument(metavar="[PREFIX | FILE.py]...", help="By default, every installed claim."),
    ] = None,
    json: options.Json = False,
    out: options.OptionalOut = None,
    overwrite: options.Overwrite = False,
) -> None:
    """List claims, with the verdict that each expects."""
    with terminal(json=json, out=out, overwrite=overwrite) as screen:
        from jaxbias.api.listing import Listing

        listing = Listing(targets or [])
        screen.summary(listing._page())
        screen.finish(listing, always_save=False)
