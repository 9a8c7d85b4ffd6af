"""`jaxbias measure`."""

from pathlib import Path
from typing import Annotated

import typer

from jaxbias.cli import hosts, options
from jaxbias.cli.terminal import terminal


def command(
    model: Annotated[
        str, typer.Argument(metavar="MODEL", help="A name on the Hugging Face hub, or a folder.")
    ],
    text: Annotated[
        Path, typer.Option(metavar="FILE", help="Plain text, or .jsonl with a text or messages a line.")
    ],
    length: Annotated[int, typer.Option(metavar="N", help="Tokens in a prompt.")] = 256,
    prompts: Annotated[
        str | None,
        typer.Option(metavar="N|auto", help="By default 32, or all if fewer. auto goes on to --floor."),
    ] = None,
    floor: Annotated[
        float | None, typer.Option(metavar="X", help="The noise floor at which auto stops: 0.02.")
    ] = None,
    special_tokens: Annotated[
        bool, typer.Option(help="Add those that the tokenizer adds, such as a start token.")
    ] = True,
    skip: Annotated[int, typer.Option(metavar="N", help="Prompts to pass over first.")] = 0,
    document_prompt: options.DocumentPrompt = None,
    intervene: Annotated[
        str | None,
        typer.Option(metavar="X[,X...]", help="Scale attention's output, and test the predicted change."),
    ] = None,
    blank_out: Annotated[
        int | None, typer.Option(metavar="N", help="Also measure influence by blanking out each of N places.")
    ] = None,
    json: options.Json = False,
    out: options.Out = None,
    overwrite: options.Overwrite = False,
    coordinator: hosts.Coordinator = None,
    processes: hosts.Processes = None,
    process_id: hosts.ProcessId = None,
) -> None:
    """Measure where in the context a pretrained model looks."""
    cluster = hosts.Cluster(coordinator, processes, process_id)
    with terminal(json=json, out=out, overwrite=overwrite, cluster=cluster, reads=[text]) as screen:
        from jaxbias.api.measuring import measure

        outcome = measure(
            model,
            text=text,
            length=length,
            prompts=int(prompts) if prompts and prompts.isdecimal() else prompts,
            skip=skip,
            floor=floor,
            special_tokens=special_tokens,
            document_prompt=document_prompt,
            intervene=options.numbers(intervene, "--intervene") or (),
            blank_out=blank_out,
            progress=screen.progress,
        )
        screen.summary(outcome._page())
        screen.finish(outcome)
