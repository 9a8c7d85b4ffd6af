"""The flags that commands share."""

from pathlib import Path
from typing import Annotated

import typer

Json = Annotated[
    bool, typer.Option("--json", help="Print one JSON document on stdout, and all else on stderr.")
]
Out = Annotated[
    Path | None,
    typer.Option(metavar="DIR", help="The run folder. By default, a new one under jaxbias-runs/."),
]
OptionalOut = Annotated[Path | None, typer.Option("--out", metavar="DIR", help="Also write a run folder.")]
Overwrite = Annotated[bool, typer.Option("--overwrite", help="Replace a finished run in the run folder.")]
Seed = Annotated[int, typer.Option(metavar="N", help="Seed for everything random.")]
Precision = Annotated[
    str | None, typer.Option(metavar="NAME", help="float64 (the default, except on a TPU) or float32.")
]
Set = Annotated[
    list[str] | None,
    typer.Option(
        "--set",
        metavar="NAME=VALUE",
        help="Replace an axis with one value, or with LOW:HIGH:POINTS. Repeatable.",
    ),
]
Length = Annotated[int | None, typer.Option(metavar="N", help="Tokens in the context. By default, 256.")]
