"""`jaxbias rec exposure`."""

from pathlib import Path
from typing import Annotated

import typer

from jaxbias.cli import log_options, options
from jaxbias.cli.terminal import terminal


@log_options.reads_a_log
def command(
    log: log_options.Log,
    *,
    lists: Annotated[Path, typer.Option(metavar="FILE", help="What was recommended: user, item and rank.")],
    items: log_options.Items = None,
    by: log_options.By = None,
    top: Annotated[int | None, typer.Option(metavar="K", help="Keep only this many ranks.")] = None,
    at: Annotated[
        str | None,
        typer.Option(metavar="DATE", help="When the lists were made. Later events give their accuracy."),
    ] = None,
    list_columns: Annotated[
        str | None,
        typer.Option(metavar="USER,ITEM[,RANK]", help="Those of the lists, if they are not found."),
    ] = None,
    reading: log_options.Reading,
    seed: Annotated[
        int, typer.Option(hidden=True)
    ] = 0,  # Nothing here is random, but scripts pass it to all.
    json: options.Json = False,
    out: options.Out = None,
    overwrite: options.Overwrite = False,
) -> None:
    """Hold any recommender's lists against its log."""
    with terminal(json=json, out=out, overwrite=overwrite, reads=[log, lists, items]) as screen:
        from jaxbias.api.exposing import exposure

        outcome = exposure(
            log,
            lists,
            items=items,
            by=by,
            top=top,
            at=at,
            list_columns=list_columns.split(",") if list_columns else (),
            progress=screen.progress,
            **reading,
        )
        screen.summary(outcome._page())
        screen.finish(outcome)
