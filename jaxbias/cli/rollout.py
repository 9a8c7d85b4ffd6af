"""`jaxbias rollout`."""

from pathlib import Path
from typing import Annotated

import typer

from jaxbias.cli import options
from jaxbias.cli.terminal import terminal


def command(
    config: Annotated[
        str | None,
        typer.Argument(
            metavar="[CONFIG.yaml | MODEL | RUN]",
            help="A file, whose settings the flags replace; a model's name or folder; or a run of measure.",
        ),
    ] = None,
    length: options.Length = None,
    layers: Annotated[int | None, typer.Option(metavar="N", help="Needed without a file.")] = None,
    heads: Annotated[int | None, typer.Option(metavar="N", help="By default, 8.")] = None,
    mixing: Annotated[
        str | None, typer.Option(metavar="X[,X...]", help="λ for all layers or for each. By default, 0.5.")
    ] = None,
    slopes: Annotated[
        str | None, typer.Option(metavar="X[,X...]", help="For all heads or for each. By default, ALiBi's.")
    ] = None,
    diagonal: Annotated[
        str | None, typer.Option(metavar="X[,X...]", help="A token's extra score for itself, by head.")
    ] = None,
    head_weights: Annotated[str | None, typer.Option(metavar="X,X...", help="By default, equal.")] = None,
    temperature: Annotated[float | None, typer.Option(metavar="X", help="Divides the logits.")] = None,
    mask: Annotated[
        str | None, typer.Option(metavar="NAME", help="causal (the default), sliding, prefix or full.")
    ] = None,
    window: Annotated[int | None, typer.Option(metavar="N", help="Of the sliding mask.")] = None,
    prefix: Annotated[int | None, typer.Option(metavar="N", help="Of the prefix mask.")] = None,
    against: Annotated[Path | None, typer.Option(metavar="CSV", help="A measured profile.")] = None,
    precision: options.Precision = None,
    json: options.Json = False,
    out: options.Out = None,
    overwrite: options.Overwrite = False,
) -> None:
    """Show where in the context an architecture's influence falls."""
    with terminal(json=json, out=out, overwrite=overwrite, reads=[config, against]) as screen:
        from jaxbias.api.rollouts import run_rollout
        from jaxbias.report.rollout_page import conclude_rollout

        lists = {"mixing": mixing, "slopes": slopes, "diagonal": diagonal, "head_weights": head_weights}
        given = {option: _numbers(text, option) for option, text in lists.items()}
        sizes = {"length": length, "layers": layers, "heads": heads, "window": window, "prefix": prefix}
        choices = {**given, **sizes, "mask": mask, "temperature": temperature}
        outcome = run_rollout(config, choices, against, precision, screen.progress, as_flags=True)
        screen.conclude(conclusion := conclude_rollout(outcome._findings))
        screen.lines(outcome._summary()[len(conclusion.lines) :])
        screen.finish(outcome)


def _numbers(text: str | None, option: str) -> float | list[float] | None:
    numbers = options.numbers(text, f"--{option.replace('_', '-')}")
    return numbers[0] if numbers and len(numbers) == 1 else numbers
