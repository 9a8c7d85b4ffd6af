"""The flags that `retrieve` and `choose` share."""

from typing import Annotated

import typer

MODEL_HELP = "A name on the Hugging Face hub, a folder, FILE.py::FUNCTION, or with --endpoint the server's name for it."

Endpoint = Annotated[
    str | None,
    typer.Option(metavar="URL", help="An OpenAI-compatible server, such as http://127.0.0.1:8000/v1."),
]
KeyVariable = Annotated[
    str | None,
    typer.Option(metavar="NAME", help="The environment variable with its key. By default none is sent."),
]
Concurrency = Annotated[
    int | None, typer.Option(metavar="N", help="The most calls to it at a time. By default, 8.")
]
MaxTokens = Annotated[
    int | None, typer.Option(metavar="N", help="The most tokens in a reply. For a server, 1,024 by default.")
]
Fix = Annotated[bool, typer.Option("--fix", help="Try remedies, and print the one that helps as Python.")]
