"""The flags that commands share."""

from pathlib import Path
from typing import Annotated, Any

import typer

from jaxbias.errors import InputError

Targets = Annotated[
    list[str] | None,
    typer.Argument(
        metavar="[ID | PREFIX | FILE.py | FILE.py::ID]...", help="By default, every installed claim."
    ),
]
Json = Annotated[
    bool, typer.Option("--json", help="Print one JSON document on stdout, and all else on stderr.")
]
Out = Annotated[
    Path | None,
    typer.Option(metavar="DIR", help="The run folder. By default, a new one under jaxbias-runs/."),
]
OptionalOut = Annotated[Path | None, typer.Option("--out", metavar="DIR", help="Also write a run folder.")]
Overwrite = Annotated[bool, typer.Option("--overwrite", help="Replace a finished run in the run folder.")]
Resume = Annotated[bool, typer.Option("--resume", help="Go on from the checkpoint in --out.")]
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
At = Annotated[
    list[str] | None,
    typer.Option(
        metavar="NAME=VALUE", help="Hold a parameter. By default, at the domain's centre. Repeatable."
    ),
]
DocumentPrompt = Annotated[
    str | None,
    typer.Option(metavar="TEXT", help='What an embedding model reads before a document, as "passage: ".'),
]
Index = Annotated[str | None, typer.Option(metavar="I[,J...]", help="Which entry, if observed is an array.")]


def point_options(at: list[str] | None, index: str | None, assignments: list[str] | None) -> dict[str, Any]:
    """--at, --index and --set, as the Python functions take them."""
    from jaxbias.engine.claims.overrides import parse_assignments

    try:
        entry = None if index is None else [int(word) for word in index.strip("[]()").split(",")]
    except ValueError:
        raise InputError(f"--index takes whole numbers between commas, not `{index}`") from None
    return {
        "at": parse_assignments(at or [], "--at"),
        "index": entry,
        "over": parse_assignments(assignments or [], "--set"),
    }


def numbers(text: str | None, flag: str) -> list[float] | None:
    try:
        return None if text is None else [float(word) for word in text.strip("[] ").split(",")]
    except ValueError:
        raise InputError(f"{flag} takes numbers between commas, not `{text}`") from None
