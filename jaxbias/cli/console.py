"""A console that outlasts its reader."""

import os
from pathlib import Path

import rich.console


class Console(rich.console.Console):
    def on_broken_pipe(self) -> None:
        """After `| head`, the run must still be saved, and its exit code must still give its result."""
        self.quiet = True
        with Path(os.devnull).open("wb") as nowhere:
            os.dup2(nowhere.fileno(), self.file.fileno())
