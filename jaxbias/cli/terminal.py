"""How every command talks to the terminal: progress, tables, errors, JSON and exit codes."""

import contextlib
import shlex
import sys
import time
import traceback
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import typer

from jaxbias.cli.hosts import Cluster, joined
from jaxbias.cli.interrupts import interruptible
from jaxbias.errors import InputError, OutputError, printable, summarise

if TYPE_CHECKING:
    from jaxbias.api.outcome import Outcome
    from jaxbias.report.page import Conclusion, Page, Table

FAILED = 4
SECONDS_BETWEEN_LINES = 10
SECONDS_TO_HOLD_DETAILS = 30
TONES = {
    "holds": "green",
    "proved": "bold green",
    "refuted": "red",
    "inconclusive": "yellow",
    "neutral": "",
    "heading": "bold",
    "good": "green",
    "bad": "red",
    "unsure": "yellow",
    "error": "bold white on red",
}


class Terminal:
    def __init__(self, *, json: bool, out: Path | None, overwrite: bool, writes: bool) -> None:
        from rich.progress import Progress, TextColumn

        from jaxbias.cli.console import Console

        self._json, self._out, self._overwrite = json, out, overwrite
        self._stdout = sys.stdout
        self._checkpoints, self._writes = False, writes
        stream = sys.stderr if json else sys.stdout
        self.console = Console(
            file=stream,
            markup=False,
            highlight=False,
            emoji=False,
            quiet=not writes,
            width=None if stream.isatty() else 200,
        )
        # The bar shares a console with the text where it can, so that neither overwrites the other.
        bar_console = self.console if self.console.is_terminal else Console(file=sys.stderr)
        columns = TextColumn("{task.description}", markup=False), *Progress.get_default_columns()[1:3]
        self.bar = Progress(
            *columns,
            console=bar_console,
            transient=True,
            disable=not bar_console.is_terminal,
            redirect_stdout=False,
        )
        self._task = self.bar.add_task("starting", total=1.0)
        self._heading: str | None = None
        self._started = self._last_line = time.monotonic()
        self._details: list[tuple[str | tuple[str, str], ...]] = []

    def unfinished(self, command: str, *, resume: bool) -> Path:
        """The run folder, for work that keeps a checkpoint there until it is finished."""
        from jaxbias.store.checkpoints import check_resumable
        from jaxbias.store.runs import new_folder

        check_resumable(self._out, resume=resume, overwrite=self._overwrite)
        self._out, self._checkpoints = self._out or new_folder(command), True
        return self._out

    def how_to_resume(self, *, after_error: bool = False) -> str:
        """After an error, only replies are sure to be of use again."""
        from jaxbias.store.replies import UNFINISHED_REPLIES
        from jaxbias.store.snapshots import CHECKPOINT

        if not (self._checkpoints and self._out):
            return ""
        advice = f"To go on, repeat the command with --resume --out {shlex.quote(str(self._out))}"
        if (self._out / UNFINISHED_REPLIES).exists():
            return f"\nThe replies so far are kept. {advice}"
        return f" {advice}" if (self._out / CHECKPOINT).exists() and not after_error else ""

    def progress(self, step: str, share: float) -> None:
        self.bar.update(self._task, description=printable(step), completed=share)
        if self.bar.disable and time.monotonic() - self._last_line > SECONDS_BETWEEN_LINES:
            self._last_line = time.monotonic()
            self.bar.console.out(f"… {share:.0%}: {printable(step)}", highlight=False)

    def say(self, *parts: str | tuple[str, str]) -> None:
        """One line, of plain parts or (text, verdict) pairs."""
        from rich.text import Text

        styled = (
            printable(part) if isinstance(part, str) else (printable(part[0]), TONES[part[1]])
            for part in parts
        )
        self.console.print(Text.assemble(*styled), soft_wrap=True)
        self._last_line = time.monotonic()

    def table(self, table: "Table") -> None:
        import rich.table
        from rich.text import Text

        grid = rich.table.Table(*map(printable, table.headers), box=None, pad_edge=False)
        for column in grid.columns:
            column.overflow = "fold"
        grid.columns[0].no_wrap = True
        for row in table.rows:
            grid.add_row(
                *(Text(printable(str(cell)), TONES.get(getattr(cell, "tone", ""), "")) for cell in row)
            )
        self.console.print(grid)

    def lines(self, lines: Iterable[str]) -> None:
        for line in lines:
            self.say(line)

    def detail(self, *parts: str | tuple[str, str]) -> None:
        """A line that belongs under the conclusion. In a long run it cannot wait for that."""
        self._details.append(parts)
        if time.monotonic() - self._started > SECONDS_TO_HOLD_DETAILS:
            self.show_details()

    def heading(self, title: str | None) -> None:
        """Over the details that follow, unless they are under it already."""
        if title != self._heading:
            self._heading = title
            self.detail((title or "Other claims", "heading"))

    def show_details(self) -> None:
        while self._details:
            self.say(*self._details.pop(0))

    def conclude(self, conclusion: "Conclusion") -> None:
        answer, *rest = conclusion.lines
        self.say((answer, conclusion.tone))
        self.lines([*rest, ""])
        self.show_details()

    def summary(self, page: "Page") -> None:
        if page.conclusion:
            self.conclude(page.conclusion)
        self.lines(page.summary)
        if page.table:
            self.table(page.table)
        for section in filter(lambda section: section.in_terminal, page.sections):
            self.lines(["", *section.paragraphs])
            if section.table:
                self.table(section.table)
            for label, code in section.commands.items():
                self.lines(["", label, "", code])

    def finish(self, outcome: "Outcome", *, always_save: bool = True) -> None:
        """Save the run, print the JSON if it was asked for, and exit with the outcome's code."""
        from jaxbias.store.checkpoints import discard_checkpoint
        from jaxbias.store.documents import to_json
        from jaxbias.store.runs import REPORT

        if self._writes and (always_save or self._out):
            folder = outcome.save(self._out, overwrite=self._overwrite, progress=self.progress)
            if self._checkpoints:
                discard_checkpoint(folder)
            self.say(f"Report: {(folder / REPORT).absolute()}")
        self.bar.stop()
        if self._json and self._writes:
            self._stdout.write(to_json(outcome.to_dict()))
        raise typer.Exit(0 if outcome.ok else 1)


