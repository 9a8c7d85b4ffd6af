"""`jaxbias rec`."""

import typer

from jaxbias.cli.rec import loop, probe, recommend, train

app = typer.Typer(
    no_args_is_help=True,
    rich_markup_mode=None,
    help="Train a generative recommender, and test its biases.",
)
app.command("train")(train.command)
app.command("recommend")(recommend.command)
app.command("probe")(probe.command)
app.command("loop")(loop.command)
