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
    history: Annotated[
        Path | None,
        typer.Option(
            metavar="DIR",
            help="For a nightly job: check against the audits in this folder, and add this one.",
        ),
    ] = None,
    window: Annotated[
        str | None,
        typer.Option(
            metavar="UNIT", help="hour, day, week, month, quarter or year; a length for plain numbers."
        ),
    ] = None,
    tolerance: Annotated[float, typer.Option(metavar="X", help="The rise in HHI that matters.")] = 0.1,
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
            history=history,
            window=window,
            tolerance=tolerance,
            least_drift=least_drift,
            seed=seed,
            progress=screen.progress,
            **reading,
            agent=agent,
        )
        screen.summary(outcome._page())
        if outcome.folder and not out:
            screen.say(f"Report: {(outcome.folder / 'report.html').absolute()}")
        screen.finish(outcome, always_save=not history)
