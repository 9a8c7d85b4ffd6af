"""`jaxbias rec loop`."""

from typing import Annotated

import typer

from jaxbias.cli import log_options, options
from jaxbias.cli.terminal import terminal


@log_options.reads_a_log
def command(
    log: log_options.Log = "synthetic",
    items: log_options.Items = None,
    core: log_options.Core = 1,
    shares: Annotated[
        str | None,
        typer.Option(
            metavar="X[,X...]", help="Of events that follow it. By default 0.2,0.5,0.8, and always 0."
        ),
    ] = None,
    mitigations: Annotated[
        str | None,
        typer.Option(
            metavar="NAME[=X],...",
            help="`none`, or some of organic, temperature, correction, regularisation, reranking. By default, all.",
        ),
    ] = None,
    keep_recall: Annotated[
        float | None,
        typer.Option(
            metavar="SHARE", help="Recommend the least concentrated setting that keeps this share of recall."
        ),
    ] = None,
    recommender: Annotated[
        str | None, typer.Option(metavar="FILE.py::NAME", help="Your own recommender: an object or a class.")
    ] = None,
    rounds: Annotated[int, typer.Option(metavar="N", help="Of retraining.")] = 6,
    seeds: Annotated[int, typer.Option(metavar="N", help="Runs of each arm.")] = 3,
    repeats: log_options.Repeats = False,
    *,
    reading: log_options.Reading,
    seed: options.Seed = 0,
    json: options.Json = False,
    out: options.Out = None,
    overwrite: options.Overwrite = False,
) -> None:
    """Recommend, let users follow, retrain, and compare mitigations."""
    with terminal(json=json, out=out, overwrite=overwrite, reads=[log, items]) as screen:
        from jaxbias.api.looping import loop

        outcome = loop(
            log,
            items=items,
            core=core,
            shares=options.numbers(shares, "--shares"),
            mitigations=None
            if mitigations is None
            else [name for name in mitigations.split(",") if name != "none"],
            keep_recall=keep_recall,
            recommender=recommender,
            rounds=rounds,
            seeds=seeds,
            repeats=repeats,
            seed=seed,
            progress=screen.progress,
            **reading,
        )
        screen.summary(outcome._page())
        screen.finish(outcome)
