"""`jaxbias audit`."""

from pathlib import Path
from typing import Annotated

import typer

from jaxbias.cli import log_options, options
from jaxbias.cli.terminal import terminal


@log_options.reads_a_log
def command(
    log: log_options.Log,
    *,
    reading: log_options.Reading,
    agent: Annotated[
        str | None, typer.Option(metavar="COLUMN", help="The column that marks agent-made events, or `none`.")
    ] = None,
    items: log_options.Items = None,
    by: log_options.By = None,
    since: Annotated[
        str | None,
        typer.Option(metavar="DATE", help="Alert only on changes from then on, and compare with before."),
    ] = None,
    baseline: Annotated[
        Path | None,
        typer.Option(metavar="RUN", help="An earlier audit's folder. Alert only on changes since it."),
    ] = None,
    window: Annotated[
        str | None,
        typer.Option(
            metavar="UNIT", help="hour, day, week, month, quarter or year; a length for plain numbers."
        ),
    ] = None,
    share: Annotated[
        float | None, typer.Option(metavar="X", help="Project with this share of agent-made events.")
    ] = None,
    retrain_events: Annotated[
        int | None, typer.Option(metavar="N", help="Events in a retraining. By default, the median window's.")
    ] = None,
    tolerance: Annotated[float, typer.Option(metavar="X", help="The rise in HHI that matters.")] = 0.1,
    temperature: Annotated[
        float, typer.Option(metavar="X", help="Of the agent that favours its top choices.")
    ] = 0.5,
    least_drift: Annotated[
        float, typer.Option(metavar="BITS", help="The drift beyond chance that matters.")
    ] = 0.005,
    seed: options.Seed = 0,
    json: options.Json = False,
    out: options.Out = None,
    overwrite: options.Overwrite = False,
) -> None:
    """Measure concentration and drift in a log. Exits 1 on an alert."""
    with terminal(json=json, out=out, overwrite=overwrite, reads=[log, items, baseline]) as screen:
        from jaxbias.api.auditing import audit

        outcome = audit(
            log,
            items=items,
            by=by,
            since=since,
            baseline=baseline,
            window=window,
            share=share,
            retrain_events=retrain_events,
            tolerance=tolerance,
            temperature=temperature,
            least_drift=least_drift,
            seed=seed,
            progress=screen.progress,
            **reading,
            agent=agent,
        )
        screen.summary(outcome._page())
        screen.finish(outcome)