def report_failure(error: Exception) -> int:
    """Python would exit 1, which means a finding."""
    print(printable("".join(traceback.format_exception(error))), file=sys.stderr)
    print(
        printable(f"error: the command itself failed, and has no result: {summarise(error)}"), file=sys.stderr
    )
    return FAILED


@contextlib.contextmanager
def terminal(
    *,
    json: bool,
    out: Path | None,
    overwrite: bool,
    cluster: Cluster | None = None,
    reads: Iterable[str | Path | None] = (),
) -> Iterator[Terminal]:
    """Bad input becomes one message and exit 2. With `json`, what users' code prints goes to stderr.

    `reads` lets `out` be refused before the work, if it would cost an input. Saving checks that again.
    """
    from jaxbias.store.runs import check_writable

    opened = None
    try:
        if out:
            check_writable(out, overwrite=overwrite, inputs=[Path(path) for path in reads if path])
        with interruptible(), joined(cluster or Cluster()) as writes:
            opened = Terminal(json=json, out=out, overwrite=overwrite, writes=writes)
            with opened.bar, contextlib.redirect_stdout(sys.stderr if json else sys.stdout):
                try:
                    yield opened
                finally:
                    opened.show_details()
    except InputError as error:
        print(
            printable(f"error: {error}{opened.how_to_resume(after_error=True) if opened else ''}"),
            file=sys.stderr,
        )
        raise typer.Exit(FAILED if isinstance(error, OutputError) else 2) from None
    except (typer.Exit, typer.Abort, typer.BadParameter):
        raise
    except Exception as error:
        raise typer.Exit(report_failure(error)) from None
    except KeyboardInterrupt as stop:
        print(f"Interrupted.{opened.how_to_resume() if opened else ''}", file=sys.stderr)
        raise typer.Exit(getattr(stop, "exit_code", 130)) from None
