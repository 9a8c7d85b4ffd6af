"""The flags of the commands that read a log."""

from pathlib import Path
from typing import Annotated

import typer

_COLUMN = "The {} column: a name, or a number from 1."

Log = Annotated[
    str,
    typer.Argument(
        metavar="LOG",
        help="CSV, TSV, ::, .inter, JSON Lines or Parquet, or `synthetic` for the built-in log.",
    ),
]
User = Annotated[str | None, typer.Option(metavar="COLUMN", help=_COLUMN.format("user"))]
Item = Annotated[str | None, typer.Option(metavar="COLUMN", help=_COLUMN.format("item"))]
Time = Annotated[
    str | None,
    typer.Option(metavar="COLUMN", help=_COLUMN.format("time") + " `none` takes the order of the rows."),
]
Separator = Annotated[str | None, typer.Option(metavar="TEXT", help="Between cells, if it is not found.")]
Encoding = Annotated[
    str | None, typer.Option(metavar="NAME", help="If not UTF-8: utf-16, windows-1252 and the like.")
]
DateOrder = Annotated[str | None, typer.Option(metavar="dmy|mdy|ymd", help="For dates such as 03/04/2024.")]
FirstLine = Annotated[
    int | None,
    typer.Option(metavar="N", help="The line of the first event. The header, if any, is above it."),
]
Items = Annotated[
    Path | None, typer.Option(metavar="FILE", help="The catalogue: an ID and any attributes on each row.")
]
Core = Annotated[
    int, typer.Option(metavar="K", help="Keep only users and items with K events or more, iterated.")
]
Model = Annotated[Path, typer.Argument(metavar="MODEL", help="The run folder of `rec train`.")]
Repeats = Annotated[bool, typer.Option("--repeats", help="Let a user's earlier items come again.")]
