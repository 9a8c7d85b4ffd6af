"""`jaxbias show`."""

from typing import Annotated

import typer

from jaxbias.cli import options
from jaxbias.cli.terminal import terminal


def command(
    target: Annotated[
        str, typer.Argument(metavar="ID | FILE.py::ID", help="A claim. Its parts are shown with it.")
    ],
    json: options.Json = False,
    out: options.OptionalOut = None,
    overwrite: options.Overwrite = False,
) -> None:
    """Show a claim's statement, grid, source and derivation."""
    with terminal(json=json, out=out, overwrite=overwrite) as screen:
        from jaxbias.api.listing import Listing

        listing = Listing([target])
        sections = listing._page().sections
        for claim, section, following in zip(listing.claims, sections, [*sections[1:], None], strict=True):
            screen.say(f"{claim.id}  ", (f"expected: {claim.expect}", claim.expect))
            for line in [claim.statement, *(f"{name}: {fact}" for name, fact in section.facts.items())]:
                screen.say(f"  {line}")
            # Parts of one proposition share their notes.
            if section.notes and (following is None or following.notes != section.notes):
                screen.say(f"\n{section.notes}")
            screen.say("")
        screen.finish(listing, always_save=False)
