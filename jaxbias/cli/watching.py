"""Running a command again whenever a file that it read is saved.

Each run has a process of its own, so nothing is left of the run before. That process starts while the user is still
editing, and has done its imports and a rehearsal by the time that it is needed.

A save clears the screen and stops a run that is under way. After an error it waits for the next save. One run
folder holds the last finished run.
"""

import contextlib
import gc
import importlib.util
import multiprocessing
import os
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterable, Sequence
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

import typer
from rich.console import Console

from jaxbias.cli import environment
from jaxbias.cli.interrupts import Interrupted, interruptible
from jaxbias.errors import is_users_file, printable

SECONDS_BETWEEN_LOOKS = 0.02
SECONDS_TO_STOP = 0.2

Action = Callable[[], None]
Stamp = tuple[Any, ...] | None
"""It changes whenever a file does, or a folder's list of Python files. None if there is no such thing."""


class Run:
    def __init__(self, command: Action, rehearse: Action) -> None:
        context = multiprocessing.get_context("spawn")
        self._pipe, theirs = context.Pipe()
        self._process = context.Process(target=_stand_by, args=(command, rehearse, theirs))
        self._stamps: dict[Path, Stamp] = {}
        self._written: set[Path] = set()
        # It inherits this, so that Ctrl-C is left to the first process.
        handler = signal.signal(signal.SIGINT, signal.SIG_IGN)
        self._process.start()
        signal.signal(signal.SIGINT, handler)
        theirs.close()

    @property
    def exit_code(self) -> int | None:
        return self._process.exitcode

    def begin(self, paths: Iterable[Path]) -> None:
        self._stamps = {path: _stamp(path) for path in paths}
        with contextlib.suppress(OSError):
            self._pipe.send("begin")

    def changed(self) -> list[Path]:
        """Since the run read them. What it writes itself does not count, or it would never end."""
        changed = [path for path, was in self._stamps.items() if _stamp(path) != was]
        # After the look, since the run tells of a write just before it.
        with contextlib.suppress(EOFError, OSError):
            while self._pipe.poll():
                path, stamp, is_written = self._pipe.recv()
                self._stamps.setdefault(path, stamp)
                self._written |= {path} if is_written else set()
        return [path for path in changed if path not in self._written]

    def stop(self) -> None:
        self._process.terminate()
        self._process.join(SECONDS_TO_STOP)
        self._process.kill()
        self._process.join()
        self._pipe.close()


def watch(files: Sequence[Path], command: Action, rehearse: Action) -> None:
    """Until it is interrupted. The `files` are watched, beside all that the user's code opens."""
    paths = [path for file in files for path in (file.absolute(), file.absolute().parent)]
    runs: list[Run] = []
    try:
        with interruptible():
            while True:
                runs = runs or [Run(command, rehearse)]
                runs[0].begin(paths)
                while not (changed := runs[0].changed()):
                    if len(runs) == 1 and (code := runs[0].exit_code) is not None:
                        runs.append(Run(command, rehearse))
                        _say(f"The run was killed by signal {-code}. " * (code < 0) + "Waiting for a change.")
                    time.sleep(SECONDS_BETWEEN_LOOKS)
                runs.pop(0).stop()
                Console(stderr=True).clear()
                _say(f"{changed[0].name} changed at {time.strftime('%X')}. Running again.")
                _forget_bytecode(changed)
    except Interrupted as stop:
        raise typer.Exit(stop.exit_code) from None
    finally:
        for run in runs:
            run.stop()


def _say(line: str) -> None:
    print(printable(line), file=sys.stderr, flush=True)


def _stamp(path: Path) -> Stamp:
    try:
        if path.is_dir():
            return tuple(sorted(path.glob("[!.]*.py")))
        status = path.stat()
    except OSError:
        return None
    return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns


def _forget_bytecode(paths: Iterable[Path]) -> None:
    """Python would reuse it after a second save in the same second, if the length is the same."""
    for path in (path for path in paths if path.suffix == ".py"):
        with contextlib.suppress(OSError):
            Path(importlib.util.cache_from_source(str(path))).unlink()


def _stand_by(command: Action, rehearse: Action, pipe: Connection) -> None:
    def leave_with_parent(parent: Any) -> None:
        parent.join()
        os._exit(1)

    threading.Thread(target=leave_with_parent, args=[multiprocessing.parent_process()], daemon=True).start()
    environment.prepare()
    if not pipe.poll():
        rehearse()
    gc.freeze()
    pipe.recv()
    sys.addaudithook(_telling_of_files(pipe))
    code = 0
    try:
        command()
    except typer.Exit as leaving:
        code = leaving.exit_code
    sys.stdout.flush()
    os._exit(code)


def _telling_of_files(pipe: Connection) -> Callable[[str, tuple[Any, ...]], None]:
    """A hook that hears of each file just before it is opened, so that a save during the run is not missed."""
    lock, cache = threading.Lock(), os.environ.get("JAX_COMPILATION_CACHE_DIR")
    ignored = ("/proc/", "/sys/", "/dev/", *filter(None, [cache]))

    def hear(event: str, details: tuple[Any, ...]) -> None:
        if event not in ("open", "os.remove", "os.rename") or isinstance(details[0], int):
            return
        name = os.path.abspath(os.fsdecode(details[event == "os.rename"]))  # noqa: PTH100 - pathlib keeps a ".."
        is_written = event != "open" or bool(details[2] & (os.O_WRONLY | os.O_RDWR))
        if name.endswith(".pyc") and not is_written:
            with contextlib.suppress(ValueError):
                name = importlib.util.source_from_cache(name)
        if is_users_file(name) and not name.startswith(ignored) and not (path := Path(name)).is_dir():
            with lock:
                pipe.send((path, _stamp(path), is_written))

    return hear
