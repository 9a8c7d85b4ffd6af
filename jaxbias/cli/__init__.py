"""The `jaxbias` command. Each command imports what it needs when it runs, so that `--help` is quick."""

import contextlib
import gc
import os
import sys
from typing import Annotated

import typer

from jaxbias.cli import (
    audit,
    bench,
    choose,
    environment,
    falsify,
    guess,
    listing,
    measure,
    prove,
    rec,
    repair,
    retrieve,
    rollout,
    sensitivity,
    show,
    solve,
    tighten,
    verify,
)
from jaxbias.cli.terminal import report_failure
from jaxbias.runtime.deadlines import has_stragglers

app = typer.Typer(
    add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False, rich_markup_mode=None
)
app.command("verify")(verify.command)
app.command("list")(listing.command)
app.command("show")(show.command)
app.command("falsify")(falsify.command)
app.command("prove")(prove.command)
app.command("guess")(guess.command)
app.command("repair")(repair.command)
app.command("tighten")(tighten.command)
app.command("sensitivity")(sensitivity.command)
app.command("solve")(solve.command)
app.command("rollout")(rollout.command)
app.command("measure")(measure.command)
app.command("retrieve")(retrieve.command)
app.command("choose")(choose.command)
app.command("audit")(audit.command)
app.add_typer(rec.app, name="rec")
app.command("bench")(bench.command)


def _print_version(wanted: bool) -> None:
    if wanted:
        import jaxbias

        print(f"jaxbias {jaxbias.__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    """Check theory about bias in transformers against the real mechanism.

    Exit 0: done, and as expected. Exit 1: a result is not as expected. Exit 2: bad input. Exit 3: a host was lost.
    Exit 4: the command itself failed.
    """


def main() -> None:
    environment.prepare()
    try:
        app(prog_name="jaxbias")
    except SystemExit as leaving:
        if has_stragglers():
            # The run is saved, and a compilation that was abandoned may take minutes more.
            with contextlib.suppress(OSError):
                sys.stdout.flush()
            os._exit(int(leaving.code or 0))
        raise
    except Exception as error:
        sys.exit(report_failure(error))
    finally:
        # Or Python would search all those objects several times as it exits. DuckDB would report its own as leaks.
        if "duckdb" not in sys.modules:
            gc.freeze()
