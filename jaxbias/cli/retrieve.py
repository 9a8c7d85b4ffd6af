"""`jaxbias retrieve`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from jaxbias.cli import model_options, options
from jaxbias.cli.terminal import terminal


def command(
    models: Annotated[list[str], typer.Argument(metavar="MODEL...", help=model_options.MODEL_HELP)],
    passages: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Your own questions, answers and passages, as JSON Lines."),
    ] = None,
    pairs: Annotated[
        str | None,
        typer.Option(metavar="N[,N...]", help="Passages in a prompt. By default 40, or 10 of your own."),
    ] = None,
    slots: Annotated[int, typer.Option(metavar="N", help="Places to try, from the first to the last.")] = 7,
    trials: Annotated[int, typer.Option(metavar="N", help="Questions at each place.")] = 40,
    trim: Annotated[
        int | None, typer.Option(metavar="N", help="Cut each of your passages to N words.")
    ] = None,
    fix: model_options.Fix = False,
    endpoint: model_options.Endpoint = None,
    key_variable: model_options.KeyVariable = None,
    concurrency: model_options.Concurrency = None,
    max_tokens: model_options.MaxTokens = None,
    query_prompt: Annotated[
        str | None,
        typer.Option(metavar="TEXT", help='What an embedding model reads before a question, as "query: ".'),
    ] = None,
    document_prompt: options.DocumentPrompt = None,
    cut: Annotated[bool, typer.Option(help="Cut an encoder's text where sentence-transformers does.")] = True,
    seed: options.Seed = 0,
    json: options.Json = False,
    out: options.Out = None,
    overwrite: options.Overwrite = False,
    resume: options.Resume = False,
) -> None:
    """Test whether models lose what is in the middle."""
    with terminal(json=json, out=out, overwrite=overwrite, reads=[passages]) as screen:
        from jaxbias.api.retrieving import retrieve

        sizes: Any = options.numbers(pairs, "--pairs")
        outcome = retrieve(
            *models,
            passages=passages,
            pairs=sizes,
            slots=slots,
            trials=trials,
            trim=trim,
            fix=fix,
            endpoint=endpoint,
            key_variable=key_variable,
            concurrency=concurrency,
            max_tokens=max_tokens,
            query_prompt=query_prompt,
            document_prompt=document_prompt,
            cut=cut,
            seed=seed,
            checkpoint=screen.unfinished("retrieve", resume=resume),
            resume=resume,
            progress=screen.progress,
            announce=screen.say,
        )
        screen.summary(outcome._page())
        screen.finish(outcome)
