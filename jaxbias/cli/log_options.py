"""The flags of the commands that read a log."""

import functools
import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import typer

_COLUMN = "The {} column: a name, or a number from 1."

Log = Annotated[
    str,
    typer.Argument(
        metavar="LOG",
        help="CSV, TSV, ::, .inter, JSON or Parquet: a file, a folder or a quoted pattern. `synthetic` is built in.",
    ),
]
Reading = dict[str, Any]
"""The parameter that `reads_a_log` fills."""
_FLAGS: dict[str, tuple[Any, str, str]] = {
    "user": (str, "COLUMN", _COLUMN.format("user")),
    "item": (str, "COLUMN", _COLUMN.format("item")),
    "time": (str, "COLUMN", _COLUMN.format("time") + " `none` takes the order of the rows."),
    "count": (str, "COLUMN", "For rows that are totals: how many events each stands for."),
    "where": (list[str], "COLUMN=VALUE", "Keep only such rows, or with != drop them. Repeatable."),
    "separator": (str, "TEXT", "Between cells, if it is not found."),
    "encoding": (str, "NAME", "If not UTF-8: utf-16, windows-1252 and the like."),
    "date_order": (str, "dmy|mdy|ymd", "For dates such as 03/04/2024."),
    "zone": (list[str], "NAME=OFFSET", "For an ambiguous time zone, such as IST=+05:30. Repeatable."),
    "first_line": (int, "N", "The line of the first event. The header, if any, is above it."),
}
By = Annotated[
    str | None, typer.Option(metavar="COLUMN", help="Also look at each value of this column alone.")
]
Items = Annotated[
    Path | None, typer.Option(metavar="FILE", help="The catalogue: an ID and any attributes on each row.")
]
Core = Annotated[
    int, typer.Option(metavar="K", help="Keep only users and items with K events or more, iterated.")
]
Model = Annotated[Path, typer.Argument(metavar="MODEL", help="The run folder of `rec train`.")]
Repeats = Annotated[bool, typer.Option("--repeats", help="Let a user's earlier items come again.")]


def reads_a_log(command: Callable[..., None]) -> Callable[..., None]:
    """Gives a command the flags of a log, in place of its parameter `reading`."""

    @functools.wraps(command)
    def with_flags(**given: Any) -> None:
        reading = {name: given.pop(name) for name in _FLAGS}
        command(**given, reading=reading)

    flags = [
        inspect.Parameter(
            name,
            inspect.Parameter.KEYWORD_ONLY,
            default=None,
            annotation=Annotated[
                kind | None, typer.Option(f"--{name.replace('_', '-')}", metavar=value, help=text)
            ],
        )
        for name, (kind, value, text) in _FLAGS.items()
    ]
    own = inspect.signature(command).parameters.values()
    parameters = [one for given in own for one in (flags if given.name == "reading" else [given])]
    with_flags.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    with_flags.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return with_flags
