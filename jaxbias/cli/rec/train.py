"""`jaxbias rec train`."""

from typing import Annotated

import typer

from jaxbias.cli import hosts, log_options, options
from jaxbias.cli.terminal import terminal


@log_options.reads_a_log
def command(
    log: log_options.Log,
    items: log_options.Items = None,
    core: log_options.Core = 1,
    split: Annotated[
        str,
        typer.Option(metavar="last|time", help="Test on each user's last event, or on the log's last tenth."),
    ] = "last",
    alpha: Annotated[float, typer.Option(metavar="X", help="The strength of the position bias.")] = 0.1,
    epochs: Annotated[int, typer.Option(metavar="N", help="Passes over the training events.")] = 12,
    width: Annotated[int, typer.Option(metavar="N", help="Of the transformer, in steps of 32.")] = 64,
    layers: Annotated[int, typer.Option(metavar="N", help="In the encoder, and in the decoder.")] = 1,
    history: Annotated[int, typer.Option(metavar="N", help="Events that the model sees.")] = 32,
    repeats: log_options.Repeats = False,
    *,
    reading: log_options.Reading,
    seed: options.Seed = 0,
    json: options.Json = False,
    out: options.Out = None,
    overwrite: options.Overwrite = False,
    resume: options.Resume = False,
    coordinator: hosts.Coordinator = None,
    processes: hosts.Processes = None,
    process_id: hosts.ProcessId = None,
) -> None:
    """Train on a log, and score beside three baselines."""
    cluster = hosts.Cluster(coordinator, processes, process_id)
    with terminal(json=json, out=out, overwrite=overwrite, cluster=cluster, reads=[log, items]) as screen:
        folder = screen.unfinished("rec-train", resume=resume)
        from jaxbias.api.training import train

        outcome = train(
            log,
            items=items,
            core=core,
            split=split,
            alpha=alpha,
            epochs=epochs,
            width=width,
            layers=layers,
            history=history,
            repeats=repeats,
            seed=seed,
            checkpoint=folder,
            resume=resume,
            progress=screen.progress,
            **reading,
        )
        screen.summary(outcome._page())
        screen.say(f"Model: {folder}")
        screen.finish(outcome)
