"""`jaxbias rec`."""

import typer

from jaxbias.cli.rec import exposure, loop, probe, recommend, train

app = typer.Typer(
    no_args_is_help=True,
    rich_markup_mode=None,
    help="Audit any recommender, or train a generative one.",
)
app.command("exposure")(exposure.command)
app.command("train")(train.command)
app.command("recommend")(recommend.command)
app.command("probe")(probe.command)
app.command("loop")(loop.command)
