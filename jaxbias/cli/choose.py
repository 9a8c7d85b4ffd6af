"""`jaxbias choose`."""

from pathlib import Path
from typing import Annotated

import typer

from jaxbias.cli import model_options, options
from jaxbias.cli.terminal import terminal


def command(
    model: Annotated[str, typer.Argument(metavar="MODEL", help=model_options.MODEL_HELP)],
    questions: Annotated[
        Path | None,
        typer.Option("--options", metavar="FILE", help="Your own questions and options, as JSON Lines."),
    ] = None,
    trials: Annotated[
        int | None, typer.Option(metavar="N", help="Questions, each asked in up to 48 ways. By default, 80.")
    ] = None,
    fix: model_options.Fix = False,
    endpoint: model_options.Endpoint = None,
    key_variable: model_options.KeyVariable = None,
    concurrency: model_options.Concurrency = None,
    max_tokens: model_options.MaxTokens = None,
    seed: options.Seed = 0,
    json: options.Json = False,
    out: options.Out = None,
    overwrite: options.Overwrite = False,
    resume: options.Resume = False,
) -> None:
    """Test what a model's pick among options depends on."""
    with terminal(json=json, out=out, overwrite=overwrite, reads=[questions]) as screen:
        from jaxbias.api.choosing import choose

        outcome = choose(
            model,
            options=questions,
            trials=trials,
            fix=fix,
            endpoint=endpoint,
            key_variable=key_variable,
            concurrency=concurrency,
            max_tokens=max_tokens,
            seed=seed,
            checkpoint=screen.unfinished("choose", resume=resume),
            resume=resume,
            progress=screen.progress,
            announce=screen.say,
        )
        screen.summary(outcome._page())
        screen.finish(outcome)
